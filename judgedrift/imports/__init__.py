"""Read files for an import, one way: source, formats, layouts, columns, rows, and then `db`."""
