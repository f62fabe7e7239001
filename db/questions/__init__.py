"""Define a question, look up a study's questions, and the presets with their guidelines."""
