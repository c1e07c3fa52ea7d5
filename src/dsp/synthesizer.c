/* Each step of the method is a stage with its own output signal. When samples arrive, every stage
 * runs as far as the output of the one before it allows. Samples and frames are numbered from the
 * start of the stream, and lie in sliding buffers. */
#include "dsp/synthesizer.h"

#include "bwekit/limits.h"
#include "dsp/mixer.h"
#include "dsp/sliding_buffer.h"
#include "dsp/tables.h"
#include "kernels/synthesis.h"

#include <math.h>
#include <stdlib.h>

enum {
    BANDS = BWE_UPPER_MFCCS,
    WIDTH = BWE_LOWER_MFCCS + BANDS,
    PASSES = 2,
    BATCH = 64,
    LEAD = BWE_EXCITE_SIZE / 2, /* zeros before the signal */
    TAIL = BWE_EXCITE_SIZE + PASSES * BWE_SHAPE_SIZE +
           2 * BWE_MIXER_BLOCK, /* and after it: the delay of all stages */
    LOWEST_HZ = 3600,           /* shaping removes what its changing gains smear below this */
};
_Static_assert(BANDS == (int)BWE_SHAPE_BANDS, "the shaping kernel takes a gain for each mel band");

static const float QUIETEST_DB = -150, LOUDEST_DB = 20;
/* The upper band supplies at least this share of a level, however much the lower band leaks. */
static const float LEAST_SHARE = 0.01F;
/* The measured level of the excitation is floored here, so that no gain undoes the gate that
 * silence has put on it. */
static const float GATED_DB = -10;
static const float LARGEST_CORRECTION_DB = 10;

/* Block j of a stage's STFT covers the samples from (j - 1) size / 2 up to (j + 1) size / 2. */
typedef struct {
    const bwe_stft *stft;
    int64_t blocks;            /* done so far */
    bwe_sliding_buffer signal; /* the stage's output */
    bwe_sliding_buffer gains;  /* in dB, for each frame and band; the excitation has none */
} stage;

struct bwe_synthesizer {
    bwe_arena arena;
    const bwe_analyser *analyser;
    bwe_synthesizer_callbacks callbacks;
    int64_t hop, window;     /* of the MFCC frames, in samples */
    int64_t length, written; /* samples taken in, and given out */
    bool ended;
    bwe_sliding_buffer lower; /* the input */
    bwe_sliding_buffer
        leakage; /* the upper-band levels that the analysis finds in the input alone */
    bwe_sliding_buffer to_add; /* the levels that the added band must have */
    stage stages[1 + PASSES];  /* the excitation, then the shaping passes */

    bwe_stft excitation_stft, shaping_stft;
    float positions[BWE_SHAPE_SIZE / 2]; /* of each bin among the mel bands */
    float basis[BANDS][BANDS];           /* the inverse DCT, from cepstra to band levels */
    float frames[BATCH][WIDTH], envelope[BATCH + BWE_MAX_LOOKAHEAD][BANDS];
    float blocks[BATCH * BWE_EXCITE_SIZE], *scratch;
};

static bwe_stft make_stft(bwe_arena *arena, size_t size)
{
    float *window = BWE_NEW(arena, size, float);
    for (size_t t = 0; window && t < size; t++)
        window[t] = (float)sin(M_PI * ((double)t + 0.5) / (double)size);
    return (bwe_stft){size, bwe_fft_tables(arena, 2 * size), window};
}

static void fill_tables(bwe_synthesizer *self)
{
    for (size_t k = 0; k < BWE_SHAPE_SIZE / 2; k++) {
        const double hz = (double)k * BWE_MFCC_RATE / BWE_SHAPE_SIZE;
        const double position = bwe_mel_position(hz, BWE_CROSSOVER_HZ, BWE_UPPER_EDGE_HZ, BANDS);
        /* The kernel reads the band after the position too, so that stays short of the last band.
         */
        self->positions[k] = hz < LOWEST_HZ ? -1 : (float)fmin(fmax(position, 0), BANDS - 1.0001);
    }
    for (size_t b = 0; b < BANDS; b++)
        for (size_t k = 0; k < BANDS; k++)
            self->basis[b][k] = (float)bwe_cepstral_basis(k, b, BANDS);
}

