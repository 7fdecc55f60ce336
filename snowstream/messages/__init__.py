"""Bytes and files to examples, and predictions to bytes."""
