#ifndef BWEKIT_TRAIN_DISTINCT_H
#define BWEKIT_TRAIN_DISTINCT_H

#include "bwekit/parallel.h"
#include "kernels/vectors.h"

/* Fails with BWE_EDATA unless the ranks together hold at least `size` distinct vectors. `things`
 * says what is being trained, such as "codewords", for the message. It stops reading as soon as it
 * has found enough. */
BWE_MUST_USE bwe_status bwe_require_distinct(const bwe_pool *pool, const bwe_vectors *vectors,
                                             size_t dim, size_t size, const char *things,
                                             bwe_error *err);

#endif
