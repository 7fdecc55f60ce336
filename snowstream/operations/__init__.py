"""What an operator does to a pipeline: replay, promote, delete, send, and ask its status."""
