#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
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

enum { ALIGNMENT = 64, PAGE = 4096, HUGE_PAGE = 2 << 20, LEAST_MAPPED = 1 << 18 };

/* With small pages, the page faults of a large array would cost as much as a pass over its data.
 * The advice must cover the whole of malloc's block. Advice on a part would split the mapping in
 * two, which mremap cannot move, and realloc would then have to copy the array. */
static void prefer_huge_pages(char *start)
{
    const size_t bytes = malloc_usable_size(start), into_page = (uintptr_t)start % PAGE;
    if (bytes >= 2 * HUGE_PAGE)
        madvise(start - into_page, bytes + into_page, MADV_HUGEPAGE);
}

/* The start of each block. The blocks of an arena form a linked list. */
typedef struct block {
    struct block *older;
    uint64_t bytes : 63, is_mapped : 1;
} block;

static const bwe_backing_store *store;
static atomic_size_t heap_bytes; /* in the blocks of all arenas */

void bwe_set_backing_store(const bwe_backing_store *backing_store)
{
    store = backing_store;
}

/* A quarter of the limit is kept free for the stacks, for small arrays, and for the cached pages of
 * mapped arrays. An array must also leave a quarter of its own size free, so that the smaller ones
 * that follow, which are used more often, still fit. `replaced` is the size of the block that a
 * growing array gives up, or 0. */
static bool belongs_on_heap(size_t bytes, size_t replaced)
{
    return !store || bytes < LEAST_MAPPED ||
           heap_bytes - replaced + bytes + bytes / 4 <= store->limit - store->limit / 4;
}

static block *on_heap(block *start, size_t bytes)
{
    if (!start)
        return NULL;
    prefer_huge_pages((char *)start);
    heap_bytes += bytes - start->bytes;
    start->bytes = bytes;
    return start;
}

static block *in_store(bwe_arena *arena, size_t bytes)
{
    block *start = store ? store->map(bytes) : NULL;
    if (start)
        *start = (block){.bytes = bytes, .is_mapped = true};
    arena->store_errno = start || !store ? 0 : errno;
    return start;
}

/* The heap may refuse sooner than expected, since it keeps some of what has been freed. It is also
 * the last resort when the store is full, if the array can fit there at all. */
static block *new_block(bwe_arena *arena, size_t bytes)
{
    if (belongs_on_heap(bytes, 0)) {
        block *start = on_heap(calloc(1, bytes), bytes);
        return start ? start : in_store(arena, bytes);
    }
    block *start = in_store(arena, bytes);
    return start || heap_bytes + bytes > store->limit ? start : on_heap(calloc(1, bytes), bytes);
}

static void free_block(block *start)
{
    if (start->is_mapped) {
        store->unmap(start, start->bytes);
        return;
    }
    heap_bytes -= start->bytes;
    free(start);
}

/* The array follows the header at an aligned address. */
static char *array_in(block *start)
{
    return (char *)start + ALIGNMENT - (uintptr_t)start % ALIGNMENT;
}

static size_t array_bytes(bwe_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        arena->failed_bytes = SIZE_MAX;
    return bytes;
}

void *bwe_arena_take(bwe_arena *arena, size_t count, size_t size)
{
    const size_t bytes = array_bytes(arena, count, size);
    if (arena->failed_bytes)
        return NULL;
    /* A core prefetches past the end of an array. The padding keeps it from fetching cache lines
     * that another core is writing to, which would be false sharing. */
    const size_t padding = arena->is_compact ? ALIGNMENT : 4 * bwe_min(bytes, 4 * PAGE);
    block *start = new_block(arena, ALIGNMENT + bytes + padding);
    if (!start) {
        arena->failed_bytes = bytes + ALIGNMENT;
        return NULL;
    }
    start->older = arena->newest;
    arena->newest = start;
    if (!start->is_mapped)
        ASAN_POISON_MEMORY_REGION(array_in(start) + bytes, padding);
    return array_in(start);
}

void bwe_arena_release(bwe_arena *arena)
{
    for (block *start = bwe_arena_move(arena).newest, *older; start; start = older) {
        older = start->older;
        free_block(start);
    }
}

void bwe_describe_shortage(const bwe_arena *arena, bwe_error *err)
{
    const double megabytes = (double)arena->failed_bytes / 1e6;
    if (!arena->store_errno || arena->store_errno == ENOMEM)
        bwe_describe(err, BWE_CAUSE_OTHER, "out of memory: could not get %.1f MB more", megabytes);
    else
        bwe_describe(err, BWE_CAUSE_NO_TEMPORARY_SPACE,
                     "%s: cannot hold %.1f MB that do not fit in memory: %s", store->name,
                     megabytes, strerror(arena->store_errno));
}

/* realloc moves the pages of a large block and does not copy them, so the array is never in memory
 * twice. A small block may get another alignment. */
static bool grow_on_heap(bwe_buffer *buffer, size_t bytes)
{
    /* Without volatile, GCC may move the subtraction after realloc, and then warn of it. */
    const volatile ptrdiff_t offset = (char *)buffer->data - (char *)buffer->arena.newest;
    block *start = on_heap(realloc(buffer->arena.newest, ALIGNMENT + bytes), ALIGNMENT + bytes);
    if (!start)
        return false;
    if (array_in(start) != (char *)start + offset)
        memmove(array_in(start), (char *)start + offset, buffer->bytes);
    *buffer = (bwe_buffer){array_in(start), bytes, {start}};
    return true;
}

bwe_status bwe_buffer_grow(bwe_buffer *buffer, size_t count, size_t size, bwe_error *err)
{
    bwe_arena arena = {0};
    const size_t needed = array_bytes(&arena, count, size);
    if (arena.failed_bytes || needed <= buffer->bytes)
        return bwe_arena_check(&arena, err);
    const size_t bytes = bwe_max(needed, buffer->bytes + buffer->bytes / 3);
    const block *old = buffer->arena.newest;
    const bool stays = old && !old->is_mapped && belongs_on_heap(ALIGNMENT + bytes, old->bytes);
    if (stays && grow_on_heap(buffer, bytes))
        return BWE_OK;
    block *start = (stays ? in_store : new_block)(&arena, ALIGNMENT + bytes);
    if (!start) {
        arena.failed_bytes = bytes;
        return bwe_arena_check(&arena, err);
    }
    if (old)
        memcpy(array_in(start), buffer->data, buffer->bytes);
    bwe_buffer_release(buffer);
    *buffer = (bwe_buffer){array_in(start), bytes, {start}};
    return BWE_OK;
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
