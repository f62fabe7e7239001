"""A study in, facts out: rates, judges' scores, samples, plans and checks.

Nothing here writes a sentence for a report or applies a display name: `exports` does that.
`build.py` is the place to start reading.
"""
