"""Turn a table's rows into items."""
