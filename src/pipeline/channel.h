#ifndef BWEKIT_PIPELINE_CHANNEL_H
#define BWEKIT_PIPELINE_CHANNEL_H

#include "bwekit/coding.h"

/* A reader of the received's indices after the channel: each is a whole number in range, or all of
 * a frame's are -1. It adds to counts->lost and counts->flipped_bits. The arguments outlive it. */
BWE_MUST_USE bwe_status bwe_channel_open(bwe_reader **out, const bwe_coder *coder,
                                         const bwe_decoder_input *received,
                                         bwe_decoding_counts *counts, bwe_error *err);

#endif
