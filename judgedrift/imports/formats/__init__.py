"""File formats: each turns bytes into a `FileTable`, and knows nothing of what the columns mean."""
