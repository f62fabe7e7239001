"""Read our own exports, which say what each column is."""
