/* Reads an audio file. header.c finds the samples, libsndfile or libmpg123 decodes them, and
 * trailer.c checks that no more follow. */
#include "bwekit/audio.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/bandwidth.h"
#include "io/audio/blocks.h"
#include "io/audio/frames.h"
#include "io/audio/headerless.h"
#include "io/audio/mp3.h"
#include "io/audio/trailer.h"
#include "io/audio/view.h"
#include "kernels/analysis.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_VALUES = 1 << 14,
    CODEC_READ_AHEAD = 2 * BWE_PIPE_LOOKAHEAD, /* bytes beyond the samples that were asked for */
};

struct bwe_audio {
    bwe_seekable source;
    bwe_audio_header header;
    bwe_audio_options options;
    bwe_view view;
    SNDFILE *file; /* NULL for MP3 */
    bwe_mp3 mp3;
    SF_INFO info;      /* for MP3, only the rate and the channels are set */
    uint64_t position; /* in samples, the skipped ones included */
    bool ended, has_sought;

    /* The rest is large, so each part is initialized only if it is used. */
    bwe_g711_test g711;
    bwe_bandwidth_meter bandwidth;
    union {
        short shorts[BLOCK_VALUES];
        float floats[BLOCK_VALUES];
    } block;
};

const char *bwe_audio_name(const bwe_audio *audio)
{
    return audio->source.input->name;
}

int bwe_audio_rate(const bwe_audio *audio)
{
    return audio->info.samplerate;
}

int bwe_audio_channels(const bwe_audio *audio)
{
    return audio->options.all_channels && !audio->options.channel ? audio->info.channels : 1;
}

/* Bytes in one sample of one channel, or 0 for a codec that works in blocks, such as GSM. */
static int value_bytes(const bwe_audio *audio)
{
    static const int bytes[] = {
        [SF_FORMAT_PCM_S8] = 1, [SF_FORMAT_PCM_U8] = 1, [SF_FORMAT_ULAW] = 1,
        [SF_FORMAT_ALAW] = 1,   [SF_FORMAT_PCM_16] = 2, [SF_FORMAT_PCM_24] = 3,
        [SF_FORMAT_PCM_32] = 4, [SF_FORMAT_FLOAT] = 4,  [SF_FORMAT_DOUBLE] = 8};
    const size_t coding = audio->info.format & SF_FORMAT_SUBMASK;
    return coding < BWE_COUNT(bytes) ? bytes[coding] : 0;
}

/* Opens the bytes from `start` on as samples with no header, as audio->info describes them. */
static bwe_status open_samples(bwe_audio *audio, uint64_t start, bwe_error *err)
{
    const bool is_gsm = !value_bytes(audio);
    audio->view = (bwe_view){&audio->source,
                             start,
                             is_gsm ? BWE_LONGEST_CODED_BYTES : BWE_END_OF_INPUT,
                             .is_gsm = is_gsm,
                             .may_be_coded = !audio->header.container,
                             .search = {audio->header.container, start}};
    return bwe_view_open(&audio->view, &audio->file, &audio->info, err);
}

