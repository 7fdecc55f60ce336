"""Whether the topics exist, and have partitions that fit."""

from snowstream.brokers.interface import Broker, Refused, Topic
from snowstream.checks.report import Check, Report
from snowstream.config import Config
from snowstream.journal.pipeline import check_partition_counts, missing_named_inputs


def describe_each(
    report: Report, broker: Broker, names: list[str]
) -> tuple[dict[str, Topic], set[str]]:
    """The topics that exist, and the names of those that could not be asked about."""
    present: dict[str, Topic] = {}
    hidden = set(names)
    with report.check("topics") as check:
        for name in names:
            try:
                present |= broker.topics([name])
                hidden.remove(name)
            except Refused as error:
                check.problem(str(error))
    return present, hidden


def check_missing(
    check: Check, config: Config, present: dict[str, Topic], hidden: set[str]
) -> None:
    missing = [name for name in config.topic_names.all if name not in {*present, *hidden}]
    named = missing_named_inputs(config, present)
    for name in missing:
        if name in named:
            check.problem(
                f"The input topic {name} does not exist. Check its spelling under `topics`, or "
                f"create it; `snowstream send FILE --topic {name}` does."
            )
    if made := [name for name in missing if name not in named]:
        check.note(f"`run` will create {', '.join(made)}.")
    if not missing and not hidden:
        check.ok(f"All {len(present)} topics exist.")


def check_partitions(check: Check, config: Config, present: dict[str, Topic]) -> None:
    names = config.topic_names
    journal = present.get(names.journal)
    if journal and journal.partition_count != config.shards:
        check.problem(
            f"The pipeline has {journal.partition_count} shard(s), but the config says "
            f"{config.shards}. Set shards back, or start a new pipeline under another `name`."
        )
    counts = [present[name].partition_count for name in names.examples if name in present]
    if counts and max(counts) < config.shards:
        check.warning(
            f"The examples have {max(counts)} partition(s), so some of the {config.shards} shards "
            "get nothing. Add partitions, or use fewer shards."
        )
    if set(names.inputs) <= set(present):
        check_partition_counts(config, present)
