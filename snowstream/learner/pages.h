/* Large blocks straight from the system. They grow without a copy, and pages that are not yet
 * written take no memory. malloc would keep the blocks that a table has outgrown. */
#ifndef SNOWSTREAM_PAGES_H
#define SNOWSTREAM_PAGES_H

#include <string.h>
#include <sys/mman.h>

/* Zeroed, or NULL. */
static inline void* pages_take(size_t size) {
    void* block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    madvise(block, size, MADV_HUGEPAGE);  /* Rows are read at random: this saves TLB misses. */
#endif
    return block;
}

static inline void pages_release(void* block, size_t size) {
    if (block) munmap(block, size);
}

/* Gives back the whole huge pages in that part of the block. They can be written again. */
static inline void pages_discard(void* block, size_t start, size_t end) {
    const size_t huge = (size_t)1 << 21;
    start = (start + huge - 1) / huge * huge;
    end = end / huge * huge;
    if (start < end) madvise((char*)block + start, end - start, MADV_DONTNEED);
}

/* NULL leaves the old block as it was. */
static inline void* pages_grow(void* block, size_t size, size_t new_size) {
#ifdef MREMAP_MAYMOVE
    void* grown = mremap(block, size, new_size, MREMAP_MAYMOVE);
    return grown == MAP_FAILED ? NULL : grown;
#else
    void* grown = pages_take(new_size);
    if (grown) {
        memcpy(grown, block, size);
        pages_release(block, size);
    }
    return grown;
#endif
}

#endif
