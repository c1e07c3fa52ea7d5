/* Readers that give part of another reader: some of its columns or frames, or a random sample. The
 * source must outlive them. */
#ifndef BWEKIT_PIPELINE_SELECT_H
#define BWEKIT_PIPELINE_SELECT_H

#include "bwekit/stream.h"

/* These columns of [x | y], in this order. Each stays on its side, so those of x must come first. A
 * layout can describe only a run of neighbouring columns, and any other choice becomes foreign. */
BWE_MUST_USE bwe_status bwe_select_columns(bwe_reader **out, bwe_reader *source,
                                           const size_t *columns, size_t count, bwe_error *err);

/* The same frames with their LSFs in this unit, as foreign vectors. */
BWE_MUST_USE bwe_status bwe_select_in_unit(bwe_reader **out, bwe_reader *source, bwe_lsf_unit unit,
                                           bwe_error *err);

/* The frames whose values are all finite and at most BWE_MAX_VALUE in size. The others, which come
 * from a source with bwe_foreign.pass_invalid, are added to *dropped. It is an error if they are
 * all there is. */
BWE_MUST_USE bwe_status bwe_select_valid(bwe_reader **out, bwe_reader *source, uint64_t *dropped,
                                         bwe_error *err);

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
