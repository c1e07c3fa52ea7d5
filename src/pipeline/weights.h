/* The weights of a quantizer's error, from a stream that runs beside the features. */
#ifndef BWEKIT_PIPELINE_WEIGHTS_H
#define BWEKIT_PIPELINE_WEIGHTS_H

#include "bwekit/stream.h"

/* Opens a reader whose x is the sides `take` of the features, which include y, and whose y is a
 * positive weight for each column of their y. bwekit/coding.h says what the stream of weights may
 * hold. Both readers must outlive this one. */
BWE_MUST_USE bwe_status bwe_weights_join(bwe_reader **out, bwe_reader *features, unsigned take,
                                         bwe_reader *weights, bool by_order, bwe_error *err);

#endif
