"""Each task's main score: its name, its value and how it is spelt."""

from collections.abc import Callable
from typing import NamedTuple

from snowstream.messages.targets import Task
from snowstream.model.tally import Tally
from snowstream.reports.numbers import percent, quantity


class Measure(NamedTuple):
    """The score by which a task's models are followed over time, and compared."""

    name: str
    of: Callable[[Tally], float | None]
    spell: Callable[[float | None], str]
    in_brief: str

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]


MEASURES: dict[Task, Measure] = {
    "class": Measure("accuracy", lambda tally: tally.accuracy, percent, "{} right"),
    "tags": Measure("micro-F1", lambda tally: tally.micro_f1, percent, "F1 {}"),
    "number": Measure(
        "mean absolute error", lambda tally: tally.mean_of("absolute_error"), quantity, "off by {}"
    ),
}


def figure_of(task: Task, tally: Tally) -> str:
    measure = MEASURES[task]
    return measure.in_brief.format(measure.spell(measure.of(tally)))