static bwe_status open_container(bwe_audio *audio, bwe_error *err)
{
    audio->view = bwe_view_of_container(&audio->header, &audio->source);
    BWE_TRY(bwe_view_open(&audio->view, &audio->file, &audio->info, err));
    if (!audio->header.open_ended || !value_bytes(audio))
        return BWE_OK;
    /* libsndfile would stop at the length that it was told, so the samples are opened again as
     * headerless ones, in the coding that it has found in the header. */
    const bool swapped = sf_command(audio->file, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
    sf_close(audio->file);
    audio->info.format = SF_FORMAT_RAW | (audio->info.format & SF_FORMAT_SUBMASK) |
                         (swapped ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
    return open_samples(audio, audio->header.start, err);
}

static bwe_status open_decoder(bwe_audio *audio, const char *path, bwe_error *err)
{
    BWE_TRY(bwe_seekable_open(&audio->source, path, err));
    BWE_TRY(bwe_audio_header_read(&audio->header, &audio->source, err));
    if (audio->header.container == BWE_AUDIO_MP3) {
        BWE_TRY(bwe_mp3_open(&audio->mp3, &audio->header, &audio->source, err));
        audio->info =
            (SF_INFO){.samplerate = (int)audio->mp3.rate, .channels = audio->mp3.channels};
    } else if (audio->header.container) {
        BWE_TRY(open_container(audio, err));
    } else {
        BWE_TRY(bwe_headerless_describe(&audio->source, audio->header.origin, &audio->options,
                                        &audio->info, err));
        audio->g711 = (bwe_g711_test){0};
        BWE_TRY(open_samples(audio, 0, err));
    }
    audio->source.in_header = false;
    const SF_INFO *info = &audio->info;
    if (info->samplerate > BWE_MAX_RATE)
        return bwe_fail(err, BWE_EDATA, "%s: is sampled at %d Hz; the limit is %d",
                        bwe_audio_name(audio), info->samplerate, BWE_MAX_RATE);
    if (audio->options.channel > info->channels)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_NO_SUCH_CHANNEL,
                                "%s: has no channel %d, only %d", bwe_audio_name(audio),
                                audio->options.channel, info->channels);
    bwe_bandwidth_start(&audio->bandwidth, audio->options.measure_bands ? info->samplerate : 0,
                        audio->options.band_limit_hz);
    return BWE_OK;
}

bwe_status bwe_audio_open(bwe_audio **out, const char *path, const bwe_audio_options *options,
                          bwe_error *err)
{
    *out = NULL;
    if (options->channel < 0 || options->raw_rate < 0 || options->band_limit_hz < 0)
        return bwe_fail(err, BWE_EINVAL, "a channel, a rate or a band limit is negative");
    if ((unsigned)options->raw_coding > BWE_RAW_GSM)
        return bwe_fail(err, BWE_EINVAL, "there is no such coding of headerless audio");
    bwe_audio *audio = malloc(sizeof *audio);
    if (!audio)
        return bwe_fail_memory(err);
    memset(audio, 0, offsetof(bwe_audio, g711));
    audio->options = *options;
    const bwe_status status = open_decoder(audio, path, err);
    if (status == BWE_OK)
        *out = audio;
    else
        bwe_audio_destroy(audio);
    return status;
}

void bwe_audio_destroy(bwe_audio *audio)
{
    if (!audio)
        return;
    if (audio->file)
        sf_close(audio->file);
    bwe_mp3_close(&audio->mp3);
    bwe_seekable_close(&audio->source);
    free(audio);
}

/* The message gives the time of the sample that lies `ahead` of the current position. */
static bwe_status fail_at(const bwe_audio *audio, size_t ahead, const char *cause, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: at %.3f s: %s", bwe_audio_name(audio),
                    (double)(audio->position + ahead) / audio->info.samplerate, cause);
}

/* Returns how many rows of values[count][channels] it filled. Where MS ADPCM ends before its stated
 * length, libsndfile returns -1. */
static size_t read_rows(bwe_audio *audio, float *values, size_t count)
{
    const sf_count_t got = sf_readf_float(audio->file, values, (sf_count_t)count);
    return got > 0 ? (size_t)got : 0;
}

/* Whether the samples go on past the count that a FLAC file declares. */
static bool has_more_flac(bwe_audio *audio)
{
    /* In two files that were joined, a seek may land in the second, and so miss the joint. */
    if (audio->has_sought && bwe_has_second_header(&audio->header, &audio->source))
        return true;
    return read_rows(audio, audio->block.floats, 1) || sf_error(audio->file);
}

static bwe_status check_end(bwe_audio *audio, bwe_error *err)
{
    const bwe_audio_header *header = &audio->header;
    BWE_TRY(bwe_check_trailer(header, &audio->source, err));
    if (header->container == BWE_AUDIO_OGG && audio->position < (uint64_t)audio->info.frames)
        return fail_at(audio, 0, "damaged or cut short; copy it again", err);
    if (audio->file && !value_bytes(audio) && (header->open_ended || !header->container) &&
        audio->source.size >= header->start + BWE_LONGEST_CODED_BYTES)
        return fail_at(audio, 0, "coded audio of no stated length may take 1 GB; split it", err);
    const uint64_t unit = audio->view.is_gsm ? BWE_GSM_FRAME_BYTES : bwe_max(value_bytes(audio), 1);
    if (audio->position < header->samples || (!header->container && audio->source.size % unit))
        return fail_at(audio, 0, "cut short; copy it again", err);
    if (header->samples && has_more_flac(audio))
        return fail_at(audio, 0,
                       "goes on past the length in its header; give joined files one by one", err);
    return bwe_seekable_check(&audio->source, err);
}

