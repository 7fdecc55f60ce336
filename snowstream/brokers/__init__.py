"""One small interface to a broker, and its implementations."""
