/* A feed-forward network with SiLU units. Its output layer reads the inputs as well as the last
 * hidden layer (a skip connection), so a linear map needs no hidden units.
 *
 * All the activations of one frame lie in one row of floats, so that even a single frame fills the
 * vector lanes. With ".." for padding, a row is
 *
 *   ..1 hidden_1  ..1 hidden_2  ..1 inputs hidden_last  outputs
 *
 * Every layer thus reads one contiguous range of the row, which starts with a 1 for its bias. The
 * deltas of backpropagation and the derivatives of the activation are rows of the same form. */
#ifndef BWEKIT_MODEL_NETWORK_H
#define BWEKIT_MODEL_NETWORK_H

#include "base/memory.h"
#include "base/random.h"
#include "bwekit/model.h"

typedef struct {
    size_t from, fan_in;         /* the start and length of the range that it reads */
    size_t to, outputs, columns; /* the same for what it writes; columns is outputs, padded */
    size_t weights;              /* where its matrix [fan_in][columns] starts among all weights */
    size_t transposed; /* the same in the transposed weights, which backpropagation uses */
} bwe_layer;

/* The shape alone: weights are passed to each call, since a trainer has several sets. */
typedef struct {
    size_t inputs, first_input, outputs, first_output;
    size_t stride;                /* floats in a row */
    size_t size, transposed_size; /* floats in the weights, and in the transposed weights */
    size_t layers;                /* with the output layer */
    bwe_layer layer[BWE_MAX_LAYERS + 1];
} bwe_network;

/* Works out the shape. Fails with BWE_EINVAL if it is past the limits. */
BWE_MUST_USE bwe_status bwe_network_plan(bwe_network *network, size_t inputs,
                                         const bwe_network_design *design, size_t outputs,
                                         bwe_error *err);

/* The number of weights, without the padding. */
size_t bwe_network_weights(const bwe_network *network);

/* He's uniform initialization for the hidden layers, and zeros for the output layer. */
void bwe_network_randomize(const bwe_network *network, bwe_random *random, float *weights);

/* The arrays NAME_1, NAME_2, ..., each [fan_in][outputs]. Loading leaves room for `extras` floats
 * after the weights. */
BWE_MUST_USE bwe_status bwe_network_save(const bwe_network *network, const float *weights,
                                         const char *name, bwe_container *container,
                                         bwe_error *err);
BWE_MUST_USE bwe_status bwe_network_load(bwe_network *network, float **weights, size_t inputs,
                                         size_t outputs, size_t extras, const char *name,
                                         const bwe_container *container, bwe_arena *arena,
                                         bwe_error *err);

/* Allocates rows, and sets the ones for the biases. The caller checks the arena. */
float *bwe_network_rows(const bwe_network *network, size_t count, bwe_arena *arena);

/* Writes the weighted sums of one layer to the rows. */
void bwe_network_sum_layer(const bwe_network *network, size_t layer, const float *weights,
                           float *rows, size_t count);

/* The forward pass over rows whose inputs are set. Unless `derivatives` is NULL, it gets those of
 * the activation, which the backward pass needs. A row's result does not depend on the others. */
void bwe_network_forward(const bwe_network *network, const float *weights, float *rows,
                         float *derivatives, size_t count);

/* The backward pass. `deltas` holds the derivatives of the loss by the outputs, and gets those by
 * each hidden unit's weighted sum. */
void bwe_network_backward(const bwe_network *network, const float *transposed,
                          const float *derivatives, float *deltas, size_t count);

/* Some rows of one layer's weight matrix: the unit in which threads share the weight update. */
typedef struct {
    size_t layer, first, rows;
} bwe_row_block;

/* Writes gradient[block.rows][columns], summed over `count` frames. */
void bwe_network_gradient(const bwe_network *network, bwe_row_block block, const float *rows,
                          const float *deltas, size_t count, float *gradient);

/* Brings the block's part of the transposed weights up to date. */
void bwe_network_transpose(const bwe_network *network, bwe_row_block block, const float *weights,
                           float *transposed);

#endif
