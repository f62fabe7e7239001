"""Write a whole database to one file, and restore it into SQLite or PostgreSQL."""
