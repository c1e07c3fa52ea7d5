/* Features held in memory, for training. */
#ifndef BWEKIT_DATASET_H
#define BWEKIT_DATASET_H

#include "bwekit/stream.h"

/* A caller may also fill one in over its own arrays. In a cluster job, each rank has its share. */
typedef struct {
    bwe_layout layout;
    size_t frames, utterances;
    float *values;  /* [frames][width] */
    size_t *starts; /* [utterances + 1]: the first frame of each utterance, then `frames` */
} bwe_dataset;

/* Reads the whole stream. Without keep_x, the dataset has an empty x. No frames is an error. */
BWE_MUST_USE bwe_status bwe_dataset_load(bwe_dataset **out, bwe_reader *reader, bool keep_x,
                                         bwe_error *err);
void bwe_dataset_destroy(bwe_dataset *dataset);

#endif
