"""The Judges page: the list in `page.py`, one judge's view in `detail.py`, and their parts."""
