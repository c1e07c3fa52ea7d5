#ifndef BWEKIT_DSP_LSF_ORDER_H
#define BWEKIT_DSP_LSF_ORDER_H

#include <stddef.h>

/* Stabilizes LSFs: makes any finite lsf[order] rise strictly inside (0, pi), with gaps wide enough
 * for a stable filter. It sorts them and moves close ones apart. The result is a continuous
 * function of the input, and LSFs that are well apart are left as they are. */
void bwe_order_lsfs(float *lsf, size_t order);

#endif
