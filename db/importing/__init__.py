"""Add items to a study.

Files are staged on disk, matched against the study, and written in short transactions. Nothing
shows until the last one, which also makes every change to items that the study already had.
"""

from db.importing.incoming import IncomingFile
from db.importing.steps import import_items, import_staged, staged_files
from db.importing.summary import ImportSummary

__all__ = ["ImportSummary", "IncomingFile", "import_items", "import_staged", "staged_files"]