/* The samples after the current position that the blocks read so far hold. */
static uint64_t samples_at_hand(const bwe_audio *audio)
{
    const bwe_audio_header *header = &audio->header;
    const uint64_t end = bwe_min(
        audio->source.size, header->end && !header->open_ended ? header->end : audio->view.end);
    const uint64_t samples =
        bwe_samples_in_blocks(&audio->info, header->block_bytes, end - bwe_min(header->start, end));
    return samples - bwe_min(audio->position, samples);
}

/* Fills values[count][channels], and returns how many rows it got. */
static size_t decode(bwe_audio *audio, float *values, size_t count)
{
    if (!audio->file)
        return bwe_mp3_read(&audio->mp3, values, count);
    /* A pipe's next block is read when its first sample is asked for. Only then is it known whether
     * that sample exists. */
    size_t got = 0;
    for (size_t step = 1; step && got < count; got += step) {
        const uint64_t at_hand = samples_at_hand(audio);
        const size_t wanted = at_hand > got ? bwe_min(at_hand, count) - got : 1;
        step = read_rows(audio, values + got * audio->info.channels, wanted);
        if (sf_error(audio->file) || samples_at_hand(audio) < got + step)
            break;
    }
    return got;
}

/* Copies the chosen channel out of audio->block. If none was chosen, all must be equal. */
static bwe_status choose_channel(const bwe_audio *audio, float *samples, size_t count,
                                 bwe_error *err)
{
    const int channels = audio->info.channels, chosen = audio->options.channel;
    const float *values = audio->block.floats;
    for (size_t i = 0; i < count; i++, values += channels) {
        samples[i] = values[chosen ? chosen - 1 : 0];
        for (int other = 1; !chosen && other < channels; other++)
            if (values[other] != values[0] && !isnan(values[0]))
                return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_CHANNELS_DIFFER,
                                        "%s: at %.3f s: its channels differ", bwe_audio_name(audio),
                                        (double)(audio->position + i) / audio->info.samplerate);
    }
    return BWE_OK;
}

static bwe_status check_range(const bwe_audio *audio, const float *samples, size_t count,
                              bwe_error *err)
{
    const size_t channels = (size_t)bwe_audio_channels(audio);
    count *= channels;
    int faults = 0; /* the first loop has no early exit, so that it is vectorized */
    for (size_t i = 0; i < count; i++)
        faults |= !(fabsf(samples[i]) <= BWE_MAX_SAMPLE);
    for (size_t i = 0; faults && i < count; i++)
        if (!(fabsf(samples[i]) <= BWE_MAX_SAMPLE))
            return fail_at(audio, i / channels,
                           isfinite(samples[i])
                               ? "a sample is far beyond full scale; scale float audio to [-1, 1]"
                               : "a sample is NaN or infinite; mend or drop the file",
                           err);
    return BWE_OK;
}

static bwe_status read_block(bwe_audio *audio, float *samples, size_t max, size_t *got,
                             bwe_error *err)
{
    const bool mono = audio->info.channels == 1;
    const size_t wanted = bwe_min(max, BLOCK_VALUES / audio->info.channels);
    const uint64_t declared = audio->header.samples;
    const size_t count = declared ? bwe_min(wanted, declared - audio->position) : wanted;
    if (mono && (value_bytes(audio) == 1 || value_bytes(audio) == 2)) {
        /* libsndfile's own conversion to float costs more than the analysis. */
        *got = (size_t)sf_readf_short(audio->file, audio->block.shorts, (sf_count_t)count);
        bwe_analysis()->pcm16_to_float(audio->block.shorts, *got, samples);
        if (!audio->header.container && value_bytes(audio) == 2 && !audio->has_sought &&
            !audio->view.fault)
            BWE_TRY(bwe_g711_test_add(&audio->g711, audio->block.shorts, *got,
                                      bwe_audio_name(audio), err));
    } else {
        const bool keeps_all = bwe_audio_channels(audio) == audio->info.channels;
        *got = decode(audio, keeps_all ? samples : audio->block.floats, count);
        if (!keeps_all)
            BWE_TRY(choose_channel(audio, samples, *got, err));
        BWE_TRY(check_range(audio, samples, *got, err));
    }
    audio->position += *got;
    BWE_TRY(bwe_seekable_check(&audio->source, err));
    if (audio->mp3.fault || audio->view.fault)
        return fail_at(audio, 0, audio->file ? audio->view.fault : audio->mp3.fault, err);
    if (audio->file && sf_error(audio->file))
        return fail_at(audio, 0, "damaged or cut short; copy it again", err);
    audio->ended = *got < wanted;
    return audio->ended ? check_end(audio, err) : BWE_OK;
}

