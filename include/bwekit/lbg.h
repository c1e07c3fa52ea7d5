/* Training a codebook for y by the LBG (generalized Lloyd) algorithm. It minimizes
 *
 *   E = sum_t sum_j w_t[j] (y_t[j] - c_t[j])^2
 *
 * over the training frames t, where c_t is y_t as the codebook decodes it, and w_t are the weights
 * of y_t. A multistage codebook is trained one stage after the other, and then all its stages are
 * refined jointly on the same E. bwekit/quantizer.h encodes and decodes with the result. */
#ifndef BWEKIT_LBG_H
#define BWEKIT_LBG_H

#include "bwekit/training.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Trains a codebook of this shape on the y of the data, over all ranks.
 *
 * If the parts of the shape have codewords, training starts from those. In that case 0 iterations
 * keeps them as they are, and a tolerance of 0 runs plain Lloyd iterations, which neither
 * over-relax nor relocate codewords that have vectors.
 *
 * Any weighting but none needs whole LSF vectors. Fails with BWE_EDATA if a part has fewer distinct
 * vectors than codewords. */
BWE_MUST_USE bwe_status bwe_lbg_train(bwe_container **out, const bwe_training *training,
                                      const bwe_dataset *data, const bwe_codebook *shape,
                                      bwe_weighting weighting, bwe_error *err);

typedef struct {
    bwe_codebook shape;
    bwe_weighting weighting; /* that the codebook records for its search */
    /* Unless it is NULL, training uses these positive weights[frames][dim] instead. An encoder
     * should then be given weights of the same kind. */
    const float *weights;
    /* Unless it is 0, the codewords of each part are numbered so that the error is low if each bit
     * of an index is flipped with this probability, up to 0.5. Their values stay the same. */
    double bit_error_rate;
    /* Unless it is 0, the codebook has a variable rate, and a frame of the training data takes this
     * many bits on average. That rules out a bit error rate, and a stage that is split. */
    double mean_bits;
} bwe_lbg_design;

/* As bwe_lbg_train, with these further choices. */
BWE_MUST_USE bwe_status bwe_lbg_train_design(bwe_container **out, const bwe_training *training,
                                             const bwe_dataset *data, const bwe_lbg_design *design,
                                             bwe_error *err);

/* A copy of a closed-loop coder, with its codewords numbered for this bit error rate. Without
 * errors it decodes the same y. Of `training`, only the pool and the seed matter. */
BWE_MUST_USE bwe_status bwe_pvq_renumber(bwe_container **out, const bwe_container *coder,
                                         const bwe_dataset *data, double bit_error_rate,
                                         const bwe_training *training, bwe_error *err);

/* Reads the y of the features, and a stream of their weights as bwekit/coding.h describes it. The
 * values of *weights are [frames][dim]. */
BWE_MUST_USE bwe_status bwe_dataset_load_weighted(bwe_dataset **out, bwe_dataset **weights,
                                                  bwe_reader *features, bwe_reader *weight_stream,
                                                  bool by_order, bwe_error *err);

/* The usual stopping rule, and the usual number of paths in a multistage search. */
#define BWE_LBG_TOLERANCE 3e-4
enum { BWE_LBG_ITERATIONS = 30, BWE_DEFAULT_SURVIVORS = 32 };

/* 1 unless the codebook has stages. Then BWE_DEFAULT_SURVIVORS, or as many as the limits allow. */
size_t bwe_default_survivors(const bwe_codebook *codebook);

/* BWE_LBG_ITERATIONS, or fewer for a full codebook with so few vectors that more would only
 * overfit. */
int bwe_default_iterations(const bwe_codebook *codebook, double vectors);

/* BWE_WEIGHTS_SD for whole LSF vectors, and otherwise BWE_WEIGHTS_NONE. */
bwe_weighting bwe_default_weighting(const bwe_layout *layout);

/* Reads a codebook to start from, and checks that it suits data of this layout. The file may also
 * hold features in any format. Their vectors then become the codewords of a full codebook, with the
 * default weighting. */
BWE_MUST_USE bwe_status bwe_lbg_load_start(bwe_container **out, const char *path,
                                           const bwe_foreign *foreign, const bwe_layout *layout,
                                           bwe_error *err);

typedef enum { BWE_ORDER_UNKNOWN, BWE_SIDE_BY_SIDE, BWE_INTERLEAVED } bwe_split_order;

/* The same from paths[count], which hold the parts in order, as codebooks or as vectors. A stage
 * ends when its parts are as wide as y. `order` says where the parts of a split lie. If it is
 * unknown and their widths allow both, that is an error. */
BWE_MUST_USE bwe_status bwe_lbg_load_parts(bwe_container **out, const char *const *paths,
                                           size_t count, bwe_split_order order,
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
