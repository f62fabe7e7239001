"""The forms and workbenches that do not follow from a kind's settings model alone."""
