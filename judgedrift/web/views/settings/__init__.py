"""The Settings page, with a module for each of its larger tabs."""
