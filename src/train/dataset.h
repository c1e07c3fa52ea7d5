/* Loading a data set from several readers in turn. */
#ifndef BWEKIT_TRAIN_DATASET_H
#define BWEKIT_TRAIN_DATASET_H

#include "bwekit/training.h"

/* Start with `data` pointing to a data set of all zeros, and keep_x as in bwe_dataset_load. */
typedef struct {
    bwe_dataset *data;
    bool keep_x;
    size_t value_capacity, start_capacity;
} bwe_dataset_loader;

/* Adds the whole stream, which may hold no frames. The data set takes its layout from the first
 * reader, and the caller must check that the others have the same widths. */
BWE_MUST_USE bwe_status bwe_dataset_append(bwe_dataset_loader *loader, bwe_reader *reader,
                                           bwe_error *err);

#endif
