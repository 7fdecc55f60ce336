"""The snapshot format, and the places where snapshots are kept."""
