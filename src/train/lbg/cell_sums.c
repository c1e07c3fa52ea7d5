/* Summing the vectors of each cell on several threads. With a small codebook, each block of vectors
 * gets its own sums, and those are added up. With a large one, each task owns a range of cells. The
 * vectors are then taken a span at a time, and sorted by the task that owns their cell. Neither
 * result depends on the number of threads. */
#include "train/lbg/centroids.h"

#include "parallel/parallel.h"

#include <string.h>

enum {
    /* A chunk stays in the cache between being assigned and being summed. It has at most so many
     * vectors, and about so many values. */
    CHUNK = 4096,
    CHUNK_VALUES = 1 << 16,
    /* The sums of a block must stay in the cache too. */
    MAX_SUMS_FOR_BLOCKS = 1 << 18,
    /* A span has this many chunks, or if that is more, this many vectors per codeword. It is not
     * all the vectors, since those may have to be read from a disk. */
    SPAN_CHUNKS = 64,
    SPAN_PER_CODEWORD = 8,
    /* A block has at least this many vectors per codeword, so that adding its sums to the others
     * costs less than making them. */
    BLOCK_PER_CODEWORD = 16,
    /* With fewer blocks than this the load would be uneven, so the assignment gets a pass of its
     * own, in chunks. */
    BLOCKS_PER_THREAD = 8,
    MAX_SIZE_FOR_BLOCKS = 2048, /* codewords */
    SUMS_PER_TASK = 1 << 13,
};

typedef struct {
    const bwe_cells *cells;
    const float *planes;
    double *sums;
    bool assigned;
    size_t chunk, block; /* their sizes, in vectors */
    size_t first, end;   /* the vectors at hand */
    int bits;            /* a task that sums a span owns 2 to this power cells */
    size_t tasks;
    uint32_t *by_task; /* the vectors of a span, counted from its first and sorted by task */
    uint32_t *starts;  /* [tasks + 2]: where each task's vectors begin in by_task */
} sum_job;

static bwe_summands members_from(const sum_job *job, size_t first)
{
    const bwe_summands *all = &job->cells->members;
    return (bwe_summands){bwe_vectors_slice(&all->vectors, first, job->end - first), all->dim,
                          all->cells + first, all->errors + first, job->planes};
}

static void assign_chunk(void *context, size_t chunk, int worker)
{
    const sum_job *job = context;
    const size_t first = job->first + chunk * job->chunk;
    job->cells->assign(job->cells->context, first, bwe_min(job->chunk, job->end - first), worker);
}

static void assign_chunks(sum_job *job)
{
    bwe_parallel_for(job->cells->pool, bwe_divide_up(job->end - job->first, job->chunk),
                     assign_chunk, job);
}

static void sum_block(void *context, size_t block, int worker, double *sums)
{
    const sum_job *job = context;
    const size_t end = bwe_min((block + 1) * job->block, job->end);
    uint32_t all[CHUNK];
    for (uint32_t i = 0; i < job->chunk; i++)
        all[i] = i;
    for (size_t first = block * job->block; first < end; first += job->chunk) {
        const size_t count = bwe_min(job->chunk, end - first);
        if (!job->assigned)
            job->cells->assign(job->cells->context, first, count, worker);
        const bwe_summands members = members_from(job, first);
        bwe_sums()->add(&members, all, count, sums);
    }
}

static bwe_status sum_blocks(sum_job *job, bwe_error *err)
{
    const bwe_cells *cells = job->cells;
    job->end = cells->members.vectors.count;
    job->block = bwe_round_up(BLOCK_PER_CODEWORD * cells->size, job->chunk);
    const size_t blocks = bwe_divide_up(job->end, job->block);
    if (!job->assigned && job->block > job->chunk &&
        blocks < BLOCKS_PER_THREAD * (size_t)bwe_pool_threads(cells->pool)) {
        assign_chunks(job);
        job->assigned = true;
    }
    return bwe_reduce(cells->pool, blocks, sum_block, job, job->sums,
                      cells->size * bwe_cells_width(cells), err);
}

