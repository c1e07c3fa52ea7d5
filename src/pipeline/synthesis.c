/* Connects the synthesizer to audio, to a model or a stream of envelopes, and to an audio file. */
#include "pipeline/synthesis.h"

#include "base/memory.h"
#include "dsp/synthesizer.h"
#include "io/audio/resampler.h"
#include "io/audio/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    BANDS = BWE_UPPER_MFCCS,
    DEFAULT_MS = 20,
    SLACK_FRAMES = 2, /* codecs pad the end of a file, and skipping their delay shortens it */
    READ_STEP = 256,
    BLOCK = 10240,
};

typedef struct {
    bwe_audio *audio;
    bwe_reader *reader;
    bwe_audio_writer *writer;
    bwe_analyser *analyser;
    bwe_predictor *predictor;
    bwe_synthesizer *synthesizer;
    bwe_resampler resamplers[2]; /* to 8 kHz, which removes any upper band, and on to 16 kHz */
    uint64_t samples, frames, frames_read;
    float *row; /* the last frame read */
    float input[BLOCK], resampled[2][BLOCK];
} synthesis;

static bwe_status predict_envelope(void *context, const float *frames, size_t count, bool last,
                                   float *y, size_t *made, bwe_error *err)
{
    (void)err;
    synthesis *self = context;
    *made = bwe_predictor_push(self->predictor, frames, BWE_LOWER_MFCCS + BANDS, count, y);
    if (last)
        *made += bwe_predictor_flush(self->predictor, y + *made * BANDS);
    return BWE_OK;
}

/* Reads on to the audio's length plus `extra` frames, if the utterance has them. */
static bwe_status read_rows(synthesis *self, uint64_t extra, bwe_error *err)
{
    for (size_t got = 1; got && self->frames_read < self->frames + extra; self->frames_read += got)
        BWE_TRY(bwe_reader_read(self->reader, self->row, 1, &got, err));
    if (self->frames_read + SLACK_FRAMES >= self->frames &&
        self->frames_read <= self->frames + SLACK_FRAMES)
        return BWE_OK;
    const bool is_short = self->frames_read < self->frames;
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s: ends after %" PRIu64 " frames, but %s goes on; give the envelope of this "
                    "very audio",
                    is_short ? bwe_reader_name(self->reader) : bwe_audio_name(self->audio),
                    is_short ? self->frames_read : self->frames,
                    is_short ? bwe_audio_name(self->audio) : bwe_reader_name(self->reader));
}

static bwe_status read_envelope(void *context, const float *frames, size_t count, bool last,
                                float *y, size_t *made, bwe_error *err)
{
    (void)frames;
    synthesis *self = context;
    for (*made = 0; *made < count; ++*made) {
        self->frames++;
        BWE_TRY(read_rows(self, 0, err));
        memcpy(y + *made * BANDS, self->row + bwe_reader_layout(self->reader)->x.dim,
               BANDS * sizeof *y);
    }
    if (!last)
        return BWE_OK;
    BWE_TRY(read_rows(self, SLACK_FRAMES + 1, err));
    const char *another;
    BWE_TRY(bwe_reader_next(self->reader, &another, err));
    if (another)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: holds more than one utterance; give the envelope of %s alone",
                        bwe_reader_name(self->reader), bwe_audio_name(self->audio));
    return BWE_OK;
}

static bwe_status write_samples(void *context, const int16_t *samples, size_t count, bwe_error *err)
{
    synthesis *self = context;
    self->samples += count;
    return bwe_audio_writer_write(self->writer, samples, count, err);
}

/* Analyses as the envelope was analysed, with the defaults where that is unknown. */
static bwe_status match_analysis(synthesis *self, const bwe_layout *layout, const char *name,
                                 unsigned uses, bwe_error *err)
{
    if (layout->residual_of)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: its y is a residual; the envelope itself is needed", name);
    const bool is_mfcc = layout->y.kind == BWE_KIND_UPPER_MFCC && layout->y.window;
    const double window_ms = is_mfcc ? 1000.0 * layout->y.window / BWE_MFCC_RATE : DEFAULT_MS;
    const double hop_ms = layout->hop_ms > 0 ? layout->hop_ms : DEFAULT_MS;
    bwe_error cause;
    const bwe_status status =
        bwe_analyser_create_mfcc(&self->analyser, window_ms, hop_ms, false, &cause);
    if (status != BWE_OK)
        return bwe_fail(err, status == BWE_EINVAL ? BWE_EDATA : status, "%s: %s", name,
                        cause.message);
    return bwe_layout_match(layout, name, bwe_analyser_layout(self->analyser),
                            "what synthesis needs", uses, err);
}

