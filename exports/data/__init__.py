"""Export items, annotations, gold and verdicts as tables.

`export.py` joins the steps: `columns.py` names the columns, `rows.py` fills them, and `writers.py`
writes each format.
"""
