/* Training codebooks. Every call works over the ranks of a cluster job, each with its share of the
 * vectors, keeps its state in training->checkpoint, and gives the same bytes for any threads. */
#ifndef BWEKIT_TRAIN_LBG_LBG_H
#define BWEKIT_TRAIN_LBG_LBG_H

#include "bwekit/training.h"
#include "vq/search.h"

/* Plain LBG: codewords[size][dim] from vectors[count], `stride` floats apart. cells[count] gets
 * each vector's nearest codeword, and may be NULL. training->iterations and tolerance apply at the
 * final size. Fails with BWE_EDATA if there are fewer distinct vectors than codewords. */
BWE_MUST_USE bwe_status bwe_lbg_cluster(const bwe_training *training, const float *vectors,
                                        size_t stride, size_t count, size_t dim, size_t size,
                                        float *codewords, uint32_t *cells, bwe_error *err);

/* Trains a codebook of any structure under the vectors' weights. The caller fills in *codebook,
 * except for the parts' codewords: these go to `codewords`, one part after the other, and the parts
 * are made to point there. With `started`, `codewords` holds the codebook to go on from. */
BWE_MUST_USE bwe_status bwe_codebook_train(const bwe_training *training, const bwe_vectors *vectors,
                                           bwe_codebook *codebook, float *codewords, bool started,
                                           bwe_error *err);

#endif
