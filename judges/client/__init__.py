"""The client for OpenAI-compatible endpoints, and the reading of what providers send."""
