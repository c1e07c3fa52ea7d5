/* Designing a quantizer from data. */
#ifndef BWEKIT_LBG_H
#define BWEKIT_LBG_H

#include "bwekit/dataset.h"
#include "bwekit/quantizer.h"
#include "bwekit/spectral.h"
#include "bwekit/training.h"

/* Trains a codebook of this shape for the y of the data, over all ranks. If the shape's parts have
 * words, it starts from those: then no iterations keeps them, and a tolerance of 0 runs plain Lloyd
 * iterations, without over-relaxation or moves. Weights need whole LSF vectors. Fails with
 * BWE_EDATA if a part has fewer distinct vectors than code words. */
BWE_MUST_USE bwe_status bwe_lbg_train(bwe_container **out, const bwe_training *training,
                                      const bwe_dataset *data, const bwe_codebook *shape,
                                      bwe_weighting weighting, bwe_error *err);

/* The sensitivity weights for whole LSF vectors, and otherwise none. */
bwe_weighting bwe_default_weighting(const bwe_layout *layout);

/* Reads a start for training on data of this layout: a codebook, or features in any format, whose
 * vectors become the words of a full codebook with the default weights. */
BWE_MUST_USE bwe_status bwe_lbg_load_start(bwe_container **out, const char *path,
                                           const bwe_foreign *foreign, const bwe_layout *layout,
                                           bwe_error *err);

/* Makes the container of any codebook. mean[dim] stands in for lost frames. */
BWE_MUST_USE bwe_status bwe_codebook_store(bwe_container **out, const bwe_codebook *book,
                                           const bwe_layout *layout, bwe_weighting weighting,
                                           const float *mean, const char *settings, bwe_error *err);

/* Encodes and decodes the y of the data, over all ranks. The score is the mean spectral distortion
 * in dB for LSFs, and otherwise the root of the mean squared error of a vector. */
BWE_MUST_USE bwe_status bwe_quantizer_score(const bwe_quantizer *quantizer, bwe_team *team,
                                            const bwe_dataset *data, double *score, bwe_error *err);

/* The training ratio: vectors per code word of the largest part. */
double bwe_codebook_beta(const bwe_codebook *book, double vectors);

/* The ratio under which a codebook of this structure fits its training data too closely. */
double bwe_advised_beta(bwe_structure structure);

#endif
