/* What the steps of bwe_codebook_train share. */
#ifndef BWEKIT_TRAIN_LBG_JOB_H
#define BWEKIT_TRAIN_LBG_JOB_H

#include "train/checkpoint.h"
#include "train/lbg/lbg.h"

/* The over-relaxation factor: a codeword moves this many times the way to its centroid. */
#define BWE_OVERRELAXATION 1.8

typedef struct {
    const bwe_training *training;
    const bwe_vectors *vectors;
    const bwe_codebook *codebook; /* its codewords are writable, and are part of the checkpoint */
    bool from_start, low_memory;
    /* From a given start and without a tolerance, the caller gets plain Lloyd iterations, with no
     * over-relaxation and no relocation of codewords that have vectors. */
    bool plain;
    /* bwe_part_train sets the rest for wide vectors. */
    const bwe_projection *projection;
    bwe_images images;     /* of all the vectors, if the projection has axes */
    const uint32_t *hints; /* NULL, or for each vector a codeword of the start that is near it */
    bool from_components;  /* the start was trained on the principal components */
    const char *stage;     /* NULL, or what the progress calls this work */
} bwe_lbg_job;

/* bwe_training_advance for a pass over the vectors. `values` is the number of floats that an
 * exhaustive search would compare each vector with, and pruning is taken to leave a fifth. */
static inline void bwe_lbg_advance(const bwe_training *training, const bwe_vectors *vectors,
                                   size_t values, int worker, const bwe_progress *progress)
{
    bwe_training_advance(training, (double)vectors->count * (double)values / 5, worker, progress);
}

/* As bwe_codebook_encode, and reports this progress while a long pass runs. */
BWE_MUST_USE bwe_status bwe_codebook_encode_reporting(const bwe_training *training,
                                                      bwe_progress progress,
                                                      const bwe_codebook *codebook,
                                                      const bwe_vectors *vectors, uint32_t *indices,
                                                      bwe_error *err);

/* Trains one part on job->vectors, which are already the columns or the residuals that it
 * quantizes. `name` says what they are, for messages. */
BWE_MUST_USE bwe_status bwe_part_train(const bwe_lbg_job *job, const bwe_part *part,
                                       const char *name, bwe_error *err);

/* The same, once the job has any projection. */
BWE_MUST_USE bwe_status bwe_lloyd_train(const bwe_lbg_job *job, const bwe_part *part,
                                        const char *name, bwe_error *err);

/* Writes residuals[count][dim]: what the stage that begins at part `first` leaves of the vectors,
 * when each takes its nearest codewords. The vectors may be the residuals themselves. */
BWE_MUST_USE bwe_status bwe_stage_residuals(const bwe_lbg_job *job, size_t first, float *residuals,
                                            bwe_error *err);

/* Refines all stages jointly, under the codebook's own M-best search. */
BWE_MUST_USE bwe_status bwe_multistage_refine(const bwe_lbg_job *job, bwe_error *err);

/* One iteration on a codebook of any structure. It codes the vectors, and gives their mean error
 * and how often each codeword was chosen, part after part. Then it moves the codewords, as
 * bwe_cells_move_codewords does, unless the relaxation is 0. */
BWE_MUST_USE bwe_status bwe_joint_iteration(const bwe_lbg_job *job, double relaxation,
                                            double *counts, double *error, bwe_error *err);

#endif
