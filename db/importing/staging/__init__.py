"""Incoming items as rows on disk, and how those match what the study has."""
