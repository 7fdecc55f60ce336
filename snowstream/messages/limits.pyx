"""The limits on one message. Their values and reasons are in limits.pxd."""
