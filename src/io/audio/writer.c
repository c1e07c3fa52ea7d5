#include "io/audio/writer.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/extension.h"
#include "io/audio/view.h"
#include "io/audio/wav.h"
#include "io/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct bwe_audio_writer {
    bwe_output *output;
    SF_INFO info;
    SNDFILE *file;         /* NULL for WAV */
    uint64_t samples;      /* of each channel */
    uint64_t size, cursor; /* the bytes that libsndfile has written, and its position in them */
    bwe_status status;     /* the first failure, since libsndfile's callbacks cannot report one */
    bwe_error error;
};

static sf_count_t output_length(void *writer)
{
    return (sf_count_t)((bwe_audio_writer *)writer)->size;
}

static sf_count_t output_tell(void *writer)
{
    return (sf_count_t)((bwe_audio_writer *)writer)->cursor;
}

static sf_count_t output_seek(sf_count_t offset, int whence, void *context)
{
    bwe_audio_writer *self = context;
    const uint64_t from = whence == SEEK_CUR ? self->cursor : whence == SEEK_END ? self->size : 0;
    if (from + (uint64_t)offset > self->size)
        return -1;
    self->cursor = from + (uint64_t)offset;
    return output_tell(self);
}

/* libsndfile goes back to write a header again once it knows the length. */
static sf_count_t output_write(const void *bytes, sf_count_t count, void *context)
{
    bwe_audio_writer *self = context;
    const size_t size = (size_t)count, back = self->size - self->cursor, old = bwe_min(size, back);
    if (self->status == BWE_OK && old)
        self->status = bwe_output_amend(self->output, back, bytes, old, &self->error);
    if (self->status == BWE_OK)
        self->status =
            bwe_output_write(self->output, (const char *)bytes + old, size - old, &self->error);
    self->cursor += size;
    self->size += size - old;
    return count;
}

static bwe_status check_output(const bwe_audio_writer *self, bwe_error *err)
{
    if (self->status != BWE_OK && err)
        *err = self->error;
    return self->status;
}

/* Whether a reader needs the length that libsndfile puts into the header at the end. */
static bool must_rewind(int format)
{
    const int container = format & SF_FORMAT_TYPEMASK;
    return container != SF_FORMAT_RAW && container != SF_FORMAT_FLAC && container != SF_FORMAT_OGG;
}

static bwe_status open_encoder(bwe_audio_writer *self, const bwe_audio_type *type, bwe_error *err)
{
    const char *name = bwe_output_name(self->output);
    const SF_INFO info = self->info;
    if (!type->format)
        return bwe_fail(err, BWE_EINVAL,
                        "%s: this format cannot be written; name a .wav or a .flac", name);
    if (type->rate && (type->rate != info.samplerate || info.channels != 1))
        return bwe_fail(err, BWE_EINVAL,
                        "%s: such a file holds 1 channel at %d Hz, and this audio has %d at %d Hz; "
                        "name a .wav or a .flac",
                        name, type->rate, info.channels, info.samplerate);
    struct stat file;
    if (must_rewind(type->format) && stat(name, &file) == 0 && !S_ISREG(file.st_mode))
        return bwe_fail(err, BWE_EINVAL, "%s: this format needs a regular file; name a .wav", name);
    static SF_VIRTUAL_IO calls = {output_length, output_seek, NULL, output_write, output_tell};
    char cause[BWE_SNDFILE_CAUSE_BYTES];
    self->info.format = type->format;
    self->file = bwe_sndfile_open(&calls, SFM_WRITE, &self->info, self, cause);
    if (!self->file)
        return bwe_fail(err, BWE_EINVAL,
                        "%s: cannot write %d channel%s at %d Hz in this format: %s", name,
                        info.channels, info.channels == 1 ? "" : "s", info.samplerate, cause);
    /* Otherwise a FLAC or MP3 file of no samples would get no header. */
    const int container = type->format & SF_FORMAT_TYPEMASK;
    if (container == SF_FORMAT_FLAC || container == SF_FORMAT_MPEG)
        sf_command(self->file, SFC_UPDATE_HEADER_NOW, NULL, 0);
    return check_output(self, err);
}

bwe_status bwe_audio_writer_open(bwe_audio_writer **out, bwe_output *output, int rate, int channels,
                                 uint64_t length, bwe_error *err)
{
    *out = NULL;
    if (rate < 1 || rate > BWE_MAX_RATE || channels < 1 || channels > BWE_MAX_CHANNELS)
        return bwe_fail(err, BWE_EINVAL, "audio has 1 to %d channels, at 1 to %d Hz",
                        BWE_MAX_CHANNELS, BWE_MAX_RATE);
    bwe_audio_writer *self = calloc(1, sizeof *self);
    if (!self)
        return bwe_fail_memory(err);
    self->output = output;
    self->info = (SF_INFO){.samplerate = rate, .channels = channels};
    const char *name = bwe_output_name(output);
    const bwe_audio_type *type = bwe_audio_type_of(name, strlen(name));
    const bwe_wav_header header =
        bwe_wav_header_for(rate, channels, length ? length : BWE_WAV_UNKNOWN_LENGTH);
    const bwe_status status = !type || (type->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_WAV
                                  ? bwe_output_write(output, &header, sizeof header, err)
                                  : open_encoder(self, type, err);
    if (status == BWE_OK)
        *out = self;
    else
        bwe_audio_writer_destroy(self);
    return status;
}

void bwe_audio_writer_destroy(bwe_audio_writer *writer)
{
    if (writer && writer->file) {
        writer->status = BWE_ESTOPPED; /* unfinished audio must not get the end of a whole file */
        sf_close(writer->file);
    }
    free(writer);
}

static bwe_status fail_to_encode(const bwe_audio_writer *self, int code, bwe_error *err)
{
    return bwe_fail(err, BWE_EIO, "%s: cannot encode: %s", bwe_output_name(self->output),
                    sf_error_number(code));
}

bwe_status bwe_audio_writer_write(bwe_audio_writer *writer, const int16_t *samples, size_t count,
                                  bwe_error *err)
{
    writer->samples += count;
    if (!writer->file)
        return bwe_output_write(writer->output, samples,
                                count * writer->info.channels * sizeof *samples, err);
    if (sf_writef_short(writer->file, samples, (sf_count_t)count) != (sf_count_t)count)
        return fail_to_encode(writer, sf_error(writer->file), err);
    return check_output(writer, err);
}

bwe_status bwe_audio_writer_flush(bwe_audio_writer *writer, bwe_error *err)
{
    return bwe_output_flush(writer->output, err);
}

bwe_status bwe_audio_writer_finish(bwe_audio_writer *writer, bwe_error *err)
{
    if (!writer->samples && (writer->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_OPUS)
        return bwe_fail(err, BWE_EDATA, "%s: there are no samples, and an Opus file needs some",
                        bwe_output_name(writer->output));
    if (writer->file) {
        const int code = sf_close(writer->file);
        writer->file = NULL;
        return code ? fail_to_encode(writer, code, err) : check_output(writer, err);
    }
    const bwe_wav_header header =
        bwe_wav_header_for(writer->info.samplerate, writer->info.channels, writer->samples);
    return bwe_output_amend(writer->output, sizeof header + writer->samples * header.block_bytes,
                            &header, sizeof header, err);
}
