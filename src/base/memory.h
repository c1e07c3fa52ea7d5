/* An arena owns many allocations, which are checked once and released together. */
#ifndef BWEKIT_BASE_MEMORY_H
#define BWEKIT_BASE_MEMORY_H

#include "base/fail.h"
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *newest;
    size_t failed_bytes; /* the size of the first request that failed, or 0 */
    int store_errno;     /* why the backing store refused a request, or 0 */
    bool is_compact; /* no two threads write to its arrays, so they need no padding between them */
} bwe_arena;

/* Allocates an array that is zeroed and aligned to 64 bytes. Its pages cost nothing until they are
 * touched. Returns NULL on failure, and the arena remembers that: allocate everything, and then
 * call bwe_arena_check once. */
void *bwe_arena_take(bwe_arena *arena, size_t count, size_t size);
#define BWE_NEW(arena, count, type) ((type *)bwe_arena_take(arena, count, sizeof(type)))

void bwe_describe_shortage(const bwe_arena *arena, bwe_error *err);

static inline BWE_MUST_USE bwe_status bwe_arena_check(const bwe_arena *arena, bwe_error *err)
{
    if (!arena->failed_bytes)
        return BWE_OK;
    bwe_describe_shortage(arena, err);
    return BWE_ENOMEM;
}

/* Frees everything. The arena may itself lie in memory that it owns. */
void bwe_arena_release(bwe_arena *arena);

/* An arena that is released when the scope is left, so that BWE_TRY leaks nothing. */
#define BWE_SCRATCH(name) __attribute__((cleanup(bwe_arena_release))) bwe_arena name = {0}

/* Transfers ownership of all that the arena holds, and leaves it empty. A constructor builds its
 * object in a scratch arena, and calls this once nothing more can fail. */
static inline bwe_arena bwe_arena_move(bwe_arena *arena)
{
    const bwe_arena moved = *arena;
    *arena = (bwe_arena){0};
    return moved;
}

/* Where arenas put the large arrays that do not fit in memory. The runtime opens no file, so a
 * program that wants this provides it, as io/spill.h does. Any thread may call the functions. */
typedef struct {
    size_t limit;               /* the bytes of memory that the process may use */
    const char *name;           /* for messages */
    void *(*map)(size_t bytes); /* gives zeroed pages, or NULL with errno set */
    void (*unmap)(void *start, size_t bytes);
} bwe_backing_store;

/* For all arenas of the process. The store must outlive them. */
void bwe_set_backing_store(const bwe_backing_store *backing_store);

/* An array that can grow, and that may lie in the backing store. Start with all zeros. */
typedef struct {
    void *data; /* aligned to 64 bytes */
    size_t bytes;
    bwe_arena arena;
} bwe_buffer;

/* Makes room for at least `count` elements. The data may move, and what is added is not zeroed. */
BWE_MUST_USE bwe_status bwe_buffer_grow(bwe_buffer *buffer, size_t count, size_t size,
                                        bwe_error *err);

static inline void bwe_buffer_release(bwe_buffer *buffer)
{
    bwe_arena_release(&buffer->arena);
    *buffer = (bwe_buffer){0};
}

/* Grows the malloc'ed array at *(void **)array_pointer to hold at least `needed` elements. */
BWE_MUST_USE bwe_status bwe_reserve(void *array_pointer, size_t *capacity, size_t needed,
                                    size_t size, bwe_error *err);

/* Starts loading values that will be needed soon. A kernel computes for so long between its bursts
 * of loads that the hardware prefetcher does not detect the pattern. */
static inline void bwe_prefetch(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i += 64 / sizeof *values)
        __builtin_prefetch(values + i, 0, 2);
}

static inline size_t bwe_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t bwe_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t bwe_divide_up(size_t count, size_t unit)
{
    return (count + unit - 1) / unit;
}

static inline size_t bwe_round_up(size_t count, size_t unit)
{
    return bwe_divide_up(count, unit) * unit;
}

#define BWE_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif
