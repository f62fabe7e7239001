"""Read a whole study at once, for reports, exports and the Overview. Nothing here writes."""
