/* Readers of part of another reader, which must outlive them. */
#ifndef BWEKIT_PIPELINE_SELECT_H
#define BWEKIT_PIPELINE_SELECT_H

#include "bwekit/stream.h"

/* Columns first .. first + count - 1 of [x | y]. Each stays on its side. */
BWE_MUST_USE bwe_status bwe_select_columns(bwe_reader **out, bwe_reader *source, size_t first,
                                           size_t count, bwe_error *err);

/* The same frames with their LSFs in Hz, as foreign vectors. */
BWE_MUST_USE bwe_status bwe_select_in_hz(bwe_reader **out, bwe_reader *source, bwe_error *err);

/* These read all of the source at once, and hold only what they draw. Every set of `count` is
 * equally likely, and depends only on the seed and on how many there are. Too few is an error.
 * Frames form one utterance in no useful order; utterances keep their order. */
BWE_MUST_USE bwe_status bwe_sample_frames(bwe_reader **out, bwe_reader *source, uint64_t count,
                                          uint64_t seed, bwe_error *err);
BWE_MUST_USE bwe_status bwe_sample_utterances(bwe_reader **out, bwe_reader *source, uint64_t count,
                                              uint64_t seed, bwe_error *err);

#endif
