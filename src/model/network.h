/* A feed-forward network with SiLU units. Its output layer reads the inputs as well as the last
 * hidden layer, so what is linear needs no units.
 *
 * A frame is one row of floats with all its activations, so a single frame fills vectors too:
 *
 *   ..1 hidden_1  ..1 hidden_2  ..1 inputs hidden_last  outputs
 *
 * Every layer thus reads one run of the row, which starts with a 1 for its bias. */
#ifndef BWEKIT_MODEL_NETWORK_H
#define BWEKIT_MODEL_NETWORK_H

#include "base/memory.h"
#include "base/random.h"
#include "bwekit/mlp.h"

typedef struct {
    size_t from, depth;          /* the run that it reads */
    size_t to, outputs, columns; /* the run that it writes; columns is outputs padded */
    size_t weights;              /* where its matrix [depth][columns] starts among all weights */
    size_t mirror;               /* the same, in the transposed copy for going backward */
} bwe_layer;

/* The shape alone: weights are passed to each call, since a trainer has several sets. */
typedef struct {
    size_t inputs, first_input, outputs, first_output;
    size_t stride; /* floats in a row */
    size_t size, mirror_size;
    size_t layers; /* with the output layer */
    bwe_layer layer[BWE_MAX_LAYERS + 1];
} bwe_network;

/* Fails with BWE_EINVAL past the limits. */
BWE_MUST_USE bwe_status bwe_network_plan(bwe_network *network, size_t inputs,
                                         const bwe_network_design *design, size_t outputs,
                                         bwe_error *err);

/* Without the padding. */
size_t bwe_network_weights(const bwe_network *network);

/* Random hidden layers under an output of zero. */
void bwe_network_randomize(const bwe_network *network, bwe_random *random, float *weights);

/* The arrays layer_1, layer_2, ..., each [depth][outputs]. Loading leaves room for `extras` floats
 * after the weights. */
BWE_MUST_USE bwe_status bwe_network_save(const bwe_network *network, const float *weights,
                                         bwe_container *container, bwe_error *err);
BWE_MUST_USE bwe_status bwe_network_load(bwe_network *network, float **weights, size_t inputs,
                                         size_t outputs, size_t extras,
                                         const bwe_container *container, bwe_arena *arena,
                                         bwe_error *err);

/* Rows with their ones in place, or NULL as from the arena. */
float *bwe_network_rows(const bwe_network *network, size_t count, bwe_arena *arena);

/* Completes rows whose inputs are set. Going backward needs the slopes, which are rows too;
 * otherwise they may be NULL. A row's result does not depend on the others. */
void bwe_network_forward(const bwe_network *network, const float *weights, float *rows,
                         float *slopes, size_t count);

/* Given rows that hold the derivatives of the loss by the outputs, fills in those by each hidden
 * unit's sum. */
void bwe_network_backward(const bwe_network *network, const float *mirror, const float *slopes,
                          float *deltas, size_t count);

/* Some rows of one layer's matrix. */
typedef struct {
    size_t layer, first, rows;
} bwe_slab;

/* gradient[slab.rows][columns], summed over the frames. */
void bwe_network_gradient(const bwe_network *network, bwe_slab slab, const float *rows,
                          const float *deltas, size_t count, float *gradient);

/* Brings the slab's part of the transposed copy up to date. */
void bwe_network_mirror(const bwe_network *network, bwe_slab slab, const float *weights,
                        float *mirror);

#endif
