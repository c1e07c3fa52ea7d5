/* Cuts a recording into packets, and gives each channel to a receiver. */
#include "pipeline/synthesis.h"

#include "base/memory.h"
#include "codec/packing.h"
#include "dsp/limiter.h"
#include "io/audio/resampler.h"
#include "io/audio/writer.h"
#include "io/source.h"
#include "pipeline/filter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Codecs pad the end of a file, and skipping their delay shortens it. */
enum { SLACK_FRAMES = 2 };

/* Each read is a system call, so it takes this many samples of all channels if they have arrived.
 */
enum { READ_VALUES = 1 << 12 };

typedef struct {
    bwe_audio *audio;
    const bwe_synthesis_settings *settings;
    bwe_side_frames side;
    bwe_live *live;
    bwe_live_format format;
    size_t channels;
    bool replaces;            /* the audio's rate has room for much of an upper band */
    bwe_receiver **receivers; /* [channels] */
    bwe_resampler resampler;
    bwe_audio_writer *writer;
    /* In wideband samples: the audio so far, and what the receivers have given, delay included. */
    uint64_t length, received;
    uint64_t rows_read;
    bool side_ended;
    float *row, *envelopes; /* the last frame of side information, and those of a packet */
    uint8_t *bits;
    size_t held; /* samples in the packet */
    /* These hold all channels, interleaved: what was read, and a packet before and after. */
    float *input, *packet;
    int16_t *output;
    /* These hold one channel of a packet. */
    float *core, *wide;
    int16_t *rounded;
} synthesis;

/* Leaves the row as it is if there are no more. */
static bwe_status read_row(synthesis *self, bwe_error *err)
{
    const size_t width = bwe_layout_width(bwe_reader_layout(self->settings->reader));
    size_t got = self->side.is_stored && self->rows_read < self->side.count;
    if (got)
        memcpy(self->row, self->side.rows + self->rows_read * width, width * sizeof(float));
    if (!self->side.is_stored && !self->side_ended) {
        if (!bwe_reader_ready(self->settings->reader, 1, 0))
            BWE_TRY(bwe_audio_writer_flush(self->writer, err));
        BWE_TRY(bwe_reader_read(self->settings->reader, self->row, 1, &got, err));
    }
    self->rows_read += got;
    self->side_ended = !got;
    return BWE_OK;
}

static uint64_t frames_of_audio(const synthesis *self)
{
    const size_t hop = self->format.wide_samples / self->format.frames;
    return self->length < self->format.window ? 0 : (self->length - self->format.window) / hop + 1;
}

static bwe_status fail_on_length(const synthesis *self, bwe_error *err)
{
    const bool is_short = self->rows_read < frames_of_audio(self);
    const char *audio = bwe_audio_name(self->audio);
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s: ends after %" PRIu64 " frames, but %s goes on; give the envelope of this "
                    "very audio",
                    is_short ? self->side.name : audio,
                    is_short ? self->rows_read : frames_of_audio(self),
                    is_short ? audio : self->side.name);
}

/* Fills the bits or the envelopes of the next packet. Past the end of the side information, the
 * last envelope is held, and a decoder predicts. */
static bwe_status read_side_information(synthesis *self, size_t *bit_count, bwe_error *err)
{
    const bwe_layout *layout = bwe_reader_layout(self->settings->reader);
    for (size_t t = 0; t < bwe_receiver_frames_due(self->receivers[0]); t++) {
        BWE_TRY(read_row(self, err));
        if (!self->settings->code) {
            memcpy(self->envelopes + t * layout->y.dim, self->row + layout->x.dim,
                   layout->y.dim * sizeof(float));
        } else if (!self->side_ended) {
            uint32_t indices[BWE_MAX_PARTS];
            for (size_t part = 0; part < layout->y.dim; part++)
                indices[part] = (uint32_t)self->row[part];
            bwe_pack_frame(self->settings->code, indices, self->bits, bit_count);
        }
    }
    const bool is_short =
        self->side_ended && self->rows_read + SLACK_FRAMES < frames_of_audio(self);
    return is_short ? fail_on_length(self, err) : BWE_OK;
}

