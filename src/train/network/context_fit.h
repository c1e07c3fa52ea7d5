/* The start of a network: its context, and a linear map in its skip connection. */
#ifndef BWEKIT_TRAIN_NETWORK_CONTEXT_FIT_H
#define BWEKIT_TRAIN_NETWORK_CONTEXT_FIT_H

#include "model/context.h"
#include "model/network.h"
#include "train/linear.h"

/* Measures the columns of the frames t for which chosen[t] is true, and decides on the levels. The
 * context has no look-ahead. */
BWE_MUST_USE bwe_status bwe_context_fit(bwe_context *context, const bwe_dataset *data,
                                        const bool *chosen, bwe_levels levels, bwe_pool *pool,
                                        bwe_arena *arena, bwe_error *err);

/* In a network whose output layer is zero, makes the first outputs the target that the map
 * predicts. That is exact unless the context hides the mean level. */
void bwe_network_set_linear(const bwe_network *network, const bwe_context *context,
                            const bwe_linear_map *map, float *weights);

#endif
