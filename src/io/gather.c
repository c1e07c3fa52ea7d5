#include "io/gather.h"

#include "io/external/matrix.h"
#include "io/values.h"
#include "parallel/parallel.h"

#include <pthread.h>
#include <string.h>

/* The values that are read at once: few enough to be still in the cache when they are checked. */
enum { STEP_VALUES = 1 << 15 };

/* A bwe_extent that outlives its reader: the names are offsets into those of the gather. */
typedef struct {
    bwe_shape shape;
    uint64_t origin, first, stamp, frame;
    size_t path, utterance;
    size_t row, frames;
} saved_extent;

/* *offset comes in as that of the last name of this kind, which the next one mostly repeats. */
static bwe_status save_name(bwe_gather *self, const char *name, size_t *offset, bwe_error *err)
{
    if (self->names_used && strcmp((char *)self->names.data + *offset, name) == 0)
        return BWE_OK;
    const size_t size = strlen(name) + 1;
    BWE_TRY(bwe_buffer_grow(&self->names, self->names_used + size, 1, err));
    memcpy((char *)self->names.data + self->names_used, name, size);
    *offset = self->names_used;
    self->names_used += size;
    return BWE_OK;
}

bwe_status bwe_gather_add(bwe_gather *gather, bwe_reader *reader, size_t row, size_t max,
                          size_t *got, bwe_error *err)
{
    bwe_extent found = {0};
    if (reader->locate)
        BWE_TRY(reader->locate(reader, max, &found, err));
    if (!(*got = found.frames))
        return BWE_OK;
    BWE_TRY(bwe_buffer_grow(&gather->extents, gather->count + 1, sizeof(saved_extent), err));
    saved_extent *saved = (saved_extent *)gather->extents.data + gather->count;
    *saved = (saved_extent){.shape = found.shape,
                            .origin = found.origin,
                            .first = found.first,
                            .stamp = found.input->stamp,
                            .frame = found.place.frame,
                            .path = gather->count ? saved[-1].path : 0,
                            .utterance = gather->count ? saved[-1].utterance : 0,
                            .row = row,
                            .frames = found.frames};
    BWE_TRY(save_name(gather, found.input->name, &saved->path, err));
    BWE_TRY(save_name(gather, found.place.utterance, &saved->utterance, err));
    gather->count++;
    return BWE_OK;
}

typedef struct {
    const saved_extent *extents;
    const char *names;
    size_t count;
    float *values;
    size_t width, task_rows;

    pthread_mutex_t lock; /* guards the rest, which describes the first task that failed */
    size_t failed_task;
    bwe_status status;
    bwe_error *err;
} gather_job;

/* A task opens its files anew, so that thousands of them need no descriptors in the meantime. */
typedef struct {
    bwe_input *input;
    bwe_matrix matrix;
    bwe_buffer whole_frames; /* only if columns are dropped */
} task_state;

static bwe_status open_file(task_state *task, const char *path, uint64_t stamp, bwe_error *err)
{
    if (!task->input || task->input->name != path) {
        bwe_input_destroy(task->input);
        BWE_TRY(bwe_input_open(&task->input, path, err));
    }
    if (task->input->stamp != stamp)
        return bwe_fail(err, BWE_EIO, "%s: changed while it was being read", path);
    return BWE_OK;
}

/* Fills rows first .. end - 1, which lie in this extent. */
static bwe_status read_rows(const gather_job *job, task_state *task, const saved_extent *extent,
                            size_t first, size_t end, bwe_error *err)
{
    const size_t columns = extent->shape.columns, width = job->width, step = STEP_VALUES / columns;
    const size_t skipped = first - extent->row;
    bwe_place place = {job->names + extent->path, job->names + extent->utterance,
                       extent->frame + skipped};
    BWE_TRY(open_file(task, place.file, extent->stamp, err));
    BWE_TRY(bwe_matrix_start_part(&task->matrix, task->input, extent->shape, extent->origin,
                                  extent->first + skipped, end - first, err));
    BWE_TRY(bwe_buffer_grow(&task->whole_frames, width < columns ? STEP_VALUES : 0, sizeof(float),
                            err));
    for (size_t got; first < end; first += got, place.frame += got) {
        float *rows = job->values + first * width;
        float *frames = width < columns ? task->whole_frames.data : rows;
        BWE_TRY(bwe_matrix_read(&task->matrix, frames, step, &got, err));
        BWE_TRY(bwe_check_frames(frames, got, columns, place, err));
        if (width < columns)
            bwe_copy_columns(rows, width, frames + columns - width, columns, width, got);
    }
    return BWE_OK;
}

static size_t first_extent_after(const gather_job *job, size_t row)
{
    size_t low = 0;
    for (size_t high = job->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (job->extents[middle].row + job->extents[middle].frames <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void run_task(void *context, size_t index, int worker)
{
    (void)worker;
    gather_job *job = context;
    const size_t first = index * job->task_rows, end = first + job->task_rows;
    task_state task = {0};
    bwe_error error;
    bwe_status status = BWE_OK;
    for (const saved_extent *extent = job->extents + first_extent_after(job, first);
         status == BWE_OK && extent < job->extents + job->count && extent->row < end; extent++)
        status = read_rows(job, &task, extent, bwe_max(first, extent->row),
                           bwe_min(end, extent->row + extent->frames), &error);
    bwe_input_destroy(task.input);
    bwe_matrix_release(&task.matrix);
    bwe_buffer_release(&task.whole_frames);
    if (status == BWE_OK)
        return;
    pthread_mutex_lock(&job->lock);
    if (index < job->failed_task) {
        job->failed_task = index;
        job->status = status;
        if (job->err)
            *job->err = error;
    }
    pthread_mutex_unlock(&job->lock);
}

bwe_status bwe_gather_run(bwe_gather *gather, float *values, size_t width, size_t task_bytes,
                          bwe_pool *pool, bwe_error *err)
{
    if (!gather->count)
        return BWE_OK;
    gather_job job = {.extents = gather->extents.data,
                      .names = gather->names.data,
                      .count = gather->count,
                      .values = values,
                      .width = width,
                      .task_rows = bwe_divide_up(task_bytes, width * sizeof *values),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .failed_task = SIZE_MAX,
                      .err = err};
    const saved_extent *last = &job.extents[job.count - 1];
    bwe_parallel_for(pool, bwe_divide_up(last->row + last->frames, job.task_rows), run_task, &job);
    gather->count = gather->names_used = 0;
    return job.status;
}

void bwe_gather_release(bwe_gather *gather)
{
    bwe_buffer_release(&gather->extents);
    bwe_buffer_release(&gather->names);
}
