/* The instruction set of the vector kernels, chosen once at run time. */
#ifndef BWEKIT_BASE_ISA_H
#define BWEKIT_BASE_ISA_H

#include "bwekit/core.h"

typedef enum { BWE_ISA_BASE, BWE_ISA_AVX2, BWE_ISA_AVX512, BWE_ISA_COUNT } bwe_isa;

/* The best instruction set that this CPU has. It also has all those before it in the list. */
bwe_isa bwe_isa_best(void);

/* The one in use: the best, capped by BWEKIT_ISA=avx512|avx2|base. */
bwe_isa bwe_isa_active(void);
const char *bwe_isa_name(bwe_isa isa);

/* Fails if BWEKIT_ISA is set to an unknown name. */
BWE_MUST_USE bwe_status bwe_isa_check(bwe_error *err);

#endif
