#ifndef BWEKIT_DSP_LSF_ORDER_H
#define BWEKIT_DSP_LSF_ORDER_H

#include <stddef.h>

/* Makes any finite lsf[order] rise strictly inside (0, pi), with gaps wide enough for a stable
 * filter. It sorts and spreads, so the result is continuous in the input, and LSFs that are well
 * apart stay as they are. */
void bwe_order_lsfs(float *lsf, size_t order);

#endif
