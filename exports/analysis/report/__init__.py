"""The report as data. `build.build_report` makes it, and `shapes.Report` says what it holds."""
