"""A scikit-learn judge that learns from a study's gold."""

# The one of `methods.METHODS` that training uses. Versions trained by another are stale.
METHOD = 1
