"""Alembic migrations, run when a database is opened.

`versions/` has one for each format. `questions.py` and `inferred_samples.py` are parts of the
second. None of these is ever edited once it is released.
"""
