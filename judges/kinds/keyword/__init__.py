"""Judges that look for phrases: the kind, the matching, and the built-in lists."""
