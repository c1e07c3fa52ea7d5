#include "bwekit/audio.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/header.h"
#include "io/identify.h"
#include "kernels/analysis.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 14, CODEC_READ_AHEAD = 1 << 13, ID3_BYTES = 128 };
static const uint64_t ENDLESS = INT64_MAX >> 1;

struct bwe_audio {
    bwe_seekable tape;
    bwe_audio_header header;
    bwe_audio_options options;
    uint64_t base, length, cursor; /* the bytes that libsndfile sees, and its place in them */
    bool starved;                  /* it has asked for bytes past the end of the input */
    SNDFILE *file;
    SF_INFO info;
    uint64_t position; /* in samples, the skipped ones included */
    bool ended;
    union {
        short shorts[BLOCK_VALUES];
        float floats[BLOCK_VALUES];
    } block;
};

static sf_count_t view_length(void *audio)
{
    return (sf_count_t)((bwe_audio *)audio)->length;
}

static sf_count_t view_tell(void *audio)
{
    return (sf_count_t)((bwe_audio *)audio)->cursor;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *context)
{
    bwe_audio *audio = context;
    const uint64_t from = whence == SEEK_CUR   ? audio->cursor
                          : whence == SEEK_END ? audio->length
                                               : 0;
    if (from + (uint64_t)offset > INT64_MAX)
        return -1;
    audio->cursor = from + (uint64_t)offset;
    return view_tell(audio);
}

static sf_count_t view_read(void *bytes, sf_count_t size, void *context)
{
    bwe_audio *audio = context;
    /* libsndfile reads whole requests and trims them later, which would use up a pipe's trailer. */
    const size_t wanted =
        audio->cursor < audio->length ? bwe_min((size_t)size, audio->length - audio->cursor) : 0;
    const size_t got = bwe_seekable_read(&audio->tape, audio->base + audio->cursor, bytes, wanted);
    audio->cursor += got;
    audio->starved |= got < (size_t)size;
    return (sf_count_t)got;
}

const char *bwe_audio_name(const bwe_audio *audio)
{
    return audio->tape.input->name;
}

int bwe_audio_rate(const bwe_audio *audio)
{
    return audio->info.samplerate;
}

/* Bytes in one value, or 0 for a codec that works in blocks. */
static int value_bytes(const bwe_audio *audio)
{
    static const int bytes[] = {
        [SF_FORMAT_PCM_S8] = 1, [SF_FORMAT_PCM_U8] = 1, [SF_FORMAT_ULAW] = 1,
        [SF_FORMAT_ALAW] = 1,   [SF_FORMAT_PCM_16] = 2, [SF_FORMAT_PCM_24] = 3,
        [SF_FORMAT_PCM_32] = 4, [SF_FORMAT_FLOAT] = 4,  [SF_FORMAT_DOUBLE] = 8};
    const size_t coding = audio->info.format & SF_FORMAT_SUBMASK;
    return coding < BWE_COUNT(bytes) ? bytes[coding] : 0;
}

static bwe_status open_view(bwe_audio *audio, bwe_error *err)
{
    static SF_VIRTUAL_IO view = {view_length, view_seek, view_read, NULL, view_tell};
    /* The cause of a failed open is kept in a global, which every open overwrites. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    audio->cursor = 0;
    audio->file = sf_open_virtual(&view, SFM_READ, &audio->info, audio);
    if (!audio->file)
        bwe_describe(err, BWE_CAUSE_OTHER,
                     "%s: damaged, cut short or in a coding that libsndfile lacks: %s",
                     bwe_audio_name(audio), sf_strerror(NULL));
    pthread_mutex_unlock(&lock);
    audio->starved = false;
    BWE_TRY(bwe_seekable_check(&audio->tape, err));
    return audio->file ? BWE_OK : BWE_EDATA;
}

/* Opens all that follows the header as bare samples, which no length limits. */
static bwe_status open_bare(bwe_audio *audio, SF_INFO info, bwe_error *err)
{
    const bwe_input *input = audio->tape.input;
    audio->base = audio->header.start;
    audio->length = input->is_file ? input->size - bwe_min(audio->base, input->size) : ENDLESS;
    audio->info = info;
    return open_view(audio, err);
}

static bwe_status open_headerless(bwe_audio *audio, bwe_error *err)
{
    unsigned char bytes[BWE_IDENTIFY_BYTES];
    const size_t size = bwe_seekable_read(&audio->tape, 0, bytes, sizeof bytes);
    BWE_TRY(bwe_seekable_check(&audio->tape, err));
    const bwe_content content = bwe_identify(bytes, size);
    const char *name = bwe_audio_name(audio);
    if (content == BWE_CONTENT_AUDIO)
        return bwe_fail(err, BWE_EDATA, "%s: its header is damaged or cut short", name);
    /* Samples can pass for binary formats that have no magic, and -2 is UTF-16's. */
    const bool is_text = content == BWE_CONTENT_TEXT || content == BWE_CONTENT_SCP;
    if (content < BWE_CONTENT_UTF16 || is_text)
        return bwe_fail_because(err, BWE_EDATA, is_text ? BWE_CAUSE_TEXT_AS_AUDIO : BWE_CAUSE_OTHER,
                                "%s: %s %s, where audio belongs", name, size ? "seems to be" : "is",
                                bwe_content_name(content));
    if (!audio->options.raw_rate)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_UNKNOWN_AUDIO,
                                "%s: is in no audio format that we know", name);
    const int format = SF_FORMAT_RAW | SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE;
    return open_bare(
        audio, (SF_INFO){.samplerate = audio->options.raw_rate, .channels = 1, .format = format},
        err);
}