static bwe_status open_model(synthesis *self, const bwe_model *model, bwe_error *err)
{
    BWE_TRY(match_analysis(self, bwe_model_layout(model),
                           bwe_container_name(bwe_model_container(model)), BWE_USES_X | BWE_USES_Y,
                           err));
    return bwe_predictor_create(&self->predictor, model, err);
}

static bwe_status open_reader(synthesis *self, bwe_arena *arena, bwe_error *err)
{
    const bwe_layout *layout = bwe_reader_layout(self->reader);
    const char *name = bwe_reader_name(self->reader), *utterance;
    BWE_TRY(match_analysis(self, layout, name, BWE_USES_Y | BWE_USES_TIME, err));
    self->row = BWE_NEW(arena, bwe_layout_width(layout), float);
    BWE_TRY(bwe_arena_check(arena, err));
    self->row[layout->x.dim] = -INFINITY; /* no upper band, should there be no frame at all */
    BWE_TRY(bwe_reader_next(self->reader, &utterance, err));
    return utterance ? BWE_OK : bwe_fail(err, BWE_EDATA, "%s: holds no utterance", name);
}

/* Passes samples through the resamplers from `step` on. NULL samples end the signal. */
static bwe_status resample_and_push(synthesis *self, size_t step, const float *samples,
                                    size_t count, bwe_error *err)
{
    if (step == BWE_COUNT(self->resamplers))
        return bwe_synthesizer_push(self->synthesizer, samples, count, !samples, err);
    for (size_t made = BLOCK; count || made == BLOCK;) {
        BWE_TRY(bwe_resample(&self->resamplers[step], &samples, &count, self->resampled[step],
                             BLOCK, &made, err));
        if (made)
            BWE_TRY(resample_and_push(self, step + 1, self->resampled[step], made, err));
    }
    return samples ? BWE_OK : resample_and_push(self, step + 1, NULL, 0, err);
}

static bwe_status read_audio(synthesis *self, bwe_error *err)
{
    for (size_t held = 0, got = READ_STEP; got == READ_STEP;) {
        BWE_TRY(bwe_audio_read(self->audio, self->input + held, READ_STEP, &got, err));
        held += got;
        const bool would_wait = bwe_audio_would_wait(self->audio, READ_STEP);
        if (would_wait || held == BLOCK || got < READ_STEP) {
            BWE_TRY(resample_and_push(self, 0, self->input, held, err));
            held = 0;
        }
        if (would_wait)
            BWE_TRY(bwe_audio_writer_flush(self->writer, err));
    }
    return resample_and_push(self, 0, NULL, 0, err);
}

static bwe_status write_audio(synthesis *self, bwe_output *output, bwe_error *err)
{
    const int rate = bwe_audio_rate(self->audio);
    BWE_TRY(bwe_check_speech_rate(rate, bwe_audio_name(self->audio), err));
    BWE_TRY(bwe_resampler_start(&self->resamplers[0], rate, BWE_NARROW_RATE, err));
    BWE_TRY(bwe_resampler_start(&self->resamplers[1], BWE_NARROW_RATE, BWE_MFCC_RATE, err));
    /* The header on a pipe cannot be mended, so it gets the true length where that is known. */
    const uint64_t known = rate == BWE_NARROW_RATE ? 2 * bwe_audio_seekable_length(self->audio) : 0;
    BWE_TRY(bwe_audio_writer_open(&self->writer, output, BWE_MFCC_RATE, 1, known, err));
    BWE_TRY(read_audio(self, err));
    return bwe_audio_writer_finish(self->writer, err);
}

bwe_status bwe_synthesize(bwe_audio *audio, bwe_envelope envelope, bwe_output *output,
                          uint64_t *samples, bwe_error *err)
{
    if (!envelope.model == !envelope.reader)
        return bwe_fail(err, BWE_EINVAL, "the envelope comes from either a model or a stream");
    BWE_SCRATCH(arena);
    synthesis *self = BWE_NEW(&arena, 1, synthesis);
    BWE_TRY(bwe_arena_check(&arena, err));
    self->audio = audio;
    self->reader = envelope.reader;
    const bwe_synthesizer_callbacks callbacks = {
        self, envelope.model ? predict_envelope : read_envelope, write_samples};
    bwe_status status =
        envelope.model ? open_model(self, envelope.model, err) : open_reader(self, &arena, err);
    if (status == BWE_OK)
        status = bwe_synthesizer_create(&self->synthesizer, self->analyser, &callbacks, err);
    if (status == BWE_OK)
        status = write_audio(self, output, err);
    *samples = self->samples;
    bwe_resampler_stop(&self->resamplers[0]);
    bwe_resampler_stop(&self->resamplers[1]);
    bwe_audio_writer_destroy(self->writer);
    bwe_synthesizer_destroy(self->synthesizer);
    bwe_predictor_destroy(self->predictor);
    bwe_analyser_destroy(self->analyser);
    return status;
}
