/* Reads one channel of an audio file. header.c finds the samples, and libsndfile or libmpg123
 * decodes them. libsndfile reads through callbacks that show it a view: the range of the input's
 * bytes that it should take for the whole file. */
#include "bwekit/audio.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/header.h"
#include "io/audio/mp3.h"
#include "io/identify.h"
#include "kernels/analysis.h"

#include <math.h>
#include <pthread.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

/* A decoder may read up to CODEC_READ_AHEAD bytes beyond the samples that it is asked for. */
enum { BLOCK_VALUES = 1 << 14, CODEC_READ_AHEAD = 1 << 13, ID3V1_BYTES = 128 };

static const uint64_t END_OF_INPUT = INT64_MAX >> 1;

struct bwe_audio {
    bwe_seekable source;
    bwe_audio_header header;
    bwe_audio_options options;
    uint64_t base, length; /* of the view, in bytes of the input */
    uint64_t cursor;       /* libsndfile's position in the view */
    bool read_past_end;    /* libsndfile has asked for bytes beyond the end of the view */
    SNDFILE *file;         /* NULL for MP3 */
    bwe_mp3 mp3;
    SF_INFO info;      /* for MP3, only the rate and the channels are set */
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
    /* libsndfile may ask for more than the samples. On a pipe, that would consume the bytes after
     * them, which have yet to be checked. */
    const size_t wanted =
        audio->cursor < audio->length ? bwe_min((size_t)size, audio->length - audio->cursor) : 0;
    const size_t got =
        bwe_seekable_read(&audio->source, audio->base + audio->cursor, bytes, wanted);
    audio->cursor += got;
    audio->read_past_end |= got < (size_t)size;
    return (sf_count_t)got;
}

const char *bwe_audio_name(const bwe_audio *audio)
{
    return audio->source.input->name;
}

int bwe_audio_rate(const bwe_audio *audio)
{
    return audio->info.samplerate;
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

/* Has libsndfile open the input from byte `start` up to `end`, or to its own end if that is sooner.
 * For headerless samples, audio->info must describe them. */
static bwe_status open_view(bwe_audio *audio, uint64_t start, uint64_t end, bwe_error *err)
{
    end = audio->source.input->is_file ? bwe_min(end, audio->source.size) : end;
    audio->base = start;
    audio->length = end - bwe_min(start, end);
    audio->cursor = 0;
    static SF_VIRTUAL_IO view = {view_length, view_seek, view_read, NULL, view_tell};
    /* libsndfile keeps the cause of a failed open in a global, which every open overwrites. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    audio->file = sf_open_virtual(&view, SFM_READ, &audio->info, audio);
    if (!audio->file)
        bwe_describe(err, BWE_CAUSE_OTHER,
                     "%s: damaged, cut short or in a coding that libsndfile lacks: %s",
                     bwe_audio_name(audio), sf_strerror(NULL));
    pthread_mutex_unlock(&lock);
    audio->read_past_end = false;
    BWE_TRY(bwe_seekable_check(&audio->source, err));
    return audio->file ? BWE_OK : BWE_EDATA;
}

static bwe_status open_headerless(bwe_audio *audio, bwe_error *err)
{
    unsigned char bytes[BWE_IDENTIFY_BYTES];
    const size_t size = bwe_seekable_read(&audio->source, 0, bytes, sizeof bytes);
    BWE_TRY(bwe_seekable_check(&audio->source, err));
    const bwe_content content = bwe_identify(bytes, size);
    const char *name = bwe_audio_name(audio);
    /* Samples can be mistaken for the binary formats that have no magic number, and a first sample
     * of -2 looks like UTF-16's byte order mark. So those guesses are not held against them. */
    const bool is_text = content == BWE_CONTENT_TEXT || content == BWE_CONTENT_SCP;
    if (content < BWE_CONTENT_UTF16 || is_text)
        return bwe_fail_because(err, BWE_EDATA, is_text ? BWE_CAUSE_TEXT_AS_AUDIO : BWE_CAUSE_OTHER,
                                "%s: %s %s, where audio belongs", name, size ? "seems to be" : "is",
                                bwe_content_name(content));
    if (!audio->options.raw_rate)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_UNKNOWN_AUDIO,
                                "%s: is in no audio format that we know", name);
    const int format = SF_FORMAT_RAW | SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE;
    audio->info = (SF_INFO){.samplerate = audio->options.raw_rate, .channels = 1, .format = format};
    return open_view(audio, 0, END_OF_INPUT, err);
}

