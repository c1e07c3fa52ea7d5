#ifndef BWEKIT_DSP_BAND_H
#define BWEKIT_DSP_BAND_H

#include "bwekit/core.h"
#include "kernels/envelope.h"

/* The bins on which envelopes of these LSFs are compared. */
bwe_envelope_band bwe_band_of(const bwe_side *lsf);

#endif
