/* What a frame [x | y] holds. x is what the decoder has; y is what is predicted or sent.
 * Streams, models and codebooks all carry a layout, stored exactly as these structures. */
#ifndef BWEKIT_LAYOUT_H
#define BWEKIT_LAYOUT_H

#include "bwekit/error.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    BWE_KIND_FOREIGN, /* from another program: nothing is known but the width */
    BWE_KIND_LOWER_MFCC,
    BWE_KIND_UPPER_MFCC,
    BWE_KIND_LSF, /* always in radians */
    BWE_KIND_COUNT,
} bwe_kind;

/* One half of a frame. An empty side is all zeros, and 0 in any other field means unknown. */
typedef struct {
    uint32_t kind;   /* a bwe_kind */
    uint32_t dim;    /* columns present */
    uint32_t first;  /* they are columns first .. first + dim - 1 of the analysis */
    uint32_t whole;  /* columns that the analysis made */
    uint32_t rate;   /* of the analysis, in Hz */
    uint32_t window; /* in samples at that rate */
} bwe_side;

typedef struct {
    bwe_side x, y;
    double hop_ms;
    uint32_t sampled;     /* 1 if frames were drawn at random, so that their order means nothing */
    uint32_t residual_of; /* the id of the model whose prediction was taken from y, or 0 */
} bwe_layout;

/* What a job reads, and so what must match. */
enum {
    BWE_USES_X = 1,
    BWE_USES_Y = 2,
    BWE_USES_TIME = 4, /* the hop, and frames in their true order */
};

typedef struct {
    char text[256];
} bwe_phrase;

static inline size_t bwe_layout_width(const bwe_layout *layout)
{
    return (size_t)layout->x.dim + layout->y.dim;
}

bwe_layout bwe_layout_foreign(size_t x_dim, size_t y_dim);

/* The layout of a stream that holds y alone, such as an estimate. */
bwe_layout bwe_layout_only_y(const bwe_layout *layout);

/* Whether y is a whole vector of LSFs, and no residual: only then do weights and order apply. */
bool bwe_layout_is_lsf(const bwe_layout *layout);

bool bwe_layout_equal(const bwe_layout *a, const bwe_layout *b);

/* For messages: "[15 lower-band MFCCs | 5 upper-band MFCCs], window 20 ms, hop 20 ms". */
bwe_phrase bwe_layout_describe(const bwe_layout *layout);

/* Checks a layout that came from the file `name` against the limits. */
BWE_MUST_USE bwe_status bwe_layout_validate(const bwe_layout *layout, const char *name,
                                            bwe_error *err);

/* Fails with BWE_EMISMATCH, naming both, unless `have` agrees with `want` in what `uses` lists.
 * Unknown settings agree with any, but LSFs agree only with LSFs, since their unit matters.
 * BWE_USES_Y includes whether y is a residual, and of which model. */
BWE_MUST_USE bwe_status bwe_layout_match(const bwe_layout *have, const char *have_name,
                                         const bwe_layout *want, const char *want_name,
                                         unsigned uses, bwe_error *err);

#endif
