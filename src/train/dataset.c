/* Loading a whole stream into one array, for training. */
#include "train/dataset.h"

#include "base/checksum.h"
#include "bwekit/lbg.h"
#include "io/values.h"
#include "parallel/parallel.h"
#include "pipeline/weights.h"

#include <stdlib.h>
#include <string.h>

/* TASK_BYTES is two huge pages, so that two threads seldom wait for the same page fault. */
enum { READ_VALUES = 1 << 15, TASK_BYTES = 4 << 20, CRC_BLOCKS = BWE_MAX_THREADS };

/* A data set that this file has made, and not the caller. */
typedef struct {
    bwe_dataset data;
    bwe_buffer values, starts;
} loaded_dataset;

static bwe_dataset *new_dataset(void)
{
    loaded_dataset *self = calloc(1, sizeof *self);
    return self ? &self->data : NULL;
}

static bwe_status make_room(loaded_dataset *self, size_t frames, bwe_error *err)
{
    const size_t frame_bytes = bwe_layout_width(&self->data.layout) * sizeof(float);
    BWE_TRY(bwe_buffer_grow(&self->values, frames, frame_bytes, err));
    self->data.values = self->values.data;
    return BWE_OK;
}

/* Frames that can be located in their files are read later, on all threads, and only then get their
 * room. If all frames are of that kind, the array is allocated once and never has to grow. */
static bwe_status read_utterance(bwe_dataset_loader *loader, bwe_reader *reader, float *buffer,
                                 bwe_error *err)
{
    bwe_dataset *data = loader->data;
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    const size_t kept = bwe_layout_width(&data->layout), max = READ_VALUES / width;
    for (size_t got = 0, read = max; read == max; data->frames += got) {
        BWE_TRY(bwe_gather_add(&loader->gather, reader, data->frames, SIZE_MAX, &got, err));
        if (got)
            continue;
        BWE_TRY(bwe_reader_read(reader, buffer, max, &read, err));
        if (!(got = read))
            break;
        BWE_TRY(make_room((loaded_dataset *)data, data->frames + got, err));
        bwe_copy_columns(data->values + data->frames * kept, kept, buffer + width - kept, width,
                         kept, got);
    }
    return BWE_OK;
}

static bwe_status mark_start(loaded_dataset *self, bwe_error *err)
{
    BWE_TRY(bwe_buffer_grow(&self->starts, self->data.utterances + 1, sizeof(size_t), err));
    self->data.starts = self->starts.data;
    self->data.starts[self->data.utterances] = self->data.frames;
    return BWE_OK;
}

bwe_status bwe_dataset_begin(bwe_dataset_loader *loader, bool keep_x, bwe_error *err)
{
    *loader = (bwe_dataset_loader){.data = new_dataset(), .keep_x = keep_x};
    return loader->data ? mark_start((loaded_dataset *)loader->data, err) : bwe_fail_memory(err);
}

bwe_status bwe_dataset_append(bwe_dataset_loader *loader, bwe_reader *reader, bwe_error *err)
{
    bwe_dataset *data = loader->data;
    const bwe_layout *layout = bwe_reader_layout(reader);
    if (bwe_layout_width(&data->layout) == 0)
        data->layout = loader->keep_x ? *layout : bwe_layout_only_y(layout);
    if (bwe_layout_width(&data->layout) == 0)
        return bwe_fail(err, BWE_EDATA, "%s (%s) has no y", bwe_reader_name(reader),
                        bwe_layout_describe(layout).text);
    BWE_TRY(bwe_buffer_grow(&loader->buffer, READ_VALUES, sizeof(float), err));
    for (;;) {
        const char *name;
        BWE_TRY(bwe_reader_next(reader, &name, err));
        if (!name)
            return BWE_OK;
        BWE_TRY(read_utterance(loader, reader, loader->buffer.data, err));
        data->utterances++;
        BWE_TRY(mark_start((loaded_dataset *)data, err));
    }
}

static bwe_status gather_frames(bwe_dataset_loader *loader, bwe_pool *pool, bwe_error *err)
{
    bwe_dataset *data = loader->data;
    BWE_TRY(make_room((loaded_dataset *)data, data->frames, err));
    return bwe_gather_run(&loader->gather, data->values, bwe_layout_width(&data->layout),
                          TASK_BYTES, pool, err);
}

