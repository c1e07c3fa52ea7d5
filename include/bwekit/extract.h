/* A corpus of audio to a feature stream. Programs that use this link with libsndfile and libsoxr.
 */
#ifndef BWEKIT_EXTRACT_H
#define BWEKIT_EXTRACT_H

#include "bwekit/analysis.h"
#include "bwekit/corpus.h"
#include "bwekit/stream.h"
#include "bwekit/team.h"

typedef struct {
    size_t utterances, too_short; /* those shorter than a frame count in both */
    size_t resampled, skipped;
    uint64_t frames;
} bwe_extract_totals;

/* The callbacks may be NULL. They are called in the corpus's order, by one thread at a time. */
typedef struct {
    bwe_team *team;
    /* If given, a bad file is left out, and its error comes here. */
    void (*skip)(const char *message);
    /* After each recording. */
    void (*report)(const bwe_corpus *corpus, const bwe_extract_totals *totals);
} bwe_extraction;

/* Writes an utterance for each recording, in order, but no end mark. The bytes do not depend on
 * the team, and the memory used does not depend on the recordings' lengths. */
BWE_MUST_USE bwe_status bwe_extract(const bwe_corpus *corpus, const bwe_analyser *analyser,
                                    const bwe_extraction *how, bwe_writer *writer,
                                    bwe_extract_totals *totals, bwe_error *err);

#endif
