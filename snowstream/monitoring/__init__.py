"""Scores, metrics, health and reports."""
