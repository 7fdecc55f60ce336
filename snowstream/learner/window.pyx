# cython: cdivision=True
"""The last examples' numbers and categories, as a table that trees can be planted on."""

cimport cython
from libc.math cimport isnan
from libc.string cimport memcpy, memmove, memset

from snowstream.learner.arithmetic cimport ABSENT, UNBOUNDED

import json

cdef enum:
    # In a full table, a new field takes over a column that has been empty for this many rows.
    STALE_ROWS = 2048
    # Emptying a column touches every row, so it happens at most once in this many.
    TAKEOVER_ROWS = 256

# Well above ABSENT, which stands for a missing value.
cdef double MAX_NUMBER = 1e29


@cython.final
cdef class Window:
    """A ring of rows, with a column for each number and category that the examples have had."""

    def __init__(self):
        self._values = Floats(ABSENT, UNBOUNDED)
        self._outcomes = Floats(ABSENT, UNBOUNDED)
        self._cells, self.paths = Array(), []
        index_columns(self)

    cdef int read(self, Example example) except -1 nogil:
        """Fills `cells` and `row`. Returns how many columns have a value."""
        cdef size_t f
        self.cells = <Cell*>self._cells.fit(2 * <size_t>example.field_count * sizeof(Cell))
        self.fields, self.features, self.text = example.fields, example.features, example.text
        self.cell_count = 0
        for f in range(example.field_count):
            read_field(self, example, f)
        return fill_row(self)

    cdef bint admit_columns(self, const Decision* decisions) except -1 nogil:
        """Gives the present example's new fields columns. True if that has changed `row`."""
        cdef size_t i
        cdef bint has_changed = False
        cdef Cell* cell
        for i in range(self.cell_count):
            cell = self.cells + i
            if cell.column >= 0:
                self.columns[cell.column].last_seen = self.extent.added + 1
                self.columns[cell.column].is_open = not decisions or decisions[cell.field].is_open
        for i in range(self.cell_count):
            cell = self.cells + i
            if cell.column < 0 and find_column(self, cell.key) < 0:
                has_changed |= add_column(self, cell)
        if has_changed:
            fill_row(self)
        return has_changed

    cdef int append(self, Outcome outcome) except -1 nogil:
        """Adds the present example, over the oldest once the ring is full."""
        self.extent.added += 1
        fit_rows(self)
        cdef size_t slot = slot_of(self, 0)
        memcpy(self.values + slot * self.stride, self.row, self.stride * sizeof(float))
        self.outcomes[slot] = outcome
        return 0

    def dump(self):
        yield (<char*>&self.extent)[:sizeof(Extent)]
        yield (<char*>self.columns)[:self.extent.column_count * sizeof(Column)]
        yield json.dumps(self.paths).encode()
        yield self._values.dump()
        yield self._outcomes.dump()

    def load(self, extent, columns, paths, values, outcomes):
        """Takes the pieces that `dump` gave."""
        cdef size_t i
        if len(extent) != sizeof(Extent):
            raise ValueError("the forest's window is malformed")
        memcpy(&self.extent, <char*>(stored := bytes(extent)), sizeof(Extent))
        count = self.extent.column_count
        self.paths = [str(path) for path in json.loads(bytes(paths))]
        if not len(self.paths) == count <= MAX_COLUMNS or len(columns) != count * sizeof(Column):
            raise ValueError("the forest's columns are malformed")
        memcpy(self.columns, <char*>(stored := bytes(columns)), len(columns))
        self.stride = stride_for(count)
        index_columns(self)
        fit_rows(self)
        self._values.load(values)
        self._outcomes.load(outcomes)
        for i in range(row_count(self)):
            if self.outcomes[i].weight < 0:
                raise ValueError("a row of the forest's window has a negative weight")


cdef inline void read_field(Window window, Example example, size_t f) noexcept nogil:
    """A category is a field's one whole value, `=token`; a time has a weekday and an hour."""
    cdef Field* field = example.fields + f
    cdef size_t first = field.first_feature, last = first + field.feature_count - 1
    if not isnan(field.number):
        add_cell(window, field, f, first, NUMBER, max(-MAX_NUMBER, min(field.number, MAX_NUMBER)))
        return
    if field.is_strengths or not field.feature_count:
        return
    cdef const Feature* features = example.features
    cdef const char* token = example.text + features[last].token_start
    if field.has_many_values or features[last].token_length < 2:
        return
    if token[0] == c'=' and (first == last or example.text[features[first].token_start] != c'='):
        add_cell(window, field, f, last, CATEGORY, code_of(features + last))
    elif token[0] == c'@' and field.feature_count <= 2:
        add_cell(window, field, f, first, CATEGORY, code_of(features + first))
        if first != last and features[last].token_length > 2:
            add_cell(window, field, f, last, HOUR, 10 * (token[1] - c'0') + token[2] - c'0')


