/* What the tests of the closed-loop coder's search and gradients share. */
#ifndef BWEKIT_TESTS_LOOP_SUPPORT_H
#define BWEKIT_TESTS_LOOP_SUPPORT_H

#include "codec/loop.h"
#include "support.h"

/* A coder of this shape for a y alone, with random codewords. */
static inline bwe_loop random_loop(bwe_codebook codebook, bool has_deviations, bwe_random *random)
{
    static const float ones[32] = {1, 1, 1};
    bwe_loop loop = {bwe_layout_foreign(0, codebook.dim),
                     {0, codebook.dim, .centre = ones, .scale = ones},
                     .codebook = codebook,
                     .has_deviations = has_deviations};
    assert_ok(bwe_loop_plan(&loop, &(bwe_network_design){1, {1}}, &err));
    loop.parameters = random_floats(random, loop.network.size + bwe_loop_codeword_values(&loop));
    return loop;
}

#endif
