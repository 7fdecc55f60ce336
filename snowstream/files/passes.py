"""Takes a file through the service's own fold, so that both arrive at the same network."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import compress
from random import Random

import msgpack

from snowstream.checks.envelopes import decimal_cautions, envelope_cautions
from snowstream.checks.history import History
from snowstream.checks.labels import all_labels, label_cautions
from snowstream.checks.mismatch import mismatch_cautions
from snowstream.checks.paths import absent_path_cautions
from snowstream.checks.pitfalls import order_cautions, strength_cautions
from snowstream.checks.spelling import spelling_cautions
from snowstream.errors import Rejected, UsageError
from snowstream.files.formats import read_file
from snowstream.files.losses import check_losses
from snowstream.files.options import NO_OPTIONS, FileOptions, display_name
from snowstream.files.rows import Rows
from snowstream.files.unlabelled import nothing_scored
from snowstream.messages.targets import labels_in
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold

# A sample this large shows a file's columns and its leaks, in a few hundredths of a second.
MAX_SAMPLE_ROWS = 3000
MAX_SAMPLE_BYTES = 1_000_000

ShowProgress = Callable[[str, float | None], None]


class Sample:
    """Rows from all over a file, in its order. The same on every run."""

    def __init__(self) -> None:
        self.values: list[bytes] = []
        self._halvings, self._size, self._random = 0, 0, Random(0)

    def add(self, values: list[bytes]) -> None:
        if self._halvings:
            count = (len(values) + self._random.getrandbits(self._halvings)) >> self._halvings
            values = [values[at] for at in sorted(self._random.sample(range(len(values)), count))]
        self.values += values
        self._size += sum(map(len, values))
        while len(self.values) > 1 and (
            len(self.values) > MAX_SAMPLE_ROWS or self._size > MAX_SAMPLE_BYTES
        ):
            self.values = self._half(self.values) or self.values[:1]
            self._halvings, self._size = self._halvings + 1, sum(map(len, self.values))

    def _half(self, values: list[bytes]) -> list[bytes]:
        coins = self._random.randbytes(len(values)).translate(b"\0\1" * 128)
        return list(compress(values, coins))


class FilePass:
    """One file, predicted and scored row by row, and learned unless the fold does not learn."""

    def __init__(
        self,
        fold: Fold,
        file: str,
        on_bad_row: Callable[[int, str], None],
        show: ShowProgress,
        options: FileOptions = NO_OPTIONS,
    ) -> None:
        self.sample = Sample()
        self._fold, self._file, self._on_bad_row, self._show = fold, file, on_bad_row, show
        self._options, self._row_count = options, 0
        self._gates = [gate for network in fold.networks for gate in network.field_gates()]
        self._name = display_name(file)

    def train(self, rounds: int) -> None:
        if rounds == 1:
            for rows in self._read("Training"):
                self._apply(rows)
            self.check_labelled()
            return
        with closing(_Spool()) as spool:
            for rows in self._read(f"Round 1 of {rounds}"):
                self._apply(rows)
                spool.add(rows.values)
            self.check_labelled()
            for number in range(2, rounds + 1):
                self._learn_again(spool, f"Round {number} of {rounds}")

    def test(self, writer: PredictionWriter | None) -> Iterator[list[bytes]]:
        """Gives each chunk's predictions, if there is a writer."""
        for rows in self._read("Testing"):
            yield self._apply(rows, writer).predictions

    def predict(self, writer: PredictionWriter) -> Iterator[list[bytes]]:
        for rows in self._read("Predicting"):
            yield self._apply(rows, writer).predictions
        if not self._fold.scoreboard.examples:
            why = "Its rows are bad, or hold only an id and a label." if self._row_count else ""
            raise UsageError(f"{self._name} has no example to predict. {why}".strip())

    def check_losses(self, outcome: str) -> None:
        bad = self._fold.scoreboard.rejected.total()
        check_losses(self._name, bad, self._row_count, self._options, outcome)

    def check_labelled(self, preface: str = "") -> None:
        if not self._fold.counts()["scored"]:
            raise UsageError(preface + nothing_scored(self._name, self.sample.values, self._fold))

    def field_cautions(self, included: Sequence[str]) -> list[str]:
        """`included` is `output.include`, if predictions were written."""
        fold, sample = self._fold, self.sample.values
        unread = {} if fold.heads[0].is_learning else {"weight": None}
        return [
            *envelope_cautions(fold.settings.input, sample),
            *decimal_cautions(fold.settings.input, sample),
            *absent_path_cautions(fold.settings.input.model_copy(update=unread), included, sample),
            *mismatch_cautions(fold, self._gates, sample),
            *strength_cautions(fold.reader, sample),
        ]

    def label_cautions(self, history: History) -> list[str]:
        head, target = self._fold.head(history.name), history.target
        if not head.scoreboard.scored:
            return [f"No row has a label at {target.label!r}. If one should, set input.label."]
        if not head.is_learning:
            labels = all_labels(history, history.tally.label_scored)
            return spelling_cautions(labels, history.settings, history.name)
        index, written = self._fold.heads.index(head), []
        for value in self.sample.values:
            with suppress(Rejected):
                written.append(self._fold.reader.read(value).labels[index])
        meant = [x for each in written for x in labels_in(each or target.default_truth)]
        return [
            *order_cautions(meant if target.task == "class" else []),
            *label_cautions(history, Counter(x for each in written for x in labels_in(each))),
        ]

    def _read(self, doing: str) -> Iterator[Rows]:
        settings = self._fold.settings.input.for_files()
        # A table's columns take their letter case from these paths. The fold does not see them.
        watched = [path for match in self._fold.settings.learning.matches for path in match.where]
        paths = [*settings.only, *watched, *(gate.path for gate in self._gates)]
        settings = settings.model_copy(update={"only": paths})
        with self._fold.running_ahead():
            for rows in read_file(self._file, settings, self._options):
                self._row_count += len(rows.values) + len(rows.bad)
                yield rows
                self._show(doing, rows.fraction_read)
        self._fold.end_file()

    def _apply(self, rows: Rows, writer: PredictionWriter | None = None) -> Answers:
        self.sample.add(rows.values)  # First, while they are still in the CPU's cache.
        answers = Answers(writer)
        feed = RowFeed(rows.values, rows.lines, f"{self._name[-200:]}:")
        self._fold.apply(feed, answers)
        if rows.bad:
            self._fold.scoreboard.rejected["bad_row"] += len(rows.bad)
        rejected = [(rejection.offset, rejection.reason) for rejection in answers.rejections]
        rejected += [(each.offset, f"not learned. {each.reason}") for each in answers.unlearned]
        for line, reason in sorted(rows.bad + rejected):
            self._on_bad_row(line, reason)
        return answers

    def _learn_again(self, spool: "_Spool", doing: str) -> None:
        """A fold of its own keeps this round off the scoreboard, and joins late labels anew."""
        again = Fold(self._fold.settings, *self._fold.networks)
        for network in again.networks:
            network.is_first_round = False
        with again.running_ahead():
            for number, values in enumerate(spool.chunks(), 1):
                again.apply(RowFeed(values, range(len(values)), ""))
                self._show(doing, number / spool.chunk_count)
        again.end_file()
        for network in again.networks:
            network.is_first_round = True


class _Spool:
    """Keeps messages on disk for later rounds: a pipe cannot be read twice, and a table is slow."""

    def __init__(self) -> None:
        self._stream = tempfile.TemporaryFile()  # noqa: SIM115
        self.chunk_count = 0

    def add(self, values: list[bytes]) -> None:
        try:
            self._stream.write(msgpack.packb(values))
            self._stream.flush()
        except OSError as error:
            raise UsageError(
                f"Cannot keep the rows for later rounds in {tempfile.gettempdir()}: "
                f"{error.strerror}. Point TMPDIR at a folder with room for them."
            ) from None
        self.chunk_count += 1

    def chunks(self) -> Iterable[list[bytes]]:
        self._stream.seek(0)
        chunks: Iterable[list[bytes]] = msgpack.Unpacker(self._stream)
        return chunks

    def close(self) -> None:
        self._stream.close()