cdef inline float code_of(const Feature* feature) noexcept nogil:
    """As many bits of its key as a float holds exactly."""
    return feature.key >> 40


cdef inline void add_cell(
    Window window, const Field* field, size_t f, size_t feature, Kind kind, float value
) noexcept nogil:
    # The second readings of a field have its key plus a few, so the kind goes above those bits.
    cdef uint64_t key = field.key ^ (<uint64_t>kind << 5)
    window.cells[window.cell_count] = Cell(key, value, kind, f, feature, -1)
    window.cell_count += 1


cdef inline int fill_row(Window window) noexcept nogil:
    cdef size_t i, present = 0
    cdef Cell* cell
    for i in range(window.stride):
        window.row[i] = ABSENT
    for i in range(window.cell_count):
        cell = window.cells + i
        cell.column = find_column(window, cell.key)
        if cell.column >= 0:
            window.row[cell.column] = cell.value
            present += 1
    return present


cdef inline size_t index_slot(Window window, uint64_t key) noexcept nogil:
    """Where the key is, or would go."""
    cdef size_t slot = key & (INDEX_SLOTS - 1)
    while window.index[slot] >= 0 and window.columns[window.index[slot]].key != key:
        slot = (slot + 1) & (INDEX_SLOTS - 1)
    return slot


cdef inline int find_column(Window window, uint64_t key) noexcept nogil:
    return window.index[index_slot(window, key)]


cdef void index_columns(Window window) noexcept nogil:
    cdef size_t column
    memset(window.index, 0xFF, sizeof(window.index))
    for column in range(window.extent.column_count):
        window.index[index_slot(window, window.columns[column].key)] = column
        window.reaches[column] = 0 if window.columns[column].kind == CATEGORY else 4 * UNBOUNDED


cdef bint add_column(Window window, const Cell* cell) except -1 nogil:
    """False if there is no room."""
    cdef Py_ssize_t column = window.extent.column_count
    if column < MAX_COLUMNS:
        window.extent.column_count += 1
        widen(window, stride_for(column + 1))
    else:
        column = take_over(window)
    if column < 0:
        return False
    window.columns[column] = Column(cell.key, window.extent.added + 1, cell.kind, True)
    name_column(window, column, window.fields + cell.field)
    index_columns(window)
    return True


cdef int name_column(Window window, Py_ssize_t column, const Field* field) except -1 with gil:
    path = (window.text + field.path_start)[:field.path_length]
    window.paths[column : column + 1] = [path.decode("utf-8", "replace")]
    return 0


cdef Py_ssize_t take_over(Window window) noexcept nogil:
    """Empties the stalest column, if any is stale. Trees that test it are soon planted anew."""
    cdef size_t slot, column, stalest = 0
    cdef uint64_t now = window.extent.added
    if now < window.extent.last_takeover + TAKEOVER_ROWS:
        return -1
    window.extent.last_takeover = now
    for column in range(MAX_COLUMNS):
        if window.columns[column].last_seen < window.columns[stalest].last_seen:
            stalest = column
    if now < window.columns[stalest].last_seen + STALE_ROWS:
        return -1
    for slot in range(row_count(window)):
        window.values[slot * window.stride + stalest] = ABSENT
    return stalest


cdef inline size_t stride_for(size_t column_count) noexcept nogil:
    return (column_count + 3) & ~(<size_t>3)


cdef int widen(Window window, size_t stride) except -1 nogil:
    cdef size_t slot, column, old = window.stride
    if stride == old:
        return 0
    window.stride = stride
    fit_rows(window)
    for slot in reversed(range(row_count(window))):
        memmove(window.values + slot * stride, window.values + slot * old, old * sizeof(float))
        for column in range(old, stride):
            window.values[slot * stride + column] = ABSENT
    return 0


cdef inline int fit_rows(Window window) except -1 nogil:
    window.values = window._values.hold(row_count(window) * window.stride)
    window.outcomes = <Outcome*>window._outcomes.hold(2 * row_count(window))
    return 0
