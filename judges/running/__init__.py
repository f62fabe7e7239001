"""Running a judge over a study's items: in this process, in the background or on a cluster.

`runner.py` is the way in. `lifecycle.py` and `background.py` also serve collections.
"""
