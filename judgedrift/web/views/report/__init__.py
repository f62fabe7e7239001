"""The Report page. `page.py` lays it out, `view.py` holds its figures, and the rest are tabs."""
