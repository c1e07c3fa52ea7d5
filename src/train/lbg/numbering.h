/* Index assignment: numbering the codewords of a part so that a flipped bit does little harm. If
 * the channel turns index i into j with probability P(j | i), and each codeword is the centroid of
 * its cell, then the channel adds this to the quantizer's own error:
 *
 *   D = sum_i sum_j P(j | i) sum_k W_i[k] (c_i[k] - c_j[k])^2
 *
 * W_i is the sum of the weights of the training vectors in cell i. The parts are numbered one by
 * one, since their bits are flipped independently. */
#ifndef BWEKIT_TRAIN_LBG_NUMBERING_H
#define BWEKIT_TRAIN_LBG_NUMBERING_H

#include "train/lbg/lbg.h"

typedef struct {
    size_t size, dim;
    const float *codewords; /* [size][dim] */
    const double *weights;  /* [size][dim]: W */
    uint32_t *order;        /* [size]: the result, which is the codeword that each index takes */
} bwe_numbering;

/* Finds the order of each of parts[count]. It is never worse than the order that they came in, and
 * does not depend on the threads. Of `training`, only the pool and the seed matter. */
BWE_MUST_USE bwe_status bwe_find_numbering(const bwe_training *training, const bwe_numbering *parts,
                                           size_t count, double bit_error_rate, bwe_error *err);

/* A codeword that no training vector chose will still be sent now and then. So this gives every
 * cell of weights[size][dim], which sum this many vectors, one more vector of the mean weights. */
void bwe_add_mean_vector(double *weights, size_t size, size_t dim, double vectors);

/* to[size][width] = the rows of `from` in this order. */
void bwe_reorder_rows(float *to, const float *from, const uint32_t *order, size_t size,
                      size_t width);

/* Reorders the codewords of all parts, which must be writable, for these training vectors. */
BWE_MUST_USE bwe_status bwe_codebook_renumber(const bwe_training *training,
                                              const bwe_vectors *vectors,
                                              const bwe_codebook *codebook, double bit_error_rate,
                                              bwe_error *err);

#endif
