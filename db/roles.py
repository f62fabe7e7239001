"""What a person is in a study."""

from enum import StrEnum


class Role(StrEnum):
    OWNER = "owner"
    ANNOTATOR = "annotator"
    VIEWER = "viewer"
