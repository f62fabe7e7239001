"""Find, filter and describe a study's items. Labels and imports are written elsewhere."""
