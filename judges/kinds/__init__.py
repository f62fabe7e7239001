"""The kinds of judge: a module or folder for each, and the helpers that several of them share.

Each has a settings model, a `JudgeKind` that `judges.registry` lists, and the judge that it builds.
"""
