"""Stands in for the next release, which has a higher fold version, beside this one."""

from contextlib import contextmanager

from snowstream.model import migrations, versions
from snowstream.model.fold import section_name

THIS = versions.FOLD_VERSION
NEXT = THIS + 1


def _halve_the_confidences(state):
    """So a model's counts depend on its point of upgrade, as they do under changed rules."""
    for name in state.settings.all_targets:
        state.fold[section_name("scoreboard", name)]["confidence_sum"] /= 2


def become(version):
    versions.FOLD_VERSION = version
    migrations.STATE_STEPS[THIS] = _halve_the_confidences


@contextmanager
def as_release(version):
    before = versions.FOLD_VERSION
    become(version)
    try:
        yield
    finally:
        become(before)
