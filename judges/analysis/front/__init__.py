"""What the report opens with: the answer, the warnings that bear on it, and the next step."""
