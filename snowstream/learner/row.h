/* A row holds all that is known of one feature, in one piece of memory:
 *
 *     header | a label for each cell | the cells | the feature's name
 *
 * A cell is one link: the numbers that all learners keep for the feature and one label. */
#ifndef SNOWSTREAM_ROW_H
#define SNOWSTREAM_ROW_H

#include <stddef.h>
#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define NO_LABEL 0xFFFF

/* A search reads this many labels at once, so it may read past the row's end. */
#define LABELS_AT_ONCE 16

typedef struct {
    uint64_t key;  /* 0 in a free row. */
    uint32_t seen;  /* The examples that had the feature; in a free row, the next free one. */
    uint32_t last_learned;  /* Table.learned when the feature was last learned from. */
    uint16_t size;  /* Cells in use. */
    uint16_t capacity;
    uint16_t name_length : 14;
    uint16_t is_dense : 1;  /* Label k has cell k. Otherwise the first `size` cells are in use. */
    uint16_t was_open : 1;  /* The gate has let the feature through to the learners. */
    uint16_t first_label;
} Row;

static inline uint16_t* row_labels(Row* row) {
    return (uint16_t*)((char*)row + offsetof(Row, first_label));
}

/* How many 4-byte words precede the cells. */
static inline size_t words_before_cells(size_t capacity) {
    return (offsetof(Row, first_label) + 2 * capacity + 3) / 4;
}

/* The row's age, on a scale like a float's, so that the top bits tell all likely ages apart.
 * Among rows of one age, the key decides. */
static inline uint64_t staleness(Row* row, uint32_t learned) {
    uint64_t age = (uint64_t)(uint32_t)(learned - row->last_learned) + 1;
    int zeros = __builtin_clzll(age);
    uint64_t scaled = (uint64_t)(63 - zeros) << 26 | age << zeros << 1 >> 38;
    return scaled << 32 | (uint32_t)row->key;
}

/* Where the label is among LABELS_AT_ONCE of them, or else that number. */
static inline size_t search_labels(const uint16_t* labels, size_t label) {
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi16((short)label);
    __m128i low = _mm_cmpeq_epi16(_mm_loadu_si128((__m128i*)labels), wanted);
    __m128i high = _mm_cmpeq_epi16(_mm_loadu_si128((__m128i*)(labels + 8)), wanted);
    return __builtin_ctz(_mm_movemask_epi8(_mm_packs_epi16(low, high)) | 1u << LABELS_AT_ONCE);
#else
    size_t position = 0;
    while (position < LABELS_AT_ONCE && labels[position] != label) position++;
    return position;
#endif
}

/* Which cell is the label's. Anything from the capacity up means none. */
static inline size_t row_position(Row* row, size_t label) {
    const uint16_t* labels = row_labels(row);
    if (row->is_dense) return label < row->capacity ? labels[label] : NO_LABEL;
    for (size_t start = 0;; start += LABELS_AT_ONCE) {
        size_t found = search_labels(labels + start, label);
        /* One branch, which short rows always take. */
        if ((start + LABELS_AT_ONCE >= row->capacity) | (found < LABELS_AT_ONCE))
            return start + found;
    }
}

#endif
