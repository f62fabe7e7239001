"""Turn a table into rows for `db.importing`, as its mapping says. Nothing here guesses."""
