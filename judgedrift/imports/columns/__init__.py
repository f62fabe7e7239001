"""Which column holds what. Each chooser returns its choice with its notes."""
