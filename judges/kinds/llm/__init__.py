"""Judges that ask an LLM, with a rubric or a template, and read a label from its reply."""
