/* Codecs such as GSM and ADPCM code samples in blocks. When their input runs out, libsndfile goes
 * on decoding up to the length in the header, so the true end has to be found from the bytes. */
#ifndef BWEKIT_IO_AUDIO_BLOCKS_H
#define BWEKIT_IO_AUDIO_BLOCKS_H

#include <sndfile.h>
#include <stdint.h>

#define BWE_NOT_IN_BLOCKS UINT64_MAX

/* The samples of each channel that this many bytes hold, or BWE_NOT_IN_BLOCKS for other codings.
 * block_bytes is the size of an ADPCM block, from the header of a WAV or Wave64 file. */
uint64_t bwe_samples_in_blocks(const SF_INFO *info, uint64_t block_bytes, uint64_t bytes);

#endif
