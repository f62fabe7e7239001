"""Run a built-in or saved judge inside other evaluation tools."""
