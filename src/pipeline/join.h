/* Two streams read in lockstep as one, with their utterances paired by position. */
#ifndef BWEKIT_PIPELINE_JOIN_H
#define BWEKIT_PIPELINE_JOIN_H

#include "bwekit/stream.h"

typedef struct {
    unsigned take; /* the sides of the first stream: BWE_USES_X, BWE_USES_Y, both or neither */
    bool names_of_first; /* the first stream names the utterances and the reader, not the second */
    size_t length_tolerance; /* the longer utterance of a pair may lose this many trailing frames */
    /* The second stream's utterance boundaries mean nothing: its frames are divided into utterances
     * of the first stream's lengths and names. */
    bool resegment;
    bool by_order;     /* the names of a pair are not compared */
    uint64_t *trimmed; /* unless NULL, the frames lost to the tolerance are added to it */
} bwe_pairing;

/* Opens a reader whose x is what is taken of the first stream, and whose y is that of the second.
 * Both must outlive it. It is an error if a side that is to be taken is empty, or if the streams
 * differ in their hop, their number of utterances, or the lengths or names of those.
 * pipeline/names.h says which names agree. */
BWE_MUST_USE bwe_status bwe_join_open(bwe_reader **out, bwe_reader *first, bwe_reader *second,
                                      bwe_pairing pairing, bwe_error *err);

#endif
