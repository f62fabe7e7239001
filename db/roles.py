"""The roles that a person can have in a study."""

from enum import StrEnum


class Role(StrEnum):
    OWNER = "owner"
    ANNOTATOR = "annotator"
    VIEWER = "viewer"