static bwe_status open_container(bwe_audio *audio, bwe_error *err)
{
    const bwe_audio_header *header = &audio->header;
    bwe_seekable *source = &audio->source;
    /* If the view ends with the samples, libsndfile does not look for chunks beyond them, which a
     * pipe could not give yet. Only AIFF and CAF may keep a chunk there that it needs. */
    const bool looks_beyond = header->open_ended || header->container == BWE_AUDIO_AIFF ||
                              header->container == BWE_AUDIO_CAF;
    uint64_t end =
        !header->end || (source->input->is_file && looks_beyond) ? END_OF_INPUT : header->end;
    /* Some players append an ID3v1 tag to a FLAC file, and libFLAC would take it for damage. */
    char tag[4] = "";
    if (header->container == BWE_AUDIO_FLAC && source->input->is_file && source->size > ID3V1_BYTES)
        bwe_seekable_read(source, source->size - ID3V1_BYTES, tag, 3);
    if (strcmp(tag, "TAG") == 0)
        end = source->size - ID3V1_BYTES;
    BWE_TRY(open_view(audio, header->origin, end, err));
    if (!header->open_ended || !value_bytes(audio))
        return BWE_OK;
    /* libsndfile would stop at the dummy length, so the samples are opened again as headerless
     * ones, in the coding that it has found in the header. */
    const bool swapped = sf_command(audio->file, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
    sf_close(audio->file);
    audio->info.format = SF_FORMAT_RAW | (audio->info.format & SF_FORMAT_SUBMASK) |
                         (swapped ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
    return open_view(audio, header->start, END_OF_INPUT, err);
}

static bwe_status open_decoder(bwe_audio *audio, const char *path, bwe_error *err)
{
    BWE_TRY(bwe_seekable_open(&audio->source, path, err));
    BWE_TRY(bwe_audio_header_read(&audio->header, &audio->source, err));
    if (audio->header.container == BWE_AUDIO_MP3) {
        BWE_TRY(bwe_mp3_open(&audio->mp3, &audio->source, err));
        audio->info =
            (SF_INFO){.samplerate = (int)audio->mp3.rate, .channels = audio->mp3.channels};
    } else {
        BWE_TRY((audio->header.container ? open_container : open_headerless)(audio, err));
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

static bwe_status check_end(bwe_audio *audio, bwe_error *err)
{
    const bwe_audio_container container = audio->header.container;
    BWE_TRY(bwe_audio_header_check_end(&audio->header, &audio->source, err));
    /* FLAC and Ogg give their length in samples, though FLAC written to a pipe gives none. */
    const bool has_length = audio->info.frames != SF_COUNT_MAX;
    const bool lacks_samples = audio->position < (uint64_t)audio->info.frames;
    if (container == BWE_AUDIO_OGG && (audio->header.wrong_file_size || lacks_samples))
        return fail_at(audio, 0,
                       "cut short, or a chain of Ogg streams; copy it again, or convert it", err);
    const bool has_half_a_sample = !container && audio->source.size % 2;
    if (audio->header.wrong_file_size || has_half_a_sample ||
        (container == BWE_AUDIO_FLAC && has_length && lacks_samples))
        return fail_at(audio, 0, "cut short; copy it again", err);
    return BWE_OK;
}

/* Fills values[count][channels], and returns how many rows it got. */
static size_t decode(bwe_audio *audio, float *values, size_t count)
{
    if (!audio->file)
        return bwe_mp3_read(&audio->mp3, values, count);
    if (value_bytes(audio) || !audio->header.end || audio->header.container == BWE_AUDIO_CAF)
        return (size_t)sf_readf_float(audio->file, values, (sf_count_t)count);
    /* When the input of a block codec such as GSM or ADPCM runs out, libsndfile decodes the last
     * block again and again, up to the length in the header. So samples are taken one by one, and
     * the first for which it reads past the end of the input is the end. */
    size_t got = 0;
    while (got < count && sf_readf_float(audio->file, values + got * audio->info.channels, 1) &&
           !audio->read_past_end)
        got++;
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
    int faults = 0; /* the first loop has no early exit, so that it is vectorized */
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
        bwe_analysis()->pcm16_to_float(audio->block.shorts, *got, samples);
    } else {
        *got = decode(audio, mono ? samples : audio->block.floats, count);
        if (!mono)
            BWE_TRY(choose_channel(audio, samples, *got, err));
        BWE_TRY(check_range(audio, samples, *got, err));
    }
    audio->position += *got;
    BWE_TRY(bwe_seekable_check(&audio->source, err));
    if (audio->mp3.fault)
        return fail_at(audio, 0, audio->mp3.fault, err);
    if (audio->file && sf_error(audio->file))
        return fail_at(audio, 0, "damaged or cut short; copy it again", err);
    audio->ended = *got < count;
    return audio->ended ? check_end(audio, err) : BWE_OK;
}

bwe_status bwe_audio_read(bwe_audio *audio, float *samples, size_t max, size_t *got, bwe_error *err)
{
    for (*got = 0; *got < max && !audio->ended;) {
        /* The samples to skip are decoded into the caller's buffer too, and then overwritten. */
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
    return !audio->ended && !bwe_seekable_has_ready(&audio->source, bytes + CODEC_READ_AHEAD);
}

uint64_t bwe_audio_seekable_length(const bwe_audio *audio)
{
    const uint64_t length = (uint64_t)audio->info.frames;
    if (!audio->source.input->is_file || !value_bytes(audio) || length == SF_COUNT_MAX)
        return 0;
    return length - bwe_min(length, audio->options.skip);
}

bwe_status bwe_audio_seek(bwe_audio *audio, uint64_t position, bwe_error *err)
{
    audio->position = position + audio->options.skip;
    audio->ended = false;
    if (audio->file && sf_seek(audio->file, (sf_count_t)audio->position, SEEK_SET) >= 0)
        return BWE_OK;
    BWE_TRY(bwe_seekable_check(&audio->source, err));
    return fail_at(audio, 0, "damaged or cut short; copy it again", err);
}
