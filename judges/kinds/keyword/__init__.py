"""Judges that look for phrases."""
