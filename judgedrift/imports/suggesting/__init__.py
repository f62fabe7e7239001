"""Complete what the user has stated into a mapping, from the tables in `names` and `labels`."""
