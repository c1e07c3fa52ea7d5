/* What narrowband audio shows of the upper band. Audio at 8 kHz may reach a little past the split
 * at 3.7 kHz, and that edge is not part of x. */
#ifndef BWEKIT_DSP_EDGE_H
#define BWEKIT_DSP_EDGE_H

typedef struct {
    float level_db; /* of the upper band's first filter, in the narrowband audio */
    float below_db; /* of the lower band's last filter */
    float weight;   /* from 0, if the channel cuts the edge off, to 1 if it passes it */
} bwe_band_edge;

#endif
