"""Read files for an import.

A file goes one way. `formats` turns its bytes into batches of columns, and one of the `layouts`
reshapes another tool's file. `suggesting` completes what the user has stated into a `Mapping`,
which says what each column and value means. `reading` follows that mapping, and hands the rows to
`db.importing`. `files` runs these steps for each file.
"""
