/* Loading a whole stream into memory, for training. */
#include "train/dataset.h"

#include "bwekit/lbg.h"
#include "io/source.h"
#include "pipeline/weights.h"

#include <stdlib.h>
#include <string.h>

enum { READ_VALUES = 1 << 15 };

/* Frames are read straight into the data set. If x is to be dropped, each y then moves down over
 * it. */
static bwe_status read_utterance(bwe_dataset *data, size_t *capacity, bwe_reader *reader,
                                 bwe_error *err)
{
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    const size_t kept = bwe_layout_width(&data->layout), max = READ_VALUES / width;
    for (size_t got = max; got == max; data->frames += got) {
        BWE_TRY(bwe_reserve(&data->values, capacity, data->frames * kept + max * width,
                            sizeof(float), err));
        float *frames = data->values + data->frames * kept;
        BWE_TRY(bwe_reader_read(reader, frames, max, &got, err));
        for (size_t t = 0; kept < width && t < got; t++)
            memmove(frames + t * kept, frames + (t + 1) * width - kept, kept * sizeof *frames);
    }
    return BWE_OK;
}

bwe_status bwe_dataset_append(bwe_dataset_loader *loader, bwe_reader *reader, bwe_error *err)
{
    bwe_dataset *data = loader->data;
    const bwe_layout *layout = bwe_reader_layout(reader);
    if (!data->starts)
        data->layout = loader->keep_x ? *layout : bwe_layout_only_y(layout);
    if (bwe_layout_width(&data->layout) == 0)
        return bwe_fail(err, BWE_EDATA, "%s (%s) has no y", bwe_reader_name(reader),
                        bwe_layout_describe(layout).text);
    for (;; data->utterances++) {
        BWE_TRY(bwe_reserve(&data->starts, &loader->start_capacity, data->utterances + 1,
                            sizeof(size_t), err));
        data->starts[data->utterances] = data->frames;
        const char *name;
        BWE_TRY(bwe_reader_next(reader, &name, err));
        if (!name)
            return BWE_OK;
        BWE_TRY(read_utterance(data, &loader->value_capacity, reader, err));
    }
}

bwe_status bwe_dataset_load(bwe_dataset **out, bwe_reader *reader, bool keep_x, bwe_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return bwe_fail_memory(err);
    bwe_status status = bwe_dataset_append(&(bwe_dataset_loader){*out, keep_x}, reader, err);
    if (status == BWE_OK && (*out)->frames == 0)
        status = bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    if (status != BWE_OK) {
        bwe_dataset_destroy(*out);
        *out = NULL;
    }
    return status;
}

/* Moves the weights out of frames [y | weights]. */
static bwe_status separate_weights(bwe_dataset *data, bwe_dataset **out, bwe_error *err)
{
    const size_t dim = data->layout.y.dim, bytes = dim * sizeof(float);
    bwe_dataset *weights = *out = calloc(1, sizeof **out);
    if (!weights || !(weights->values = malloc(data->frames * bytes)))
        return bwe_fail_memory(err);
    weights->layout = bwe_layout_foreign(0, dim);
    weights->frames = data->frames;
    for (size_t t = 0; t < data->frames; t++) {
        memcpy(weights->values + t * dim, data->values + (2 * t + 1) * dim, bytes);
        memmove(data->values + t * dim, data->values + 2 * t * dim, bytes);
    }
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

void bwe_dataset_destroy(bwe_dataset *dataset)
{
    if (!dataset)
        return;
    free(dataset->values);
    free(dataset->starts);
    free(dataset);
}
