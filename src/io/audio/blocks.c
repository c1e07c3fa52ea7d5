#include "io/audio/blocks.h"

#include "io/audio/frames.h"

/* An ADPCM block has a header for each channel, which holds its first samples, and then 4 bits for
 * each of the others. The last block of a file may be short. */
static uint64_t adpcm_block(const SF_INFO *info, uint64_t bytes)
{
    const uint64_t channels = (uint64_t)info->channels;
    if ((info->format & SF_FORMAT_SUBMASK) == SF_FORMAT_MS_ADPCM)
        return bytes < 7 * channels ? 0 : 2 + 2 * (bytes - 7 * channels) / channels;
    /* IMA's channels take turns every 4 bytes. */
    return bytes < 4 * channels ? 0 : 1 + 8 * (bytes / (4 * channels) - 1);
}

uint64_t bwe_samples_in_blocks(const SF_INFO *info, uint64_t block_bytes, uint64_t bytes)
{
    const int container = info->format & SF_FORMAT_TYPEMASK;
    switch (info->format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_IMA_ADPCM:
    case SF_FORMAT_MS_ADPCM:
        if (!block_bytes) /* AIFF's "ima4" */
            return bytes / (34 * (uint64_t)info->channels) * 64;
        return bytes / block_bytes * adpcm_block(info, block_bytes) +
               adpcm_block(info, bytes % block_bytes);
    case SF_FORMAT_GSM610: /* WAV packs two frames into 65 bytes */
        return container == SF_FORMAT_WAV || container == SF_FORMAT_W64
                   ? bytes / 65 * 320
                   : bytes / BWE_GSM_FRAME_BYTES * 160;
    case SF_FORMAT_G723_24:
        return bytes * 8 / 3;
    case SF_FORMAT_G721_32:
        return bytes * 8 / 4;
    case SF_FORMAT_G723_40:
        return bytes * 8 / 5;
    case SF_FORMAT_NMS_ADPCM_16:
        return bytes / 42 * 160;
    case SF_FORMAT_NMS_ADPCM_24:
        return bytes / 62 * 160;
    case SF_FORMAT_NMS_ADPCM_32:
        return bytes / 82 * 160;
    default:
        return BWE_NOT_IN_BLOCKS;
    }
}
