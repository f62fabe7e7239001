"""The client for OpenAI-compatible endpoints, which judges and collections share.

A call goes through `concurrency.py`, `endpoint.py` (retries) and `transport.py` (HTTP). What comes
back is read by `replies.py` and `faults.py`, which also read imported files.
"""