/* The size of a tag that some players append to FLAC files, and that libFLAC takes for damage. */
static uint64_t id3_trailer(bwe_audio *audio)
{
    const uint64_t size = audio->tape.input->size;
    char tag[3];
    return audio->header.container == BWE_AUDIO_FLAC && size > ID3_BYTES &&
                   bwe_seekable_read(&audio->tape, size - ID3_BYTES, tag, sizeof tag) ==
                       sizeof tag &&
                   memcmp(tag, "TAG", sizeof tag) == 0
               ? ID3_BYTES
               : 0;
}

static bwe_status open_container(bwe_audio *audio, bwe_error *err)
{
    const bwe_audio_header *header = &audio->header;
    const bwe_input *input = audio->tape.input;
    if (!input->is_file && header->container == BWE_AUDIO_OTHER)
        return bwe_fail(err, BWE_EDATA,
                        "%s: this format cannot be read from a pipe; name the file, or pipe WAV",
                        input->name);
    /* Told that the input ends with its samples, libsndfile does not look for chunks beyond them,
     * which only AIFF may need. */
    audio->length = header->end ? header->end : ENDLESS;
    if (input->is_file &&
        (header->open_ended || !header->end || header->container == BWE_AUDIO_AIFF))
        audio->length = input->size - id3_trailer(audio);
    BWE_TRY(open_view(audio, err));
    /* libsndfile stands at the first sample, and would pass over whatever follows the last. */
    if ((audio->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_CAF && value_bytes(audio))
        audio->header.end =
            audio->cursor +
            (uint64_t)audio->info.frames * (uint64_t)(audio->info.channels * value_bytes(audio));
    if (!header->open_ended || !value_bytes(audio))
        return BWE_OK;
    const bool swapped = sf_command(audio->file, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
    sf_close(audio->file);
    SF_INFO info = audio->info;
    info.format = SF_FORMAT_RAW | (info.format & SF_FORMAT_SUBMASK) |
                  (swapped ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
    return open_bare(audio, info, err);
}

/* An MP3 file may have no more of a header than the 11 set bits that start each frame. */
static bool is_bare_mp3(bwe_audio *audio)
{
    const char *extension = strrchr(bwe_audio_name(audio), '.');
    unsigned char sync[2];
    return extension && strcasecmp(extension, ".mp3") == 0 &&
           bwe_seekable_read(&audio->tape, 0, sync, 2) == 2 && sync[0] == 0xff && sync[1] >= 0xe0;
}

static bwe_status prepare(bwe_audio *audio, const char *path, bwe_error *err)
{
    BWE_TRY(bwe_seekable_open(&audio->tape, path, err));
    BWE_TRY(bwe_audio_header_read(&audio->header, &audio->tape, err));
    if (is_bare_mp3(audio))
        audio->header.container = BWE_AUDIO_OTHER;
    BWE_TRY(audio->header.container ? open_container(audio, err) : open_headerless(audio, err));
    audio->tape.keeps_head = false;
    const SF_INFO *info = &audio->info;
    if (info->samplerate > BWE_MAX_RATE)
        return bwe_fail(err, BWE_EDATA, "%s: is sampled at %d Hz; the limit is %d",
                        bwe_audio_name(audio), info->samplerate, BWE_MAX_RATE);
    if (audio->options.channel > info->channels)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_NO_SUCH_CHANNEL,
                                "%s: has no channel %d, only %d", bwe_audio_name(audio),
                                audio->options.channel, info->channels);
    return BWE_OK;
}

bwe_status bwe_audio_open(bwe_audio **out, const char *path, const bwe_audio_options *options,
                          bwe_error *err)
{
    *out = NULL;
    if (options->channel < 0 || options->raw_rate < 0)
        return bwe_fail(err, BWE_EINVAL, "a channel or a rate is negative");
    bwe_audio *audio = malloc(sizeof *audio);
    if (!audio)
        return bwe_fail_memory(err);
    memset(audio, 0, offsetof(bwe_audio, block));
    audio->options = *options;
    const bwe_status status = prepare(audio, path, err);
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
    bwe_seekable_close(&audio->tape);
    free(audio);
}

static bwe_status fail_at(const bwe_audio *audio, size_t ahead, const char *cause, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: at %.3f s: %s", bwe_audio_name(audio),
                    (double)(audio->position + ahead) / audio->info.samplerate, cause);
}

static bool log_mentions(const bwe_audio *audio, const char *words)
{
    char log[4096] = "";
    sf_command(audio->file, SFC_GET_LOG_INFO, log, sizeof log - 1);
    return strstr(log, words);
}

static bool ends_early(const bwe_audio *audio)
{
    const SF_INFO *info = &audio->info;
    const bool all_read = info->frames == SF_COUNT_MAX || audio->position >= (uint64_t)info->frames;
    switch (info->format & SF_FORMAT_TYPEMASK) {
    case SF_FORMAT_RAW:
        return audio->header.container == BWE_AUDIO_NONE && bwe_seekable_size(&audio->tape) % 2;
    case SF_FORMAT_FLAC:
        return !all_read;
    case SF_FORMAT_OGG: /* some encoders never mark the last page, so only a part of one tells */
        return !all_read || info->frames == SF_COUNT_MAX || log_mentions(audio, "Junk after");
    case SF_FORMAT_MPEG: /* without a Xing header, the length is an estimate */
        return info->frames != SF_COUNT_MAX &&
               1.02 * (double)audio->position < (double)info->frames;
    case SF_FORMAT_W64:
    case SF_FORMAT_CAF:
        return log_mentions(audio, "(should be");
    default:
        return false;
    }
}

static bwe_status check_end(bwe_audio *audio, bwe_error *err)
{
    BWE_TRY(bwe_seekable_check(&audio->tape, err));
    BWE_TRY(bwe_audio_header_check_end(&audio->header, &audio->tape, err));
    const char *cause = (audio->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG
                            ? "cut short, or a chain of Ogg streams; copy it again, or convert it"
                            : "cut short; copy it again";
    return ends_early(audio) ? fail_at(audio, 0, cause, err) : BWE_OK;
}

/* Past the end of its input, a block codec goes on decoding its last block for as long as the
 * header says. The first sample for which it asked in vain is the end. */
static size_t decode_to_starvation(bwe_audio *audio, float *values, size_t count)
{
    size_t got = 0;
    while (got < count && sf_readf_float(audio->file, values + got * audio->info.channels, 1) &&
           !audio->starved)
        got++;
    return got;
}

static size_t decode(bwe_audio *audio, float *values, size_t count)
{
    if (!value_bytes(audio) && audio->header.end)
        return decode_to_starvation(audio, values, count);
    return (size_t)sf_readf_float(audio->file, values, (sf_count_t)count);
}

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
    int faults = 0;
    for (size_t i = 0; i < count; i++)
        faults |= !(fabsf(samples[i]) <= BWE_MAX_SAMPLE);
    for (size_t i = 0; faults && i < count; i++)
        if (!(fabsf(samples[i]) <= BWE_MAX_SAMPLE))
            return fail_at(audio, i,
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
    const size_t count = bwe_min(max, BLOCK_VALUES / audio->info.channels);
    if (mono && (value_bytes(audio) == 1 || value_bytes(audio) == 2)) {
        /* libsndfile's own conversion to float costs more than the analysis. */
        *got = (size_t)sf_readf_short(audio->file, audio->block.shorts, (sf_count_t)count);
        bwe_analysis()->widen(audio->block.shorts, *got, samples);
    } else {
        *got = decode(audio, mono ? samples : audio->block.floats, count);
        if (!mono)
            BWE_TRY(choose_channel(audio, samples, *got, err));
        BWE_TRY(check_range(audio, samples, *got, err));
    }
    audio->position += *got;
    BWE_TRY(bwe_seekable_check(&audio->tape, err));
    if (sf_error(audio->file))
        return fail_at(audio, 0, "damaged or cut short; copy it again", err);
    audio->ended = *got < count;
    return audio->ended ? check_end(audio, err) : BWE_OK;
}

bwe_status bwe_audio_read(bwe_audio *audio, float *samples, size_t max, size_t *got, bwe_error *err)
{
    for (*got = 0; *got < max && !audio->ended;) {
        const uint64_t unwanted =
            audio->options.skip - bwe_min(audio->position, audio->options.skip);
        size_t count;
        BWE_TRY(read_block(audio, samples + *got, unwanted ? bwe_min(max, unwanted) : max - *got,
                           &count, err));
        *got += unwanted ? 0 : count;
    }
    return BWE_OK;
}

bool bwe_audio_would_wait(const bwe_audio *audio, size_t count)
{
    const size_t bytes = count * (size_t)(audio->info.channels * value_bytes(audio));
    return !audio->ended && !bwe_seekable_has_ready(&audio->tape, bytes + CODEC_READ_AHEAD);
}

uint64_t bwe_audio_seekable_length(const bwe_audio *audio)
{
    const uint64_t length = (uint64_t)audio->info.frames;
    if (!audio->tape.input->is_file || !value_bytes(audio) || length == SF_COUNT_MAX)
        return 0;
    return length - bwe_min(length, audio->options.skip);
}

bwe_status bwe_audio_seek(bwe_audio *audio, uint64_t position, bwe_error *err)
{
    audio->position = position + audio->options.skip;
    audio->ended = false;
    if (sf_seek(audio->file, (sf_count_t)audio->position, SEEK_SET) >= 0)
        return BWE_OK;
    BWE_TRY(bwe_seekable_check(&audio->tape, err));
    return fail_at(audio, 0, "damaged or cut short; copy it again", err);
}
