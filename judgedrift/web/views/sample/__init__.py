"""The Sample page: planning a sample, drawing it, and following its margins."""
