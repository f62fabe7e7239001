"""Planning a sample of items to label, drawing it, and following its progress."""
