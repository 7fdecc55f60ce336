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
    uint64_t key;  /* 0 in a row that was given up. */
    uint32_t seen;  /* The examples that had the feature; in a row given up, the next such row. */
    uint32_t stamp;  /* The table's clock when the feature was last learned from. */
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

/* Which cell is the label's. Anything from the capacity up means none. */
static inline size_t row_position(Row* row, size_t label) {
    const uint16_t* labels = row_labels(row);
    if (row->is_dense) return label < row->capacity ? labels[label] : NO_LABEL;
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi16((short)label);
    for (size_t start = 0;; start += LABELS_AT_ONCE) {
        __m128i low = _mm_cmpeq_epi16(_mm_loadu_si128((__m128i*)(labels + start)), wanted);
        __m128i high = _mm_cmpeq_epi16(_mm_loadu_si128((__m128i*)(labels + start + 8)), wanted);
        unsigned matches = _mm_movemask_epi8(_mm_packs_epi16(low, high));
        /* One branch, which short rows always take. No match gives a position past the last. */
        if ((start + LABELS_AT_ONCE >= row->capacity) | (matches != 0))
            return start + __builtin_ctz(matches | 1u << LABELS_AT_ONCE);
    }
#else
    for (size_t position = 0; position < row->size; position++)
        if (labels[position] == label) return position;
    return NO_LABEL;
#endif
}

#endif
