/* Designing a quantizer from data. */
#ifndef BWEKIT_LBG_H
#define BWEKIT_LBG_H

#include "bwekit/training.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Trains a codebook of this shape for the y of the data, over all ranks. If the shape's parts have
 * codewords, it starts from those: then no iterations keeps them, and a tolerance of 0 runs plain
 * Lloyd iterations, without over-relaxation or moves. Weights need whole LSF vectors. Fails with
 * BWE_EDATA if a part has fewer distinct vectors than codewords. */
BWE_MUST_USE bwe_status bwe_lbg_train(bwe_container **out, const bwe_training *training,
                                      const bwe_dataset *data, const bwe_codebook *shape,
                                      bwe_weighting weighting, bwe_error *err);

/* The sensitivity weights for whole LSF vectors, and otherwise none. */
bwe_weighting bwe_default_weighting(const bwe_layout *layout);

/* Reads a start for training on data of this layout: a codebook, or features in any format, whose
 * vectors become the codewords of a full codebook with the default weights. */
BWE_MUST_USE bwe_status bwe_lbg_load_start(bwe_container **out, const char *path,
                                           const bwe_foreign *foreign, const bwe_layout *layout,
                                           bwe_error *err);

/* The training ratio: vectors per codeword of the largest part. */
double bwe_codebook_beta(const bwe_codebook *codebook, double vectors);

/* The ratio under which a codebook of this structure fits its training data too closely. */
double bwe_advised_beta(bwe_structure structure);

#ifdef __cplusplus
}
#endif

#endif
