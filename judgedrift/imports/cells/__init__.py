"""What one cell holds: a conversation, a reply, a label."""
