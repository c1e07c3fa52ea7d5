/* Two streams read in lockstep as one, with their utterances paired by position. */
#ifndef BWEKIT_PIPELINE_JOIN_H
#define BWEKIT_PIPELINE_JOIN_H

#include "bwekit/stream.h"

typedef struct {
    unsigned take;       /* of the first stream: BWE_USES_X, BWE_USES_Y, both or neither */
    bool names_of_first; /* of utterances, and for bwe_reader_name; otherwise the second's */
    size_t slack;        /* the longer utterance of a pair may lose this many trailing frames */
    bool recut;          /* the second is a mere run of frames: cut and name it like the first */
} bwe_pairing;

/* A reader of [what is taken of first | y of second]. Both must outlive it. A side that is to be
 * taken but is empty, and hops, utterance counts or lengths that differ, are errors. */
BWE_MUST_USE bwe_status bwe_join_open(bwe_reader **out, bwe_reader *first, bwe_reader *second,
                                      bwe_pairing pairing, bwe_error *err);

#endif
