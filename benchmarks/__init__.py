"""Measurements of snowstream beside its peers. Run each as `python -m benchmarks...`."""