static size_t cells_per_task(const bwe_cells *cells)
{
    return bwe_divide_up(SUMS_PER_TASK, bwe_cells_width(cells));
}

size_t bwe_cells_tasks(const bwe_cells *cells)
{
    return bwe_divide_up(cells->size, cells_per_task(cells));
}

size_t bwe_cells_task_start(const bwe_cells *cells, size_t task)
{
    return bwe_min(task * cells_per_task(cells), cells->size);
}

/* Wide vectors are summed fastest into few cells, which stay in the cache. Narrow ones share cache
 * lines, so each thread should take its vectors in one sweep. The sums are the same either way. */
static void divide_cells(sum_job *job)
{
    const bwe_cells *cells = job->cells;
    const size_t owned = cells->members.dim >= BWE_WIDE_SUMS
                             ? cells_per_task(cells)
                             : bwe_divide_up(cells->size, (size_t)bwe_pool_threads(cells->pool));
    job->bits = 63 - __builtin_clzll(owned);
    job->tasks = bwe_divide_up(cells->size, (size_t)1 << job->bits);
}

/* A counting sort, which keeps the vectors of each task in order. */
static void sort_span(const sum_job *job)
{
    const uint32_t *cells = job->cells->members.cells + job->first;
    const size_t count = job->end - job->first, tasks = job->tasks;
    const int bits = job->bits;
    uint32_t *places = job->starts + 1;
    memset(places, 0, (tasks + 1) * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[(cells[i] >> bits) + 1]++;
    for (size_t task = 1; task < tasks; task++)
        places[task] += places[task - 1];
    for (uint32_t i = 0; i < count; i++)
        job->by_task[places[cells[i] >> bits]++] = i;
}

static void sum_own_cells(void *context, size_t task, int worker)
{
    (void)worker;
    const sum_job *job = context;
    const bwe_summands members = members_from(job, job->first);
    bwe_sums()->add(&members, job->by_task + job->starts[task],
                    job->starts[task + 1] - job->starts[task], job->sums);
}

static void clear_sums(void *context, size_t task, int worker)
{
    (void)worker;
    const sum_job *job = context;
    const size_t first = bwe_cells_task_start(job->cells, task),
                 width = bwe_cells_width(job->cells);
    memset(job->sums + first * width, 0,
           (bwe_cells_task_start(job->cells, task + 1) - first) * width * sizeof *job->sums);
}

static bwe_status sum_spans(sum_job *job, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const bwe_cells *cells = job->cells;
    const size_t count = cells->members.vectors.count;
    const size_t span = bwe_max(SPAN_CHUNKS * job->chunk, SPAN_PER_CODEWORD * cells->size);
    job->by_task = BWE_NEW(&arena, bwe_min(span, count), uint32_t);
    divide_cells(job);
    job->starts = BWE_NEW(&arena, job->tasks + 2, uint32_t);
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_parallel_for(cells->pool, bwe_cells_tasks(cells), clear_sums, job);
    for (; job->first < count; job->first = job->end) {
        job->end = bwe_min(job->first + span, count);
        if (!job->assigned)
            assign_chunks(job);
        sort_span(job);
        bwe_parallel_for(cells->pool, job->tasks, sum_own_cells, job);
    }
    bwe_sum_ranks(cells->pool, job->sums, cells->size * bwe_cells_width(cells));
    return BWE_OK;
}

bwe_status bwe_cells_sum(const bwe_cells *cells, const float *planes, double *sums, bwe_error *err)
{
    const size_t fitting = bwe_divide_up(CHUNK_VALUES, cells->members.dim);
    sum_job job = {cells, planes, sums, .assigned = planes || !cells->assign,
                   .chunk = bwe_min(CHUNK, bwe_round_up(fitting, BWE_QUERIES))};
    return cells->size > MAX_SIZE_FOR_BLOCKS ||
                   cells->size * bwe_cells_width(cells) > MAX_SUMS_FOR_BLOCKS
               ? sum_spans(&job, err)
               : sum_blocks(&job, err);
}
