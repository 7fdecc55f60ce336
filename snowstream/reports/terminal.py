"""A summary as text, short enough to read whatever the number of labels."""

from rich import table as rich_table
from rich.console import Console
from rich.padding import Padding

from snowstream.messages.display import counted, printable, short
from snowstream.reports import rare, tables
from snowstream.reports.numbers import percent
from snowstream.reports.summary import Summary
from snowstream.reports.tables import Table

MAX_TERMINAL_LABELS = 20
MAX_CONFUSION_ROWS = 5

# Fewer examples than this in the last fifth say little of where learning has got to.
MIN_RECENT_EXAMPLES = 100


def print_table(console: Console, table: Table) -> None:
    if not table.rows:
        return
    drawn = rich_table.Table(
        box=None, pad_edge=False, header_style="dim", show_header=bool(table.header)
    )
    for index, name in enumerate(table.header or [""] * table.text_columns):
        is_text = index < table.text_columns
        drawn.add_column(
            name, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text
        )
    for row in table.rows:
        drawn.add_row(*row)
    console.print(f"\n{table.title}", style="bold")
    console.print(Padding(drawn, (0, 0, 0, 2), expand=False))


def print_summary(console: Console, summary: Summary, *, was_learning: bool) -> None:
    scores = summary.scores
    for table in (
        *tables.label_tables(scores, MAX_TERMINAL_LABELS),
        tables.confusion_table(scores, MAX_CONFUSION_ROWS),
        tables.learner_table(summary),
    ):
        print_table(console, table)
    print_gates(console, summary)
    print_table(console, tables.operating_table(scores, scores.rare_labels))
    print_table(console, tables.threshold_table(summary))
    console.print()
    _print_headline(console, summary, was_learning)
    print_cautions(console, summary)


def print_gates(console: Console, summary: Summary) -> None:
    if sentences := tables.gate_sentences(summary):
        console.print("", *sentences, sep="\n", soft_wrap=True)


def print_cautions(console: Console, summary: Summary) -> None:
    for caution in summary.cautions():
        console.print(f"\n{printable(caution)}", style="yellow", soft_wrap=True)


def _print_headline(console: Console, summary: Summary, was_learning: bool) -> None:
    scores, tally = summary.scores, summary.scores.tally
    for label in scores.rare_labels:
        console.print(rare.ranking_sentence(scores, label), style="bold", soft_wrap=True)
        console.print(rare.sum_sentence(scores, label), end="\n\n", soft_wrap=True)
    last = scores.windows(5)[-1]
    accuracy = f"Accuracy {percent(tally.accuracy)} on {counted(tally.totals['scored'], 'example')}"
    if was_learning and last.scored >= MIN_RECENT_EXAMPLES:
        accuracy += f", and {percent(1 - last.mistakes / last.scored)} on the last {last.scored:,}"
    console.print(f"{accuracy}.", style=None if scores.rare_labels else "bold", soft_wrap=True)
    if sentence := rare.unpredicted_sentence(scores):
        console.print(sentence, soft_wrap=True)
    console.print(
        f"Always answering {short(scores.commonest_label)} would score "
        f"{percent(tally.commonest_share)}.\n"
        f"Calibration error {percent(tally.calibration_error)}: the mean gap between confidence "
        "and accuracy.",
        soft_wrap=True,
    )
