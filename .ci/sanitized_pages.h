/* Takes the place of snowstream/learner/pages.h under .ci/sanitize, since ASan does not know the
 * bounds of a block from mmap. Here a forbidden margin follows each block, and released pages stay
 * reserved and unreadable. malloc would not do: a block may be released in parts. */
#define SNOWSTREAM_PAGES_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>  /* It must come before any system header. */
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

enum { PAGES_MARGIN = 4096, PAGES_PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static inline void* pages_take(size_t size) {
    char* block = mmap(NULL, size + PAGES_MARGIN, PROT_NONE, PAGES_PRIVATE, -1, 0);
    if (block == MAP_FAILED || mprotect(block, size, PROT_READ | PROT_WRITE)) return NULL;
    ASAN_POISON_MEMORY_REGION(block + size, PAGES_MARGIN);  /* For the rest of the last page. */
    return block;
}

static inline void pages_release(void* block, size_t size) {
    if (block) mmap(block, size, PROT_NONE, PAGES_PRIVATE | MAP_FIXED, -1, 0);
}

static inline void pages_discard(void* block, size_t start, size_t end) {}

static inline void* pages_grow(void* block, size_t size, size_t new_size) {
    void* grown = pages_take(new_size);
    if (grown) {
        memcpy(grown, block, size);
        pages_release(block, size);
    }
    return grown;
}
