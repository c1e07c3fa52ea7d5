/* Training one part: growth by splitting, then Lloyd's iterations. */
#ifndef BWEKIT_TRAIN_LBG_LLOYD_H
#define BWEKIT_TRAIN_LBG_LLOYD_H

#include "bwekit/training.h"
#include "kernels/vectors.h"
#include <stdbool.h>

typedef struct {
    bwe_vectors vectors;
    size_t dim, size;
    float *codewords; /* [size][dim], which the caller tracks in the checkpoint */
    bool started;     /* codewords hold a start */
    bool frugal;      /* take no copy of a large set of vectors, though that is slower */
    const char *name; /* what the vectors are, for messages */
} bwe_lloyd;

BWE_MUST_USE bwe_status bwe_lloyd_train(const bwe_training *training, const bwe_lloyd *part,
                                        bwe_error *err);

/* How far codewords move toward their centroids, except in the last iteration. */
#define BWE_OVERRELAXATION 1.8

/* From a given start and without a tolerance, the user has asked for the textbook's iterations. */
static inline bool bwe_lloyd_is_plain(const bwe_training *training, bool started)
{
    return started && training->tolerance == 0;
}

#endif
