/* Readers that give part of another reader: some of its columns, or a random sample. The source
 * must outlive them. */
#ifndef BWEKIT_PIPELINE_SELECT_H
#define BWEKIT_PIPELINE_SELECT_H

#include "bwekit/stream.h"

/* Columns first .. first + count - 1 of [x | y]. Each stays on its side. */
BWE_MUST_USE bwe_status bwe_select_columns(bwe_reader **out, bwe_reader *source, size_t first,
                                           size_t count, bwe_error *err);

/* The same frames with their LSFs in Hz, as foreign vectors. */
BWE_MUST_USE bwe_status bwe_select_in_hz(bwe_reader **out, bwe_reader *source, bwe_error *err);

typedef enum {
    BWE_SAMPLE_UTTERANCES, /* they keep their order */
    BWE_SAMPLE_FRAMES,     /* they form one utterance, in no meaningful order */
} bwe_sample_unit;

/* Draws `count` utterances or frames without replacement, and fails if the source has fewer. It
 * reads the whole source at once, and keeps only what it draws. Every subset is equally likely, and
 * the choice depends only on the seed and on how many there are to choose from. */
BWE_MUST_USE bwe_status bwe_sample_open(bwe_reader **out, bwe_reader *source, bwe_sample_unit unit,
                                        uint64_t count, uint64_t seed, bwe_error *err);

#endif
