"""How well a model did, for a terminal and as a page."""
