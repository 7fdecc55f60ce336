from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowstream.config import Config, load_config
from snowstream.errors import UsageError


@pytest.fixture
def load(tmp_path):
    def load(text="", *assignments, **environment):
        path = tmp_path / "config.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path, assignments, environment)

    return load


def test_the_shipped_config_holds_the_defaults():
    shipped = load_config(Path(__file__).parents[1] / "config.yaml", environment={})
    assert shipped.model_dump() == Config().model_dump()


def test_set_beats_variables_which_beat_the_file(load):
    config = load(
        "name: a\nmodel: a\nsnapshots: {every: 1h30m, path: a}",
        "name=c",
        SNOWSTREAM_NAME="b",
        SNOWSTREAM_MODEL="b",
        SNOWSTREAM_SNAPSHOTS__PATH="b",
        SNOWSTREAM_METRICS__PORT="null",
        SNOWSTREAM_TOPICS__EXAMPLES="one, two",
    )
    assert (config.name, config.model, config.snapshots.path) == ("c", "b", Path("b"))
    assert (config.snapshots.every, config.metrics.port) == (5400, None)
    assert config.topic_names[:3] == (["one", "two"], ["c-labels"], "c-predictions")


def test_a_map_or_a_list_replaces_the_earlier_one_and_a_named_entry_joins_it(load):
    text = "input: {fields: {a: ignore}, only: [a, b], id: key}"
    config = load(
        text,
        "input.fields.c=ignore",
        "input.only=[c]",
        SNOWSTREAM_INPUT__FIELDS="{ticket.Notes: ignore}",
    )
    assert config.input.fields == {"ticket.Notes": "ignore", "c": "ignore"}
    assert (config.input.only, config.input.id) == (["c"], "key")
    assert load(text, "input.fields={}").input.fields == {}
    assert load(text, "input={label: team}").input.model_fields_set == {"label"}


def test_only_the_keys_that_were_given_count_as_set(load):
    config = load("input: {id: id}", "network.gate=off", SNOWSTREAM_INPUT__LABEL="label")
    assert config.model_dump(exclude_unset=True) == {
        "input": {"id": "id", "label": "label"},
        "network": {"gate": False},
    }


def test_only_load_config_reads_the_environment(monkeypatch):
    monkeypatch.setenv("SNOWSTREAM_NAME", "other")
    assert Config().name == Config.model_validate({}).name == "snowstream"
    assert load_config(Path("/dev/null")).name == "other"


def test_each_mistake_names_its_own_source(load):
    with pytest.raises(UsageError) as failure:
        load("start: never", "shards=0", SNOWSTREAM_BROKR__SERVERS="x:1")
    sources = {Path(line.split(":")[0]).name for line in str(failure.value).splitlines()}
    assert sources == {"config.yaml", "--set shards", "SNOWSTREAM_BROKR__SERVERS"}


@pytest.mark.parametrize(
    ("text", "assignments", "start"),
    [
        ("", ["api.port=8080", "api.host=0.0.0.0"], "--set api.host: api.host: '0.0.0.0' is not"),
        ("", ["api.host=0.0.0.0", "api.port=8080"], "--set api.host: api.host: '0.0.0.0' is not"),
        ("api: {host: 0.0.0.0}", ["api.port=8080"], ".*config.yaml: api.host: "),
        ("", ["api.only=true", "api.max_bytes=9"], "--set api.only: api.only: "),
    ],
)
def test_a_refused_api_names_the_source_of_the_key_at_fault(load, text, assignments, start):
    with pytest.raises(UsageError, match=f"^{start}"):
        load(text, *assignments)


def test_kubernetes_variables_are_left_alone(load):
    assert load(SNOWSTREAM_PORT="tcp://x:1", SNOWSTREAM_SERVICE_HOST="x") == Config()


