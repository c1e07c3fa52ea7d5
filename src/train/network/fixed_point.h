/* The passes of model/network.h over a minibatch, with their matrix products in the integers of
 * kernels/integers.h. Only the factors of a product are rounded: the weights, activations and
 * deltas themselves stay in float.
 *
 * The forward pass limits how well the network can fit. So its hidden layers use 16 bits, and its
 * output layer stays in float. The backward pass and the gradient use 8 bits. Their errors, of
 * about a tenth, are far under the noise that comes from drawing a minibatch. */
#ifndef BWEKIT_TRAIN_NETWORK_FIXED_POINT_H
#define BWEKIT_TRAIN_NETWORK_FIXED_POINT_H

#include "model/network.h"

typedef struct bwe_fixed_point bwe_fixed_point;

/* For the rows and deltas of BWE_LANES lanes. Threads divide those into `shares` ranges, and each
 * range has its own scratch. The calls below take the number of a share, and `count` of its lanes
 * from `first` on. Both are multiples of BWE_SMALL_GROUP_LANES. The caller checks the arena. */
bwe_fixed_point *bwe_fixed_point_make(const bwe_network *network, float *rows, float *deltas,
                                      size_t shares, bwe_arena *arena);

/* Rounds a block of the weights. An even number of its layer's rows must come after it. */
void bwe_fixed_point_set_weights(bwe_fixed_point *self, bwe_row_block block, const float *weights);

/* As bwe_network_forward and bwe_network_backward, for at most BWE_GROUP_LANES lanes. */
void bwe_fixed_point_forward(bwe_fixed_point *self, size_t share, const float *weights,
                             float *derivatives, size_t first, size_t count);
void bwe_fixed_point_backward(bwe_fixed_point *self, size_t share, const float *derivatives,
                              size_t first, size_t count);

/* Rounds a share's activations and deltas for the gradient. The scales depend on the whole
 * minibatch, so all lanes must have been through the backward pass. */
void bwe_fixed_point_round_lanes(bwe_fixed_point *self, size_t share, size_t first, size_t count);

/* After that, as bwe_network_gradient. */
void bwe_fixed_point_gradient(const bwe_fixed_point *self, bwe_row_block block, float *gradient);

#endif
