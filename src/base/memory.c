#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Without this, ASan would not see an overrun into an array's padding. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) (void)0
#endif

enum { ALIGNMENT = 64, PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* With small pages, the page faults of a large array would cost as much as a pass over its data.
 * The advice must cover the whole of malloc's block. Advice on a part would split the mapping in
 * two, which mremap cannot move, and realloc would then have to copy the array. */
static void prefer_huge_pages(char *start)
{
    const size_t bytes = malloc_usable_size(start), into_page = (uintptr_t)start % PAGE;
    if (bytes >= 2 * HUGE_PAGE)
        madvise(start - into_page, bytes + into_page, MADV_HUGEPAGE);
}

void *bwe_arena_take(bwe_arena *arena, size_t count, size_t size)
{
    if (arena->failed_bytes)
        return NULL;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        arena->failed_bytes = SIZE_MAX;
        return NULL;
    }
    /* A core prefetches past the end of an array. The padding keeps it from fetching cache lines
     * that another core is writing to, which would be false sharing. */
    const size_t padding = arena->is_compact ? ALIGNMENT : 4 * bwe_min(bytes, 4 * PAGE);
    char *block = calloc(1, ALIGNMENT + bytes + padding);
    if (!block) {
        arena->failed_bytes = bytes + ALIGNMENT;
        return NULL;
    }
    prefer_huge_pages(block);
    /* The blocks form a linked list, and the array follows the link at an aligned address. */
    memcpy(block, &arena->newest, sizeof arena->newest);
    arena->newest = block;
    char *array = block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
    ASAN_POISON_MEMORY_REGION(array + bytes, padding);
    return array;
}

void bwe_arena_release(bwe_arena *arena)
{
    for (void *block = bwe_arena_move(arena).newest; block;) {
        void *older = *(void **)block;
        free(block);
        block = older;
    }
}

bwe_status bwe_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t size,
                       bwe_error *err)
{
    if (needed <= *capacity)
        return BWE_OK;
    const size_t count = bwe_max(needed, *capacity + *capacity / 4 + 16);
    size_t bytes;
    void *array;
    memcpy(&array, array_pointer, sizeof array);
    if (__builtin_mul_overflow(count, size, &bytes) || !(array = realloc(array, bytes)))
        return bwe_arena_check(&(bwe_arena){.failed_bytes = bytes ? bytes : SIZE_MAX}, err);
    prefer_huge_pages(array);
    memcpy(array_pointer, &array, sizeof array);
    *capacity = count;
    return BWE_OK;
}
