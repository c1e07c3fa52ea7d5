#include "base/isa.h"

#include "base/fail.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const char *bwe_isa_name(bwe_isa isa)
{
    static const char *const names[BWE_ISA_COUNT] = {"base", "avx2", "avx512"};
    return names[isa];
}

bwe_isa bwe_isa_best(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return BWE_ISA_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return BWE_ISA_AVX2;
#endif
    return BWE_ISA_BASE;
}

static bwe_status read_cap(bwe_isa *cap, bwe_error *err)
{
    const char *name = getenv("BWEKIT_ISA");
    if (!name || !*name)
        return BWE_OK;
    for (bwe_isa isa = BWE_ISA_BASE; isa < BWE_ISA_COUNT; isa++)
        if (strcmp(name, bwe_isa_name(isa)) == 0) {
            *cap = isa < *cap ? isa : *cap;
            return BWE_OK;
        }
    return bwe_fail(err, BWE_EINVAL, "BWEKIT_ISA is '%s'; it must be avx512, avx2 or base", name);
}

bwe_isa bwe_isa_active(void)
{
    /* Threads that get here at the same time all make the same choice, so no lock is needed. */
    static _Atomic bwe_isa active = BWE_ISA_COUNT;
    bwe_isa isa = atomic_load_explicit(&active, memory_order_relaxed);
    if (isa == BWE_ISA_COUNT) {
        isa = bwe_isa_best();
        read_cap(&isa, NULL);
        atomic_store_explicit(&active, isa, memory_order_relaxed);
    }
    return isa;
}

bwe_status bwe_isa_check(bwe_error *err)
{
    bwe_isa cap = BWE_ISA_BASE;
    return read_cap(&cap, err);
}
