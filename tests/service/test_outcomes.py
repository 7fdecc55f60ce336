from snowstream.brokers.interface import Record
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings
from tests.service.rig import fold_records


def test_the_latest_outcomes_are_kept_in_order_through_a_restore():
    def apply(fold, offsets):
        records = [Record(n, n + 1, None, b'{"label": %d}' % (n % 3)) for n in offsets]
        fold_records(fold, "examples", records, 10**6)

    first, second = Fold(ModelSettings()), Fold(ModelSettings())
    apply(first, range(130_000))
    second.restore(first.dump())
    apply(second, range(130_000, 130_010))
    kept = [(each.time, each.actual) for each in second.scoreboard.recent.in_order()]
    assert kept == [(n + 1, str(n % 3)) for n in range(30_010, 130_010)]
