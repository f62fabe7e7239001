"""A scikit-learn judge that learns from a study's gold."""
