"""The network for Python programs."""
