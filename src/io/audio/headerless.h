/* Input that has none of the headers that we know. Any bytes can be read as samples, so all that is
 * recognizably something else is refused here, rather than turned into noise. */
#ifndef BWEKIT_IO_AUDIO_HEADERLESS_H
#define BWEKIT_IO_AUDIO_HEADERLESS_H

#include "bwekit/audio.h"
#include "io/audio/seekable.h"

#include <sndfile.h>

/* Sets the rate and the coding of the samples, from the input's name and the options. `origin` is
 * where any ID3v2 tags end. */
BWE_MUST_USE bwe_status bwe_headerless_describe(bwe_seekable *source, uint64_t origin,
                                                const bwe_audio_options *options, SF_INFO *info,
                                                bwe_error *err);

/* G.711 has no mark, and is told from 16-bit PCM by its values. This collects them as they are
 * read, so that a live pipe need not wait for the answer. Start it at all zeros. */
typedef struct {
    size_t samples, small_samples;
    short last;
    bool is_pcm;
    /* A value counts only the first time, or a tone would repeat one chance agreement. */
    unsigned char seen[(UINT16_MAX + 1) / 8];
    /* Values are judged in groups. For each way to read them, this sums the steps between samples.
     */
    struct {
        int values, pcm, mu_law, a_law;
    } group;
} bwe_g711_test;

/* Takes the next samples of the input `name`. Fails if they are evidently G.711. */
BWE_MUST_USE bwe_status bwe_g711_test_add(bwe_g711_test *test, const short *samples, size_t count,
                                          const char *name, bwe_error *err);

#endif
