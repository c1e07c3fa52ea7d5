/* Narrowband recordings to wideband ones, through the receiver of bwekit/live.h. Programs that use
 * this link with the audio libraries. */
#ifndef BWEKIT_PIPELINE_SYNTHESIS_H
#define BWEKIT_PIPELINE_SYNTHESIS_H

#include "bwekit/audio.h"
#include "bwekit/bitstream.h"
#include "bwekit/live.h"
#include "io/staging.h"

/* Where the envelope of the upper band comes from, and what is done to it:
 *
 *   model alone                   it is predicted from the audio
 *   reader alone                  it is the y of that stream
 *   codebook, reader and code     it is decoded from those indices; an open loop has a model too */
typedef struct {
    const bwe_container *codebook, *model;
    bwe_reader *reader;
    const bwe_code *code; /* from the header of the bitstream */
    double caution, gain_db;
} bwe_synthesis_settings;

typedef struct {
    size_t files, skipped;
    size_t replaced; /* files whose rate had room for an upper band of their own */
    double seconds;
} bwe_synthesis_totals;

/* Widens one recording. The reader, if there is one, holds just its utterance. The audio is written
 * at the rate of the envelope's analysis, aligned with the input and as long, in constant memory.
 * The output's name chooses the format. The caller commits the output. */
BWE_MUST_USE bwe_status bwe_synthesize(bwe_audio *audio, const bwe_synthesis_settings *settings,
                                       bwe_output *output, bwe_synthesis_totals *totals,
                                       bwe_error *err);

/* The callbacks may be NULL, and are called by one thread at a time. */
typedef struct {
    bwe_staging *directory; /* the caller opens and commits it */
    bool by_order; /* do not compare the names of recordings and of the reader's utterances */
    bwe_pool *pool;
    /* If this is set, a bad file is left out and its error comes here. Otherwise the job fails. */
    void (*skip)(void *user, const bwe_error *error);
    void (*report)(void *user, const bwe_recording *done, const bwe_synthesis_totals *totals);
    void *user;
} bwe_corpus_synthesis;

/* Widens each recording into a file of its own. The reader holds an utterance for each, in order.
 */
BWE_MUST_USE bwe_status bwe_synthesize_corpus(const bwe_corpus *corpus,
                                              const bwe_synthesis_settings *settings,
                                              const bwe_corpus_synthesis *how,
                                              bwe_synthesis_totals *totals, bwe_error *err);

/* The rest is what those two share. */

/* Checks that the settings can make an upper band, and that a bitstream belongs to the coder. */
BWE_MUST_USE bwe_status bwe_check_synthesis(const bwe_synthesis_settings *settings, bwe_error *err);

/* The frames of side information for one recording. */
typedef struct {
    const char *name; /* of the file that they come from */
    /* If is_stored, they are rows[count][width]. Otherwise they are the rest of the reader's
     * current utterance, and are read as they are needed. */
    bool is_stored;
    const float *rows;
    size_t count;
} bwe_side_frames;

BWE_MUST_USE bwe_status bwe_widen(bwe_audio *audio, const bwe_synthesis_settings *settings,
                                  bwe_side_frames side, bwe_output *output,
                                  bwe_synthesis_totals *totals, bwe_error *err);

#endif
