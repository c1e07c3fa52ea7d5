/* Training a codebook by the LBG (generalized Lloyd) algorithm. It minimizes
 *
 *   E = sum_t sum_j w_t[j] (y_t[j] - c_t[j])^2
 *
 * over the training vectors y_t with their weights w_t, where c_t is y_t as the codebook decodes
 * it. Two steps alternate. The search chooses the indices of each vector, and then each codeword
 * moves to the weighted centroid of the vectors in its cell:
 *
 *   c[j] = sum_t w_t[j] y_t[j] / sum_t w_t[j]
 *
 * The parts of a split codebook are independent. In a multistage codebook, c_t is a sum over the
 * stages, and the centroid of one stage is that of y_t less the codewords of the other stages.
 *
 *   lbg.c          takes the parts in turn
 *   part.c         projects wide vectors, and starts their codewords from fewer columns
 *   lloyd.c        grows one part, and iterates
 *   multistage.c   refines all stages jointly
 *   assign.c       finds the cell of each vector, with the help of groups.c and screen_images.c
 *   encode.c       finds the indices of each vector in a whole codebook
 *   cell_sums.c    sums the vectors of each cell
 *   centroids.c    moves the codewords to the centroids of their cells
 *   split_merge.c  adds codewords, and relocates those that are of little use
 *   rate.c         fits the code lengths of a variable rate
 *   numbering.c    chooses the indices of the finished codewords, for a channel with bit errors
 *
 * Every call works over all ranks, each of which holds a part of the vectors. Either all ranks have
 * weights or none has, even those without vectors. */
#ifndef BWEKIT_TRAIN_LBG_LBG_H
#define BWEKIT_TRAIN_LBG_LBG_H

#include "bwekit/training.h"
#include "vq/search.h"

enum {
    BWE_LBG_FROM_START = 1, /* on entry, the codewords hold a codebook to go on from */
    BWE_LBG_LOW_MEMORY = 2, /* make no copy of a large set of vectors, though that is slower */
};

/* Trains a codebook of any structure. The caller gives a valid shape in *codebook. The codewords go
 * to `codewords`, one part after the other, and the parts are made to point there. `flags` is a sum
 * of the above. Fails with BWE_EDATA if a part has fewer distinct vectors than codewords. */
BWE_MUST_USE bwe_status bwe_codebook_train(const bwe_training *training, const bwe_vectors *vectors,
                                           bwe_codebook *codebook, float *codewords, unsigned flags,
                                           bwe_error *err);

/* As bwe_codebook_train, and then for this mean rate unless it is 0. The lengths lie in the arena.
 */
BWE_MUST_USE bwe_status bwe_codebook_train_for_rate(const bwe_training *training,
                                                    const bwe_vectors *vectors,
                                                    bwe_codebook *codebook, float *codewords,
                                                    unsigned flags, double mean_bits,
                                                    bwe_arena *arena, bwe_error *err);

/* Writes indices[count][parts] as bwe_search_run does, on all threads. */
BWE_MUST_USE bwe_status bwe_codebook_encode(bwe_pool *pool, const bwe_codebook *codebook,
                                            const bwe_vectors *vectors, uint32_t *indices,
                                            bwe_error *err);

#endif
