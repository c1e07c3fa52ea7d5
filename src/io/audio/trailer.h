/* What follows the samples of a file. Chunks, tags and padding do not matter. Anything else is
 * audio that the header does not count, as when a recorder was stopped or two files were joined.
 * Samples can look like any name, so metadata is known by sizes that add up to the end of the
 * input. */
#ifndef BWEKIT_IO_AUDIO_TRAILER_H
#define BWEKIT_IO_AUDIO_TRAILER_H

#include "io/audio/header.h"

/* Returns where the run of metadata that starts at `offset` ends. If *is_all is set, nothing of
 * substance follows that, and a pipe has been read to its end. */
uint64_t bwe_skip_metadata(const bwe_audio_header *header, bwe_seekable *source, uint64_t offset,
                           bool *is_all);

/* Call this after the last sample. It fails if the input ended before header->end, or if more than
 * metadata follows there. */
BWE_MUST_USE bwe_status bwe_check_trailer(const bwe_audio_header *header, bwe_seekable *source,
                                          bwe_error *err);

#endif
