"""A model as a fold over the journal: serving, following and replaying."""
