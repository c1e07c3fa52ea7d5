/* Loading a data set from several readers in turn: begin, append each, and finish. */
#ifndef BWEKIT_TRAIN_DATASET_H
#define BWEKIT_TRAIN_DATASET_H

#include "bwekit/training.h"
#include "io/gather.h"

typedef struct {
    bwe_dataset *data; /* its values are complete only when it is finished */
    bool keep_x;       /* as in bwe_dataset_load */
    bwe_gather gather;
    bwe_buffer buffer;
} bwe_dataset_loader;

BWE_MUST_USE bwe_status bwe_dataset_begin(bwe_dataset_loader *loader, bool keep_x, bwe_error *err);

/* Adds the whole stream, which may hold no frames. The data set takes its layout from the first
 * reader, and the caller must check that the others have the same widths. */
BWE_MUST_USE bwe_status bwe_dataset_append(bwe_dataset_loader *loader, bwe_reader *reader,
                                           bwe_error *err);

/* Reads the frames that have only been located, and releases the loader. Call it after a failure
 * too, with that status as so_far. An error in the located frames is then returned in its place,
 * since they come earlier in the stream. */
BWE_MUST_USE bwe_status bwe_dataset_finish(bwe_dataset **out, bwe_dataset_loader *loader,
                                           bwe_status so_far, bwe_pool *pool, bwe_error *err);

/* As bwe_crc32, for an array as large as a data set, on the threads of the pool. */
uint32_t bwe_values_crc32(uint32_t crc, const float *values, size_t count, bwe_pool *pool);

#endif
