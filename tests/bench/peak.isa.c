/* Prints the multiply-adds per second that one core sustains, with operands in registers. */
#include "kernels/vector.h"

#include <stdio.h>
#include <time.h>

enum { CHAINS = 12, STEPS = 100000000 };

int main(int argc, char **argv)
{
    (void)argv;
    const vfloat factor = v_all(1.0F / (float)(argc + 1)); /* unknown to the compiler */
    vfloat sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = v_all((float)chain);
    const clock_t start = clock();
    for (int step = 0; step < STEPS; step++) {
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + factor;
    }
    for (int chain = 1; chain < CHAINS; chain++)
        sums[0] += sums[chain];
    const volatile float used = sums[0][0];
    const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("%g\n", (double)STEPS * CHAINS * LANES / seconds);
    return !(used > 0);
}