static uint64_t left_to_skip(const bwe_audio *audio)
{
    return audio->options.skip - bwe_min(audio->position, audio->options.skip);
}

bwe_status bwe_audio_read(bwe_audio *audio, float *samples, size_t max, size_t *got, bwe_error *err)
{
    for (*got = 0; *got < max && !audio->ended;) {
        /* The samples to skip are decoded into the caller's buffer too, and then overwritten. */
        const uint64_t unwanted = left_to_skip(audio);
        size_t count;
        BWE_TRY(read_block(audio, samples + *got * (size_t)bwe_audio_channels(audio),
                           unwanted ? bwe_min(max, unwanted) : max - *got, &count, err));
        *got += unwanted ? 0 : count;
    }
    bwe_bandwidth_add(&audio->bandwidth, samples, *got);
    return BWE_OK;
}

bwe_status bwe_audio_check_skip(const bwe_audio *audio, bwe_error *err)
{
    if (!audio->position || audio->position > audio->options.skip)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA,
                    "%s: has only %" PRIu64 " samples, so none is left after the delay",
                    bwe_audio_name(audio), audio->position);
}

bwe_status bwe_audio_verify(const char *path, const bwe_audio_options *options, bwe_error *err)
{
    float samples[BLOCK_VALUES] = {0};
    bwe_audio *audio;
    BWE_TRY(bwe_audio_open(&audio, path, options, err));
    const size_t step = BLOCK_VALUES / (size_t)bwe_audio_channels(audio);
    bwe_status status = BWE_OK;
    for (size_t got = step; status == BWE_OK && got == step;)
        status = bwe_audio_read(audio, samples, step, &got, err);
    bwe_audio_destroy(audio);
    return status;
}

bwe_band_powers bwe_audio_band_powers(const bwe_audio *audio)
{
    return audio->bandwidth.powers;
}

size_t bwe_audio_ready(const bwe_audio *audio, size_t count, int patience_ms)
{
    if (audio->ended)
        return count;
    const uint64_t unit = (uint64_t)audio->info.channels * (uint64_t)value_bytes(audio);
    const uint64_t unwanted = left_to_skip(audio);
    const uint64_t start = audio->view.base + audio->view.cursor + unwanted * unit;
    const bool is_coded = !unit || audio->header.container == BWE_AUDIO_FLAC;
    const uint64_t end = start + count * unit + (is_coded ? CODEC_READ_AHEAD : 0);
    const uint64_t arrived = bwe_seekable_arrived(&audio->source, end, patience_ms);
    if (arrived >= end)
        return count;
    return is_coded ? 0 : (arrived - bwe_min(arrived, start)) / unit;
}

bool bwe_audio_would_wait(const bwe_audio *audio, size_t count)
{
    return bwe_audio_ready(audio, count, 0) < count;
}

uint64_t bwe_audio_seekable_length(const bwe_audio *audio)
{
    const bool is_flac = audio->header.container == BWE_AUDIO_FLAC;
    const uint64_t length = is_flac ? audio->header.samples : (uint64_t)audio->info.frames;
    if (!audio->source.input->is_file || !value_bytes(audio))
        return 0;
    return length - bwe_min(length, audio->options.skip);
}

bwe_status bwe_audio_seek(bwe_audio *audio, uint64_t position, bwe_error *err)
{
    audio->position = position + audio->options.skip;
    audio->ended = false;
    audio->has_sought = true;
    if (audio->file && sf_seek(audio->file, (sf_count_t)audio->position, SEEK_SET) >= 0)
        return BWE_OK;
    BWE_TRY(bwe_seekable_check(&audio->source, err));
    return fail_at(audio, 0, "damaged or cut short; copy it again", err);
}
