import pytest
from pydantic import ValidationError

from snowstream.learner.settings import NetworkSettings
from tests.learner.support import NETWORKS


@pytest.mark.parametrize("name", NETWORKS)
def test_dumped_settings_are_in_full_and_read_back_equal(name):
    settings = NetworkSettings(**NETWORKS[name])
    dumped = settings.model_dump(mode="json")
    assert all(learner["name"] and learner["rule"] for learner in dumped["learners"])
    assert NetworkSettings(**dumped) == settings


def test_a_learner_is_named_after_its_rule_and_numbered_if_that_repeats():
    learners = [{"rule": "winnow"}, {"rule": "arow"}, {"rule": "winnow"}]
    names = [learner.name for learner in NetworkSettings(learners=learners).learners]
    assert names == ["winnow1", "arow", "winnow2"]


def test_labels_are_spelt_as_in_messages():
    assert NetworkSettings(labels=[0, 1.0, 2.5, True, "x"]).labels == ["0", "1", "2.5", "true", "x"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"learners": []}, "at least 1"),
        ({"learners": [{"rule": "winow"}]}, "'winnow'"),
        ({"learners": [{"rule": "winnow", "alpha": 1}]}, "greater than 1"),
        ({"learners": [{"rule": "winnow", "initial_weight": 0}]}, "initial_weight"),
        ({"learners": [{"rule": "winnow", "margin": [1, 2, 3]}]}, "margin"),
        ({"learners": [{"rule": "arow", "alpha": 2}]}, "alpha"),
        ({"learners": [{"rule": "arow", "name": "x"}] * 2}, "'x' is taken"),
        ({"learners": [{"rule": "multinomial_bayes"}] * 2}, "only one learner"),
        ({"labels": ["a"], "learners": [{"rule": "arow", "labels": ["b"]}]}, "'b'"),
        ({"labels": [1, "1"]}, "listed twice"),
        ({"labels": ["a", "b"], "max_labels": 1}, "raise max_labels"),
        ({"max_labels": 100_000}, "max_labels"),
    ],
)
def test_bad_settings_are_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        NetworkSettings(**settings)
