#ifndef BWEKIT_TRAIN_NETWORK_CONTEXT_FIT_H
#define BWEKIT_TRAIN_NETWORK_CONTEXT_FIT_H

#include "bwekit/training.h"
#include "model/context.h"

/* Makes the context for this data, with no look-ahead: measures the columns, and settles which are
 * levels. The arena keeps the centre and the scale. Refuses frames that are not in time order. */
BWE_MUST_USE bwe_status bwe_context_fit(bwe_context *context, const bwe_dataset *data,
                                        bwe_levels levels, bwe_pool *pool, bwe_arena *arena,
                                        bwe_error *err);

#endif
