"""Prequential accuracy: each example is predicted, and then learned. See docs/accuracy.md."""
