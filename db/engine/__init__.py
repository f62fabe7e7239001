"""Connections, transactions and locks, on SQLite and PostgreSQL. Nothing here knows a study."""