def test_a_dotted_field_can_be_set(load):
    assert load("", "input.fields.user.zip=category").input.fields == {"user.zip": "category"}
    assert load(SNOWSTREAM_INPUT__FIELDS__USER__ZIP="ignore").input.fields == {"user.zip": "ignore"}


@pytest.mark.parametrize("secret", ["hunter2", "{hunter2", "null"])
def test_a_variable_adds_a_dotted_option_as_it_is(load, secret):
    config = load(
        "broker: {options: {sasl.username: me}}", SNOWSTREAM_BROKER__OPTIONS__SASL__PASSWORD=secret
    )
    options = {key: value.get_secret_value() for key, value in config.broker.options.items()}
    assert options == {"sasl.username": "me", "sasl.password": secret}


def test_a_nested_option_is_one_clear_error(load):
    with pytest.raises(UsageError, match=r"^.*options\.sasl: expected one value.*dots included.$"):
        load("broker: {options: {sasl: {username: me}}}")


def test_yes_and_no_are_labels_and_an_empty_section_is_the_default(load):
    config = load("broker:\n  # servers: x:1\nnetwork: {labels: [yes, no, 1], gate: off}")
    assert (config.network.labels, config.network.gate) == (["yes", "no", "1"], False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load("name: a\r\nshards: 2\r\n".encode(encoding)) == load("name: a\nshards: 2\n")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("broker: {server: x}", r"config.yaml: unknown key broker.server.*broker.servers\?"),
        ("Name: a", "Did you mean name"),
        ("servers: x:1", "Did you mean broker.servers"),
        ("network: {learners: [{rule: winnow, alfa: 2}]}", "Did you mean network.learners.alpha"),
        ("snapshots: {every: soon}", "snapshots.every: expected a duration"),
        ("broker: x:1", "broker: expected keys and values"),
        ("name: a\nname: b", "line 2: this key is given twice"),
        ("broker:\n\tservers: x", "line 2: expected YAML"),
        ("name:", "name: it should be a valid string"),
        ("- a", "expected keys and values"),
        ("model: ../x", "model: expected up to 100 letters"),
        ("topics: {examples: [a], predictions: a}", "a is used twice"),
        ("learning: {exclude: [{since: 2026-01-02, until: 2026-01-01}]}", "later than since"),
        ("learning: {exclude: [{since: 01/02/2026, until: 2026-01-01}]}", "expected a time"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 5000, "expected YAML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(load, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        load(text)


def test_a_misspelt_variable_is_named(load):
    with pytest.raises(UsageError, match=r"SNOWSTREAM_BROKER__SERVER: .*broker.servers\?"):
        load(SNOWSTREAM_BROKER__SERVER="x:1")


@pytest.mark.parametrize(
    "text",
    [
        "broker: {security: {password: hunter2}}",
        "broker: {security: {pasword: hunter2}}",
        "broker: {security: {password: [hunter2}}",
        "broker: {options: {sasl.password: [hunter2]}}",
    ],
)
def test_an_error_shows_no_secret(load, text):
    with pytest.raises(UsageError) as failure:
        load(text)
    assert "hunter2" not in str(failure.value)


WORDS = st.sampled_from(
    [*Config.model_fields, *("learners", "rule", "exclude", "every", "examples", "null", "1e999")]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(WORDS | st.sampled_from([*".=[]{},:&*!? \n-0", ": "]), max_size=12).map("".join))
def test_any_assignment_gives_a_config_or_a_usage_error(assignment):
    try:
        assert isinstance(load_config(Path("/dev/null"), [assignment], {}), Config)
    except UsageError as error:
        assert "--set" in str(error) or "config" in str(error) or "/dev/null" in str(error)


def test_a_problem_of_a_whole_section_names_all_that_set_it(load):
    with pytest.raises(
        UsageError, match=r"config\.yaml, --set input\.id, --set input\.text: input"
    ):
        load("input: {label: x}", "input.id=x", "name=n", "input.text=words")
