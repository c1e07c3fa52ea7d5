/* Training the stages of a multistage codebook. */
#ifndef BWEKIT_TRAIN_LBG_STAGES_H
#define BWEKIT_TRAIN_LBG_STAGES_H

#include "bwekit/training.h"
#include "vq/search.h"

/* Writes residuals[count][dim]: what the first `stages` leave when each takes its nearest codeword.
 */
BWE_MUST_USE bwe_status bwe_stages_subtract(bwe_pool *pool, const bwe_vectors *vectors,
                                            const bwe_codebook *codebook, size_t stages,
                                            float *residuals, bwe_error *err);

/* Refines all stages together under the codebook's own search. The parts point into `codewords`,
 * which the caller tracks in the checkpoint. */
BWE_MUST_USE bwe_status bwe_stages_refine(const bwe_training *training, const bwe_vectors *vectors,
                                          const bwe_codebook *codebook, float *codewords,
                                          bool started, bwe_error *err);

/* Writes indices[count][parts] as bwe_search_run does, on all threads. */
BWE_MUST_USE bwe_status bwe_codebook_encode(bwe_pool *pool, const bwe_codebook *codebook,
                                            const bwe_vectors *vectors, uint32_t *indices,
                                            bwe_error *err);

#endif
