"""A report's facts as sections of text, tables and charts, before they take a file's format."""
