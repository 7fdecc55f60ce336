"""What is amiss in the way that the newest input is read."""

from snowstream.brokers.interface import Broker
from snowstream.checks.leaks import find_leaks
from snowstream.checks.paths import absent_path_cautions, all_paths, suggest_path
from snowstream.checks.reading import ExamplesSample, LabelsSample, read_examples, read_labels
from snowstream.checks.report import Check
from snowstream.checks.sampling import sample
from snowstream.messages.settings import InputSettings
from snowstream.model.settings import ModelSettings

# Where this share of so many labels are all different, they are ids or free text, not classes.
MIN_LABELS_TO_JUDGE = 100
DISTINCT_LABEL_SHARE = 0.9


def check_messages(
    check: Check,
    settings: ModelSettings,
    broker: Broker,
    example_topics: list[str],
    label_topics: list[str],
) -> None:
    records = sample(broker, example_topics)
    labels = read_labels(sample(broker, label_topics), settings)
    if labels.sampled:
        check.report.labels = labels
        _check_rejects(check, labels, "late labels")
    if not records:
        check.note("There are no examples to look at. Check again once some have come.")
        return
    found, examples = read_examples(records, settings)
    check.report.examples = found
    _check_rejects(check, found, "examples")
    if found.rejected < found.sampled:
        values = [record.value or b"" for record in records]
        _check_labels(check, settings.input, found, labels, set(all_paths(values)))
        _check_fields(check, settings.input, found, values)
    for leak in find_leaks(examples, settings.input):
        check.warning(leak.advice)
    if check.is_clean:
        check.ok(f"The newest {found.sampled:,} message(s) can all be used.")


def _check_rejects(check: Check, found: LabelsSample, what: str) -> None:
    say = check.problem if found.rejected == found.sampled else check.warning
    for kind, rejects in found.rejects.items():
        share = f"{rejects.count:,} of the newest {found.sampled:,} {what}"
        say(f"{share} are rejected as {kind}. In the first, {rejects.reason}")


def _check_labels(
    check: Check,
    settings: InputSettings,
    found: ExamplesSample,
    late: LabelsSample,
    paths: set[str],
) -> None:
    if not found.labels and not late.labels:
        when = " where input.label_when holds" if settings.label_when else ""
        check.warning(
            f"No message has a label at {settings.label!r}{when}, and none has come late, so "
            "nothing is learned. Unless labels are still to come, point input.label at them. "
            + suggest_path(settings.label, paths)
        )
    if found.with_neither:
        say = check.note if found.labels and not late.labels else check.warning
        say = check.problem if late.labels and not found.with_id else say
        say(
            f"{found.with_neither:,} of {found.sampled:,} examples have no label and no id at "
            f"{settings.id!r}, so no late label can join them. If one should, point input.id at "
            f"their id, or set it to $key. {suggest_path(settings.id, paths)}"
        )
    for labels, key in ((found.labels, "input.label"), (late.labels, "labels.label")):
        total = sum(labels.values())
        if total >= MIN_LABELS_TO_JUDGE and len(labels) >= DISTINCT_LABEL_SHARE * total:
            check.warning(
                f"{total:,} labels have {len(labels):,} different values, like ids or free text. "
                f"Point {key} at the class."
            )


def _check_fields(
    check: Check, settings: InputSettings, found: ExamplesSample, values: list[bytes]
) -> None:
    if not found.fields and found.sampled > found.rejected + found.late_labels:
        check.problem(
            "No field gives a feature, so every example gets the same prediction. "
            "Check input.only and input.fields, and that the messages hold more than a label."
        )
    for caution in absent_path_cautions(settings, values):
        check.warning(caution)