/* Widens the packet, and writes what lies after the delay and within the length of the audio. */
static bwe_status widen_packet(synthesis *self, bwe_error *err)
{
    const bwe_live_format *format = &self->format;
    const size_t channels = self->channels;
    size_t bit_count = 0;
    if (self->settings->reader)
        BWE_TRY(read_side_information(self, &bit_count, err));
    for (size_t c = 0; c < channels; c++) {
        for (size_t t = 0; channels > 1 && t < format->core_samples; t++)
            self->core[t] = self->packet[t * channels + c];
        const float *core = channels > 1 ? self->core : self->packet;
        if (self->settings->reader && !self->settings->code)
            bwe_receive_envelope(self->receivers[c], core, self->envelopes, self->wide);
        else
            bwe_receive_float(self->receivers[c], core, self->bits, bit_count, 0, self->wide);
        bwe_round_to_pcm16(self->wide, format->wide_samples,
                           channels > 1 ? self->rounded : self->output);
        for (size_t t = 0; channels > 1 && t < format->wide_samples; t++)
            self->output[t * channels + c] = self->rounded[t];
    }
    const uint64_t start = self->received, first = bwe_max(start, format->delay);
    self->received += format->wide_samples;
    const uint64_t end = bwe_min(self->received, self->length + format->delay);
    self->held = 0;
    return first >= end
               ? BWE_OK
               : bwe_audio_writer_write(self->writer, self->output + (first - start) * channels,
                                        end - first, err);
}

/* Passes samples through the resampler into packets. NULL samples end the signal. */
static bwe_status push_samples(synthesis *self, const float *samples, size_t count, bwe_error *err)
{
    const size_t packet = self->format.core_samples;
    for (bool is_full = true; is_full || count;) {
        size_t made;
        BWE_TRY(bwe_resample(&self->resampler, &samples, &count,
                             self->packet + self->held * self->channels, packet - self->held, &made,
                             err));
        self->held += made;
        self->length += made * (self->format.wide_samples / packet);
        is_full = self->held == packet;
        if (is_full)
            BWE_TRY(widen_packet(self, err));
    }
    return BWE_OK;
}

static bwe_status widen_all(synthesis *self, bwe_error *err)
{
    const size_t packet = self->format.core_samples;
    for (size_t wanted = 0, got = 0; got == wanted;) {
        const size_t ready = bwe_audio_ready(self->audio, READ_VALUES / self->channels, 0);
        wanted = bwe_max(ready / packet, 1) * packet;
        if (ready < packet && bwe_audio_would_wait(self->audio, packet))
            BWE_TRY(bwe_audio_writer_flush(self->writer, err));
        BWE_TRY(bwe_audio_read(self->audio, self->input, wanted, &got, err));
        BWE_TRY(push_samples(self, self->input, got, err));
    }
    BWE_TRY(push_samples(self, NULL, 0, err));
    BWE_TRY(bwe_audio_check_skip(self->audio, err));
    while (self->received < self->length + self->format.delay) {
        memset(self->packet + self->held * self->channels, 0,
               (packet - self->held) * self->channels * sizeof(float));
        BWE_TRY(widen_packet(self, err));
    }
    const uint64_t most_rows = frames_of_audio(self) + SLACK_FRAMES;
    while (self->settings->reader && !self->side_ended && self->rows_read <= most_rows)
        BWE_TRY(read_row(self, err));
    const bool fits =
        self->rows_read <= most_rows && self->rows_read + SLACK_FRAMES >= frames_of_audio(self);
    if (self->settings->reader && !fits)
        return fail_on_length(self, err);
    return bwe_audio_writer_finish(self->writer, err);
}

static bwe_mfcc_settings analysis_of(const bwe_synthesis_settings *settings)
{
    const bwe_container *defining = settings->model ? settings->model : settings->codebook;
    return bwe_mfcc_settings_of(defining ? bwe_container_layout(defining)
                                         : bwe_reader_layout(settings->reader));
}

static bwe_status open_live(bwe_live **live, const bwe_synthesis_settings *settings,
                            const char *side_name, int core_rate, bwe_error *err)
{
    if (settings->model || settings->codebook)
        return bwe_live_open(live, settings->codebook, settings->model, core_rate, err);
    return bwe_live_open_envelope(live, bwe_reader_layout(settings->reader), side_name, core_rate,
                                  err);
}

bwe_status bwe_check_synthesis(const bwe_synthesis_settings *settings, bwe_error *err)
{
    const char *name = settings->reader ? bwe_reader_name(settings->reader) : NULL;
    bwe_live *live;
    BWE_TRY(open_live(&live, settings, name, analysis_of(settings).rate, err));
    bwe_live_destroy(live);
    if (!settings->codebook)
        return BWE_OK;
    if (settings->code->layout.sampled)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_SAMPLED_FRAMES,
                                "%s: holds sampled frames, which are not in time order", name);
    bwe_coder *coder;
    BWE_TRY(bwe_coder_open(&coder, settings->codebook, settings->model, err));
    const bwe_status status = bwe_check_code(coder, settings->code, name, err);
    bwe_coder_destroy(coder);
    return status;
}

