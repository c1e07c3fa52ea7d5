/* A simulated channel between the encoder and the decoder, with frame loss and bit errors. */
#ifndef BWEKIT_PIPELINE_CHANNEL_H
#define BWEKIT_PIPELINE_CHANNEL_H

#include "bwekit/coding.h"

/* Opens a reader of received->indices as they come out of the channel. Each index is then a whole
 * number in range, except in a lost frame, where all are -1. It adds to counts->lost and
 * counts->flipped_bits. The arguments must outlive the reader. */
BWE_MUST_USE bwe_status bwe_channel_open(bwe_reader **out, const bwe_coder *coder,
                                         const bwe_decoder_input *received,
                                         bwe_decoding_counts *counts, bwe_error *err);

#endif
