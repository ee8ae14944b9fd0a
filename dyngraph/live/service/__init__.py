"""The HTTP service over a live run, and its page."""
