"""Judges that run a Hugging Face text classifier on this machine."""