bwe_status bwe_synthesizer_create(bwe_synthesizer **out, const bwe_analyser *analyser,
                                  const bwe_synthesizer_callbacks *callbacks, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    bwe_synthesizer *self = BWE_NEW(&arena, 1, bwe_synthesizer);
    BWE_TRY(bwe_arena_check(&arena, err));
    self->excitation_stft = make_stft(&arena, BWE_EXCITE_SIZE);
    self->shaping_stft = make_stft(&arena, BWE_SHAPE_SIZE);
    self->scratch =
        BWE_NEW(&arena, bwe_max(BWE_SYNTHESIS_SCRATCH, bwe_analyser_scratch(analyser)), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    self->analyser = analyser;
    self->callbacks = *callbacks;
    self->hop = (int64_t)bwe_analyser_hop(analyser);
    self->window = (int64_t)bwe_analyser_window(analyser);
    self->lower = (bwe_sliding_buffer){1, -LEAD, -LEAD};
    self->leakage = self->to_add = (bwe_sliding_buffer){BANDS};
    for (int i = 0; i <= PASSES; i++)
        self->stages[i] = (stage){i ? &self->shaping_stft : &self->excitation_stft, 0, self->lower,
                                  self->leakage};
    fill_tables(self);
    self->arena = bwe_arena_move(&arena);
    *out = self;
    return BWE_OK;
}

void bwe_synthesizer_destroy(bwe_synthesizer *synthesizer)
{
    if (!synthesizer)
        return;
    free(synthesizer->lower.values);
    free(synthesizer->leakage.values);
    free(synthesizer->to_add.values);
    for (int i = 0; i <= PASSES; i++) {
        free(synthesizer->stages[i].signal.values);
        free(synthesizer->stages[i].gains.values);
    }
    bwe_arena_release(&synthesizer->arena);
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static float clamp(float value, float low, float high)
{
    return value > low ? (value < high ? value : high) : low;
}

static float band_level(const bwe_synthesizer *self, const float *y, size_t band)
{
    float level = 0;
    for (size_t k = 0; k < BANDS; k++)
        level += self->basis[band][k] * y[k];
    return clamp(level, QUIETEST_DB, LOUDEST_DB);
}

static int64_t frames_before(const bwe_synthesizer *self, int64_t sample)
{
    return sample > 0 ? (int64_t)bwe_analyser_frames(self->analyser, (size_t)sample) : 0;
}

/* Adds the upper-band levels of a batch of the signal's frames, short of `end`, to a buffer.
 * The frames themselves are left in self->frames. */
static bwe_status measure(bwe_synthesizer *self, const bwe_sliding_buffer *signal, int64_t end,
                          bwe_sliding_buffer *levels, bwe_error *err)
{
    const int64_t first = levels->end, count = least(end - first, BATCH);
    BWE_TRY(bwe_sliding_resize(levels, first + count, err));
    if (count)
        bwe_analyse(self->analyser, bwe_sliding_at(signal, first * self->hop), (size_t)count,
                    *self->frames, self->scratch);
    for (int64_t i = 0; i < count; i++)
        for (size_t b = 0; b < BANDS; b++)
            bwe_sliding_at(levels, first + i)[b] =
                band_level(self, self->frames[i] + BWE_LOWER_MFCCS, b);
    return BWE_OK;
}

/* The analysis window leaks a loud lower band into the upper levels. It did so when the envelope
 * was measured, and will again in our output, so the leaked power is taken off what we must add. */
static bwe_status subtract_leakage(bwe_synthesizer *self, size_t count, bwe_error *err)
{
    const int64_t first = self->to_add.end;
    BWE_TRY(bwe_sliding_resize(&self->to_add, first + (int64_t)count, err));
    for (int64_t n = first; n < self->to_add.end; n++)
        for (size_t b = 0; b < BANDS; b++) {
            const float asked = band_level(self, self->envelope[n - first], b);
            const float leaked =
                expf((bwe_sliding_at(&self->leakage, n)[b] - asked) * (float)(M_LN10 / 10));
            bwe_sliding_at(&self->to_add, n)[b] =
                asked + 10 * log10f(clamp(1 - leaked, LEAST_SHARE, 1));
        }
    return BWE_OK;
}

static bwe_status ask_for_envelope(bwe_synthesizer *self, bwe_error *err)
{
    const int64_t frames = frames_before(self, self->length);
    do {
        const int64_t first = self->leakage.end;
        BWE_TRY(measure(self, &self->lower, frames, &self->leakage, err));
        size_t made;
        BWE_TRY(self->callbacks.envelope(
            self->callbacks.context, *self->frames, (size_t)(self->leakage.end - first),
            self->ended && self->leakage.end == frames, *self->envelope, &made, err));
        BWE_TRY(subtract_leakage(self, made, err));
    } while (self->leakage.end < frames);
    return BWE_OK;
}

static int64_t block_hop(const stage *step)
{
    return (int64_t)step->stft->size / 2;
}

/* The stage's output is final up to this sample: no later block overlaps it. */
static int64_t finished(const stage *step)
{
    return (step->blocks - 1) * block_hop(step);
}

static bwe_status overlap_add(stage *step, const float *blocks, int64_t count, bwe_error *err)
{
    const int64_t hop = block_hop(step);
    BWE_TRY(bwe_sliding_resize(&step->signal, (step->blocks + count) * hop, err));
    float *to = bwe_sliding_at(&step->signal, finished(step));
    for (int64_t i = 0; i < count; i++, to += hop, blocks += 2 * hop)
        for (int64_t t = 0; t < 2 * hop; t++)
            to[t] += blocks[t];
    step->blocks += count;
    return BWE_OK;
}

static bwe_status excite(bwe_synthesizer *self, stage *step, bwe_error *err)
{
    for (int64_t count;
         (count = least(self->lower.end / block_hop(step) - step->blocks, BATCH)) > 0;) {
        bwe_synthesis()->excite(step->stft, bwe_sliding_at(&self->lower, finished(step)),
                                (size_t)count, (uint32_t)step->blocks, self->blocks, self->scratch);
        BWE_TRY(overlap_add(step, self->blocks, count, err));
    }
    return BWE_OK;
}

static bwe_status find_gains(bwe_synthesizer *self, const stage *source, stage *step,
                             bwe_error *err)
{
    const int64_t first = step->gains.end;
    const int64_t end = least(self->to_add.end, frames_before(self, finished(source)));
    while (step->gains.end < end)
        BWE_TRY(measure(self, &source->signal, end, &step->gains, err));
    for (int64_t n = first; n < end; n++) {
        float *row = bwe_sliding_at(&step->gains, n);
        const float *wanted = bwe_sliding_at(&self->to_add, n);
        for (size_t b = 0; b < BANDS; b++)
            row[b] = source == self->stages
                         ? wanted[b] - clamp(row[b], GATED_DB, LOUDEST_DB)
                         : clamp(wanted[b] - row[b], -LARGEST_CORRECTION_DB, LARGEST_CORRECTION_DB);
    }
    return BWE_OK;
}

/* A frame's gains apply at its centre. Between centres they are interpolated in dB by smoothstep.
 */
static void gains_at(const bwe_synthesizer *self, const bwe_sliding_buffer *gains, int64_t sample,
                     float *out)
{
    const int64_t past_centre = sample > self->window / 2 ? sample - self->window / 2 : 0;
    const int64_t n = past_centre / self->hop;
    const float along = (float)(past_centre - n * self->hop) / (float)self->hop;
    const float eased = along * along * (3 - 2 * along);
    const float *from = bwe_sliding_at(gains, least(n, gains->end - 1));
    const float *to = bwe_sliding_at(gains, least(n + 1, gains->end - 1));
    for (size_t b = 0; b < BANDS; b++)
        out[b] = from[b] + eased * (to[b] - from[b]);
}

static bwe_status shape(bwe_synthesizer *self, const stage *source, stage *step, bwe_error *err)
{
    BWE_TRY(find_gains(self, source, step, err));
    const int64_t hop = block_hop(step), frames = step->gains.end;
    int64_t end = finished(source) / hop;
    if (!frames) { /* audio that is shorter than a frame has no envelope, and gets no upper band */
        step->blocks = self->ended ? end : 0;
        return bwe_sliding_resize(&step->signal, step->blocks * hop, err);
    }
    if (!self->ended)
        end = least(end, ((frames - 1) * self->hop + self->window / 2) / hop);
    for (int64_t count; (count = least(end - step->blocks, BATCH)) > 0;) {
        float gains[BATCH][BANDS];
        for (int64_t i = 0; i < count; i++)
            gains_at(self, &step->gains, (step->blocks + i) * hop, gains[i]);
        bwe_synthesis()->shape(step->stft, bwe_sliding_at(&source->signal, finished(step)),
                               (size_t)count, *gains, self->positions, self->blocks, self->scratch);
        BWE_TRY(overlap_add(step, self->blocks, count, err));
    }
    return BWE_OK;
}

static bwe_status mix(bwe_synthesizer *self, const stage *upper, bwe_error *err)
{
    const int64_t end = least(self->length, finished(upper) - 2 * BWE_MIXER_BLOCK + 1);
    while (self->written < end) {
        int16_t samples[BATCH * BWE_MIXER_BLOCK];
        int64_t count = 0;
        for (; count < least(end - self->written, BWE_COUNT(samples)); count += BWE_MIXER_BLOCK)
            bwe_mix_block(bwe_sliding_at(&self->lower, self->written + count),
                          bwe_sliding_at(&upper->signal, self->written + count), samples + count);
        count = least(count, self->length - self->written);
        BWE_TRY(self->callbacks.write(self->callbacks.context, samples, (size_t)count, err));
        self->written += count;
    }
    return BWE_OK;
}

static void drop_old_rows(bwe_synthesizer *self)
{
    const int64_t sample = self->written - self->window - LEAD, frame = sample / self->hop - 1;
    bwe_sliding_forget(&self->lower, sample);
    bwe_sliding_forget(&self->leakage, frame);
    bwe_sliding_forget(&self->to_add, frame);
    for (int i = 0; i <= PASSES; i++) {
        bwe_sliding_forget(&self->stages[i].signal, sample);
        bwe_sliding_forget(&self->stages[i].gains, frame);
    }
}

bwe_status bwe_synthesizer_push(bwe_synthesizer *self, const float *samples, size_t count,
                                bool last, bwe_error *err)
{
    const int64_t before = self->length;
    self->length += (int64_t)count;
    self->ended = last;
    BWE_TRY(bwe_sliding_resize(&self->lower, self->length + (last ? TAIL : 0), err));
    if (count)
        memcpy(bwe_sliding_at(&self->lower, before), samples, count * sizeof *samples);
    BWE_TRY(ask_for_envelope(self, err));
    BWE_TRY(excite(self, self->stages, err));
    for (int i = 1; i <= PASSES; i++)
        BWE_TRY(shape(self, &self->stages[i - 1], &self->stages[i], err));
    BWE_TRY(mix(self, &self->stages[PASSES], err));
    drop_old_rows(self);
    return BWE_OK;
}
