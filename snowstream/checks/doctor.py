"""The checks, in order. One that fails leaves out only those that need its answer."""

from contextlib import closing

from snowstream.brokers import Broker, connect
from snowstream.checks import machine, messages, model, permissions, registry, retention, topics
from snowstream.checks.history import History
from snowstream.checks.report import Report
from snowstream.checks.sampling import Sampler
from snowstream.config import Config
from snowstream.journal.identity import Ledger
from snowstream.journal.pipeline import Pipeline


def examine(config: Config, report: Report) -> None:
    with report.check("config") as check:
        machine.check_secrets(check, config.broker.security)
    with report.check("registry") as check:
        registry.check_registry(check, config.registry)
    if broker := _connect(config, report):
        with closing(broker):
            _examine_broker(config, broker, report)
    with report.check("disk") as check:
        machine.check_disk(check, config)
    with report.check("metrics") as check:
        machine.check_metrics_port(check, config.metrics)


def _connect(config: Config, report: Report) -> Broker | None:
    settings, security = config.broker, config.broker.security
    with report.check("broker") as check:
        if settings.is_embedded and machine.is_absent(settings.path):  # Opening would create it.
            if machine.check_writable(check, settings.path.parent, "broker.path"):
                check.note(f"There is no embedded broker at {settings.path} yet. `run` makes it.")
            _examine_no_broker(config, report)
            return None
        broker = connect(settings)
        login = f", logged in by {security.mechanism}" if security.mechanism else ""
        how = "" if settings.is_embedded else f" by {settings.client}, {security.protocol}{login}"
        check.ok(f"Connected to {settings.location}{how}.")
        return broker
    return None


def _examine_no_broker(config: Config, report: Report) -> None:
    with report.check("topics") as check:
        topics.check_missing(check, config, present={}, hidden=set())
    with report.check("model") as check:
        model.check_unborn(check, config)


def _examine_broker(config: Config, broker: Broker, report: Report) -> None:
    names = config.topic_names
    present, hidden = topics.describe_each(report, broker, names.all)
    with report.check("topics") as check:
        topics.check_missing(check, config, present, hidden)
        topics.check_partitions(check, config, present)
    readable = set(present)
    if not config.broker.is_embedded:
        topics.check_replication(report, broker, list(present))
        readable = permissions.check_permissions(report, config, broker, present)
    if {names.journal, names.control} & present.keys() <= readable and not hidden:
        with report.check("topics"):
            ledger = Ledger(config, broker)
            ledger.check_journal()
            ledger.check_topics()
    histories = [History(config.model_settings, name) for name in config.all_targets]
    with report.check("model") as check:
        if set(names.for_recovery) <= readable:
            histories = model.check_model(check, Pipeline.find(config, broker)) or histories
        elif names.journal not in {*present, *hidden}:
            model.check_unborn(check, config)
        else:
            check.note("The model cannot be checked until all its topics can be read.")
    retention.check_retention(report, config, broker, present, histories[0].settings.labels.wait)
    with report.check("messages") as check:
        examples = [name for name in names.examples if name in readable]
        labels = [name for name in names.labels if name in readable]
        sampler = Sampler(config, broker)
        messages.check_messages(check, histories, sampler, examples, labels, config.output.include)
