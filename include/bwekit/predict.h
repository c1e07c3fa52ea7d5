/* Prediction over a whole stream, on all threads and in bounded memory. */
#ifndef BWEKIT_PREDICT_H
#define BWEKIT_PREDICT_H

#include "bwekit/model.h"
#include "bwekit/stream.h"
#include "bwekit/team.h"

typedef enum { BWE_ESTIMATE, BWE_RESIDUAL /* y less the estimate */ } bwe_prediction;

/* Checks that the stream fits the model, and gives the layout of the result: y alone. */
BWE_MUST_USE bwe_status bwe_prediction_layout(const bwe_model *model, const bwe_reader *reader,
                                              bwe_prediction what, bwe_layout *layout,
                                              bwe_error *err);

/* The writer must have been opened with that layout. The caller finishes it. */
BWE_MUST_USE bwe_status bwe_predict_stream(const bwe_model *model, bwe_reader *reader,
                                           bwe_prediction what, bwe_writer *writer, bwe_team *team,
                                           uint64_t *frames, bwe_error *err);

#endif
