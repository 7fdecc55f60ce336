"""A model: its settings, the fold, its waiting examples, its scores and its versions."""
