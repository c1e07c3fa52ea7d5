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

/* Opens a reader of the frames of `joined`, which begin with the coder's x and end with indices
 * from the channel. It replaces the x of each lost frame. x_source is where that x came from. */
BWE_MUST_USE bwe_status bwe_channel_damage_x(bwe_reader **out, bwe_reader *joined,
                                             const bwe_coder *coder, const bwe_reader *x_source,
                                             bwe_lost_x lost_x, bwe_error *err);

#endif
