"""A pipeline's topics: journal entries, intake, following, control and published snapshots."""
