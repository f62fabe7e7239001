"""The report's opening in words: the answer, the warnings that bear on it, and the next step.

Each function takes a report's facts, under their display names, and gives sentences.
"""
