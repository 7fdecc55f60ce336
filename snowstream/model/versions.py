"""The version of the rules of learning, and what marks a model that has outlived one."""

# Covers all that decides what a model becomes: the packages registry, messages, learner and model.
# Raise it once between releases if any result changes, and add a step to migrations.py.
FOLD_VERSION = 2

# A model's points of upgrade: each fold version that it was migrated to, and the journal entry
# before which that was done. Two copies of a model agree only if these do.
Upgrades = tuple[tuple[int, int], ...]