/* The receiver takes any rate that divides its own. Audio at another rate is resampled first. */
static bwe_status open_receivers(synthesis *self, bwe_arena *arena, bwe_error *err)
{
    const bwe_mfcc_settings analysis = analysis_of(self->settings);
    const int rate = bwe_audio_rate(self->audio);
    BWE_TRY(bwe_check_lower_band(rate, analysis.split_hz, bwe_audio_name(self->audio), err));
    const int core_rate = analysis.rate % rate ? analysis.rate : rate;
    self->replaces = rate > 2 * analysis.split_hz + analysis.split_hz / 2;
    BWE_TRY(open_live(&self->live, self->settings, self->side.name, core_rate, err));
    self->format = *bwe_live_describe(self->live);
    self->receivers = BWE_NEW(arena, self->channels, bwe_receiver *);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t c = 0; c < self->channels; c++) {
        BWE_TRY(bwe_receiver_create(&self->receivers[c], self->live, err));
        bwe_receiver_set_gain(self->receivers[c], (float)self->settings->gain_db);
        bwe_receiver_set_caution(self->receivers[c], (float)self->settings->caution);
    }
    return bwe_resampler_start(&self->resampler, rate, core_rate, self->channels, err);
}

static bwe_status prepare(synthesis *self, bwe_output *output, bwe_arena *arena, bwe_error *err)
{
    BWE_TRY(open_receivers(self, arena, err));
    const bwe_live_format *format = &self->format;
    const bwe_layout *side = self->settings->reader ? bwe_reader_layout(self->settings->reader)
                                                    : &(bwe_layout){.y.dim = 1};
    self->row = BWE_NEW(arena, bwe_layout_width(side), float);
    self->envelopes = BWE_NEW(arena, format->frames * side->y.dim, float);
    self->bits = BWE_NEW(arena, format->most_bits / 8 + 1, uint8_t);
    self->input =
        BWE_NEW(arena, bwe_max(READ_VALUES, format->core_samples * self->channels), float);
    self->packet = BWE_NEW(arena, format->core_samples * self->channels, float);
    self->core = BWE_NEW(arena, format->core_samples, float);
    self->wide = BWE_NEW(arena, format->wide_samples, float);
    self->rounded = BWE_NEW(arena, format->wide_samples, int16_t);
    self->output = BWE_NEW(arena, format->wide_samples * self->channels, int16_t);
    BWE_TRY(bwe_arena_check(arena, err));
    self->row[side->x.dim] = -INFINITY; /* no upper band, should there be no frame at all */
    /* The header on a pipe cannot be mended, so it gets the true length where that is known. */
    const uint64_t known =
        bwe_audio_rate(self->audio) == format->core_rate
            ? bwe_audio_seekable_length(self->audio) * (format->wide_samples / format->core_samples)
            : 0;
    return bwe_audio_writer_open(&self->writer, output, format->wide_rate, (int)self->channels,
                                 known, err);
}

bwe_status bwe_widen(bwe_audio *audio, const bwe_synthesis_settings *settings, bwe_side_frames side,
                     bwe_output *output, bwe_synthesis_totals *totals, bwe_error *err)
{
    BWE_SCRATCH(arena);
    synthesis self = {audio, settings, side, .channels = (size_t)bwe_audio_channels(audio)};
    bwe_status status = prepare(&self, output, &arena, err);
    if (status == BWE_OK)
        status = widen_all(&self, err);
    if (status == BWE_OK)
        *totals = (bwe_synthesis_totals){1, 0, self.replaces,
                                         (double)self.length / self.format.wide_rate};
    bwe_audio_writer_destroy(self.writer);
    bwe_resampler_stop(&self.resampler);
    for (size_t c = 0; self.receivers && c < self.channels; c++)
        bwe_receiver_destroy(self.receivers[c]);
    bwe_live_destroy(self.live);
    return status;
}

bwe_status bwe_synthesize(bwe_audio *audio, const bwe_synthesis_settings *settings,
                          bwe_output *output, bwe_synthesis_totals *totals, bwe_error *err)
{
    BWE_TRY(bwe_check_synthesis(settings, err));
    bwe_reader *reader = settings->reader;
    if (!reader)
        return bwe_widen(audio, settings, (bwe_side_frames){0}, output, totals, err);
    const char *name = bwe_reader_name(reader), *utterance;
    BWE_TRY(bwe_reader_next(reader, &utterance, err));
    if (!utterance)
        return bwe_fail(err, BWE_EDATA, "%s: holds no utterance", name);
    BWE_TRY(bwe_widen(audio, settings, (bwe_side_frames){name}, output, totals, err));
    BWE_TRY(bwe_reader_next(reader, &utterance, err));
    if (utterance)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: holds more than one utterance; give the envelope of %s alone", name,
                        bwe_audio_name(audio));
    return BWE_OK;
}
