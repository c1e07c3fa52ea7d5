/* Writes audio in the format that the extension of the output's name stands for. A name with no
 * extension of audio, such as standard output's, gets WAV. */
#ifndef BWEKIT_IO_AUDIO_WRITER_H
#define BWEKIT_IO_AUDIO_WRITER_H

#include "bwekit/stream.h"

typedef struct bwe_audio_writer bwe_audio_writer;

/* `length` is the samples that each channel will have, or 0 if that is unknown. It goes into the
 * header of a WAV on a pipe, which cannot be mended afterwards. The output must outlive the writer.
 * Fails with BWE_EINVAL if the format cannot be written, or not with this rate and these channels,
 * or not to a pipe. */
BWE_MUST_USE bwe_status bwe_audio_writer_open(bwe_audio_writer **out, bwe_output *output, int rate,
                                              int channels, uint64_t length, bwe_error *err);
void bwe_audio_writer_destroy(bwe_audio_writer *writer);

/* Adds samples[count][channels]. */
BWE_MUST_USE bwe_status bwe_audio_writer_write(bwe_audio_writer *writer, const int16_t *samples,
                                               size_t count, bwe_error *err);

/* Passes on what has been written, for a program that waits at the other end of a pipe. In WAV and
 * in headerless PCM or G.711, that is every sample. Other codecs keep an incomplete block. */
BWE_MUST_USE bwe_status bwe_audio_writer_flush(bwe_audio_writer *writer, bwe_error *err);

/* Writes the last block, and the true length in the header. The caller then commits the output. */
BWE_MUST_USE bwe_status bwe_audio_writer_finish(bwe_audio_writer *writer, bwe_error *err);

#endif
