"""What holds for every module and every exception of the package."""

import copy
import csv
import importlib
import inspect
import pickle
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import snowstream
from snowstream.errors import REJECT_KINDS
from snowstream.files.records import split_records

MODULES = [
    module.name
    for module in pkgutil.walk_packages(snowstream.__path__, "snowstream.")
    if module.name != "snowstream.__main__"
]


def exception_classes(base=BaseException):
    for subclass in base.__subclasses__():
        if subclass.__module__.startswith("snowstream."):
            yield subclass
        yield from exception_classes(subclass)


class AnyArgument(str):
    """Stands for whatever an exception builds its text from."""

    __traceback__ = None

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __format__(self, specification):
        return str(self)


def example_of(kind):
    if inspect.isfunction(kind.__init__):
        parameters = enumerate(inspect.signature(kind).parameters.items())
        return kind(
            **{name: n if x.annotation is int else AnyArgument(name) for n, (name, x) in parameters}
        )
    return kind("text")


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [through_pickle, copy.copy, copy.deepcopy])
def test_every_exception_can_be_pickled_and_copied(duplicate):
    for name in MODULES:
        importlib.import_module(name)
    kinds = set(exception_classes())
    assert snowstream.errors.Rejected in kinds
    for kind in kinds:
        error = example_of(kind)
        error.add_note("a note")
        twin = duplicate(error)
        assert (type(twin), twin.args, vars(twin)) == (kind, error.args, vars(error))


IMPORT_ALL = """
import csv, decimal, gc, importlib, locale, logging, os, random, signal, socket, sys, threading

def state():
    return {
        "csv": (csv.field_size_limit(), csv.list_dialects()),
        "decimal": repr(decimal.getcontext()),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "locale": locale.setlocale(locale.LC_ALL),
        "logging": (logging.root.level, logging.root.handlers[:], logging.getLoggerClass()),
        "environment": dict(os.environ),
        "random": random.getstate(),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "socket": socket.getdefaulttimeout(),
        "limits": (sys.getrecursionlimit(), sys.getswitchinterval(), sys.get_int_max_str_digits()),
        "hooks": (sys.excepthook, sys.stdout, sys.stderr, sys.path[:]),
        "threads": threading.active_count(),
        "subnormals": sys.float_info.min / 2 > 0,
    }

before = state()
for name in sys.argv[1:]:
    importlib.import_module(name)
    changed = [key for key, value in state().items() if value != before[key]]
    assert not changed, f"importing {name} changed {changed}"
"""


@pytest.mark.parametrize(
    ("first", "modules"),
    # Rich, which only the command uses, draws a number from `random` as it is imported.
    # scikit-learn sets variables for OpenMP.
    [("", ["snowstream.api.network"]), ("import rich.style, sklearn", MODULES)],
    ids=["Network", "all"],
)
def test_no_import_changes_the_state_of_the_process(first, modules):
    command = [sys.executable, "-c", first + IMPORT_ALL, *modules]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_cell_over_the_hosts_csv_limit_is_read():
    cell = "a," * csv.field_size_limit()
    line = f'"{cell}",spam'
    assert list(split_records([(1, line)], ",")) == [(1, [cell, "spam"])]
    with pytest.raises(csv.Error, match="field limit"):
        next(csv.reader([line]))


def test_the_list_of_commands_loads_none_of_them():
    code = "import sys, snowstream.cli; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_kinds_of_reject_that_have_a_series_are_those_of_the_manual():
    page = (Path(__file__).parents[1] / "docs/messages.md").read_text()
    table = page.partition("| `kind` | cause |")[2].partition("\n\n")[0]
    kinds = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)))
    assert sorted(kinds) == sorted([*REJECT_KINDS, "skipped"])  # That one is not counted.
