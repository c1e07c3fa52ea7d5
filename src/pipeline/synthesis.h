/* Narrowband recordings to wideband ones, through the receiver of bwekit/live.h. Programs that use
 * this link with the audio libraries. */
#ifndef BWEKIT_PIPELINE_SYNTHESIS_H
#define BWEKIT_PIPELINE_SYNTHESIS_H

#include "bwekit/audio.h"
#include "bwekit/bitstream.h"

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

/* The frames of side information for one recording. */
typedef struct {
    const char *name; /* of the file that they come from */
    /* If is_stored, they are rows[count][width]. Otherwise they are the rest of the reader's
     * current utterance, and are read as they are needed. */
    bool is_stored;
    const float *rows;
    size_t count;
} bwe_side_frames;

/* Writes audio at the rate of the envelope's analysis, aligned with the input and as long, in
 * constant memory. The output's name chooses the format. The caller commits the output. */
BWE_MUST_USE bwe_status bwe_widen(bwe_audio *audio, const bwe_synthesis_settings *settings,
                                  bwe_side_frames side, bwe_output *output, double *seconds,
                                  bwe_error *err);

/* The same where the reader, if there is one, holds just the one utterance. */
BWE_MUST_USE bwe_status bwe_synthesize(bwe_audio *audio, const bwe_synthesis_settings *settings,
                                       bwe_output *output, double *seconds, bwe_error *err);

#endif