bwe_status bwe_dataset_finish(bwe_dataset **out, bwe_dataset_loader *loader, bwe_status so_far,
                              bwe_pool *pool, bwe_error *err)
{
    bwe_status status = loader->gather.count ? gather_frames(loader, pool, err) : BWE_OK;
    status = status == BWE_OK ? so_far : status;
    bwe_gather_release(&loader->gather);
    bwe_buffer_release(&loader->buffer);
    if (status != BWE_OK)
        bwe_dataset_destroy(loader->data);
    *out = status == BWE_OK ? loader->data : NULL;
    return status;
}

bwe_status bwe_dataset_load(bwe_dataset **out, bwe_reader *reader, bool keep_x, bwe_error *err)
{
    bwe_dataset_loader loader;
    bwe_status status = bwe_dataset_begin(&loader, keep_x, err);
    if (status == BWE_OK)
        status = bwe_dataset_append(&loader, reader, err);
    if (status == BWE_OK && loader.data->frames == 0)
        status = bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    return bwe_dataset_finish(out, &loader, status, reader->pool, err);
}

/* Moves the weights out of frames [y | weights]. */
static bwe_status separate_weights(bwe_dataset *data, bwe_dataset **out, bwe_error *err)
{
    const size_t dim = data->layout.y.dim;
    bwe_dataset *weights = *out = new_dataset();
    if (!weights)
        return bwe_fail_memory(err);
    weights->layout = bwe_layout_foreign(0, dim);
    weights->frames = data->frames;
    BWE_TRY(make_room((loaded_dataset *)weights, data->frames, err));
    bwe_copy_columns(weights->values, dim, data->values + dim, 2 * dim, dim, data->frames);
    for (size_t t = 1; t < data->frames; t++)
        memcpy(data->values + t * dim, data->values + 2 * t * dim, dim * sizeof(float));
    return BWE_OK;
}

bwe_status bwe_dataset_load_weighted(bwe_dataset **out, bwe_dataset **weights, bwe_reader *features,
                                     bwe_reader *weight_stream, bool by_order, bwe_error *err)
{
    *out = *weights = NULL;
    BWE_SCOPED_READER *joined = NULL;
    BWE_TRY(bwe_weights_join(&joined, features, BWE_USES_Y, weight_stream, by_order, err));
    BWE_TRY(bwe_dataset_load(out, joined, true, err));
    const bwe_status status = separate_weights(*out, weights, err);
    (*out)->layout = bwe_layout_only_y(bwe_reader_layout(features));
    if (status != BWE_OK) {
        bwe_dataset_destroy(*out);
        bwe_dataset_destroy(*weights);
        *out = *weights = NULL;
    }
    return status;
}

typedef struct {
    const float *values;
    size_t count, block;
    uint32_t crc[CRC_BLOCKS];
} checksum_job;

static size_t block_bytes(const checksum_job *job, size_t index)
{
    return bwe_min(job->block, job->count - index * job->block) * sizeof(float);
}

static void checksum_block(void *context, size_t index, int worker)
{
    (void)worker;
    checksum_job *job = context;
    job->crc[index] = bwe_crc32(0, job->values + index * job->block, block_bytes(job, index));
}

uint32_t bwe_values_crc32(uint32_t crc, const float *values, size_t count, bwe_pool *pool)
{
    checksum_job job = {values, count, bwe_max(bwe_divide_up(count, CRC_BLOCKS), 1 << 18)};
    const size_t blocks = bwe_divide_up(count, job.block);
    bwe_parallel_for(pool, blocks, checksum_block, &job);
    for (size_t i = 0; i < blocks; i++)
        crc = bwe_crc32_combine(crc, job.crc[i], block_bytes(&job, i));
    return crc;
}

void bwe_dataset_destroy(bwe_dataset *dataset)
{
    if (!dataset)
        return;
    bwe_buffer_release(&((loaded_dataset *)dataset)->values);
    bwe_buffer_release(&((loaded_dataset *)dataset)->starts);
    free(dataset);
}
