/* Describing, checking and comparing the layouts of frames. */
#include "core/container.h"

#include "base/fail.h"
#include "bwekit/limits.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(bwe_layout) == 64, "files hold this structure as it lies in memory");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are little-endian");

/* The only analysis of MFCCs that format version 1 had. */
enum {
    VERSION_1_RATE = 16000,
    VERSION_1_LOW_HZ = 50,
    VERSION_1_SPLIT_HZ = 3700,
    VERSION_1_HIGH_HZ = 8000
};

static bool is_mfcc(const bwe_side *side)
{
    return side->kind == BWE_KIND_LOWER_MFCC || side->kind == BWE_KIND_UPPER_MFCC;
}

static bwe_side foreign_side(size_t dim)
{
    return (bwe_side){.dim = (uint32_t)dim, .whole = (uint16_t)dim};
}

bwe_layout bwe_layout_foreign(size_t x_dim, size_t y_dim)
{
    return (bwe_layout){.x = foreign_side(x_dim), .y = foreign_side(y_dim)};
}

bwe_layout bwe_layout_only_y(const bwe_layout *layout)
{
    bwe_layout only = *layout;
    only.x = (bwe_side){0};
    return only;
}

bool bwe_layout_is_lsf(const bwe_layout *layout)
{
    return layout->y.kind == BWE_KIND_LSF && layout->y.dim == layout->y.whole &&
           !layout->residual_of;
}

bool bwe_layout_equal(const bwe_layout *a, const bwe_layout *b)
{
    return memcmp(&a->x, &b->x, sizeof a->x) == 0 && memcmp(&a->y, &b->y, sizeof a->y) == 0 &&
           a->hop_ms == b->hop_ms && a->sampled == b->sampled && a->residual_of == b->residual_of;
}

#define APPEND(string, ...)                                                                        \
    snprintf(strchr((string)->text, '\0'), sizeof(string)->text - strlen((string)->text),          \
             __VA_ARGS__)

static void describe_side(bwe_string *string, const bwe_side *side)
{
    static const char *const kinds[BWE_KIND_COUNT] = {"values", "lower-band MFCCs",
                                                      "upper-band MFCCs", "LSFs"};
    if (!side->dim)
        return;
    if (side->dim != side->whole)
        APPEND(string, "columns %u-%u of ", side->first, side->first + side->dim - 1);
    APPEND(string, "%u %s", side->whole, kinds[side->kind]);
    if (side->high_hz)
        APPEND(string, " of %u-%u Hz", side->low_hz, side->high_hz);
    if (side->kind == BWE_KIND_LSF || (side->high_hz && side->rate != VERSION_1_RATE))
        APPEND(string, " at %u Hz", side->rate);
}

static double window_ms(const bwe_side *side)
{
    return side->rate ? 1000.0 * side->window / side->rate : 0;
}

bwe_string bwe_layout_describe(const bwe_layout *layout)
{
    bwe_string string = {"["};
    describe_side(&string, &layout->x);
    APPEND(&string, " | ");
    describe_side(&string, &layout->y);
    APPEND(&string, "]");
    const double x_ms = window_ms(&layout->x), y_ms = window_ms(&layout->y);
    if (x_ms > 0 && y_ms > 0 && x_ms != y_ms)
        APPEND(&string, ", windows %g and %g ms", x_ms, y_ms);
    else if (x_ms > 0 || y_ms > 0)
        APPEND(&string, ", window %g ms", fmax(x_ms, y_ms));
    if (layout->hop_ms > 0)
        APPEND(&string, ", hop %g ms", layout->hop_ms);
    if (layout->sampled)
        APPEND(&string, ", sampled");
    if (layout->residual_of)
        APPEND(&string, ", residual of model %08x", layout->residual_of);
    return string;
}

static bool is_possible(const bwe_side *side)
{
    if (!side->dim)
        return memcmp(side, &(bwe_side){0}, sizeof *side) == 0;
    if (side->kind == BWE_KIND_LSF &&
        (side->whole < BWE_MIN_LSF_ORDER || side->whole > BWE_MAX_LSF_ORDER || !side->rate))
        return false;
    if (is_mfcc(side) ? side->low_hz >= side->high_hz : side->low_hz || side->high_hz)
        return false;
    return side->kind < BWE_KIND_COUNT && side->whole <= BWE_MAX_DIM &&
           (uint64_t)side->first + side->dim <= side->whole && side->rate <= BWE_MAX_RATE &&
           side->window <= BWE_MAX_RATE;
}

bwe_status bwe_layout_validate(const bwe_layout *layout, const char *name, bwe_error *err)
{
    const size_t width = bwe_layout_width(layout);
    if (width < 1 || width > BWE_MAX_DIM)
        return bwe_fail(err, BWE_EDATA, "%s: frames of %zu columns; the limit is 1 to %d", name,
                        width, BWE_MAX_DIM);
    if (!is_possible(&layout->x) || !is_possible(&layout->y) || layout->sampled > 1 ||
        !(layout->hop_ms >= 0 && isfinite(layout->hop_ms)))
        return bwe_fail(err, BWE_EDATA, "%s: the header holds impossible analysis settings", name);
    return BWE_OK;
}

/* Version 1 has `first` and `whole` as 32-bit numbers, in the place of the four 16-bit ones. */
static void upgrade_side(bwe_side *side)
{
    const bool fits = !side->whole && !side->high_hz, is_lower = side->kind == BWE_KIND_LOWER_MFCC;
    side->whole = fits ? side->low_hz : UINT16_MAX;
    side->low_hz = !is_mfcc(side) ? 0 : is_lower ? VERSION_1_LOW_HZ : VERSION_1_SPLIT_HZ;
    side->high_hz = !is_mfcc(side) ? 0 : is_lower ? VERSION_1_SPLIT_HZ : VERSION_1_HIGH_HZ;
}

bwe_status bwe_layout_upgrade(bwe_layout *layout, uint32_t version, const char *name,
                              bwe_error *err)
{
    if (version == 1) {
        upgrade_side(&layout->x);
        upgrade_side(&layout->y);
    }
    return bwe_layout_validate(layout, name, err);
}

/* 0 means unknown, which agrees with anything. */
static bool agree(double a, double b)
{
    return a == b || a == 0 || b == 0;
}

/* Which columns of an analysis a side holds can be compared if both analyses are known, or if both
 * sides were cut from wider vectors. A foreign side that is whole may stand for any columns. */
static bool sides_agree(const bwe_side *a, const bwe_side *b)
{
    const bool both_known = a->kind != BWE_KIND_FOREIGN && b->kind != BWE_KIND_FOREIGN;
    const bool both_cut = a->dim != a->whole && b->dim != b->whole;
    if ((both_known || both_cut) && (a->first != b->first || a->whole != b->whole))
        return false;
    if (both_known && (a->low_hz != b->low_hz || a->high_hz != b->high_hz))
        return false;
    return a->dim == b->dim && (a->kind == BWE_KIND_LSF) == (b->kind == BWE_KIND_LSF) &&
           agree(a->kind, b->kind) && agree(a->rate, b->rate) && agree(a->window, b->window);
}

/* An HTK file counts its hop in units of 100 ns, and may give the nominal one, such as 10 ms for
 * 110 samples at 11025 Hz. Analyses at two different rates get no allowance for that, since their
 * frames would really drift apart. */
static bool hops_agree(const bwe_layout *a, const bwe_layout *b)
{
    const double htk_unit_ms = 1e-4;
    const double a_rate = fmax(a->x.rate, a->y.rate), b_rate = fmax(b->x.rate, b->y.rate);
    const double rate = agree(a_rate, b_rate) ? fmax(a_rate, b_rate) : 0;
    const double half_sample_ms = rate > 0 ? 500 / rate : 0;
    return agree(a->hop_ms, b->hop_ms) ||
           fabs(a->hop_ms - b->hop_ms) < htk_unit_ms + half_sample_ms;
}

/* Whether `whole` looks like the frames of `split`, read from a foreign file as all y. */
static bool lacks_split(const bwe_layout *whole, const bwe_layout *split)
{
    return !whole->x.dim && whole->y.kind == BWE_KIND_FOREIGN && split->x.dim &&
           whole->y.dim == bwe_layout_width(split);
}

/* Why `given` does not agree with the LSFs `needed`, if it may be LSFs from another program. */
static bwe_cause lsf_conflict(const bwe_side *given, const bwe_side *needed, bwe_lsf_form *form)
{
    const bool is_foreign = given->kind == BWE_KIND_FOREIGN;
    if (needed->kind != BWE_KIND_LSF || given->window || given->dim != given->whole)
        return BWE_CAUSE_OTHER;
    *form = (bwe_lsf_form){.rate = needed->rate, .order = needed->dim};
    if (given->dim == needed->dim + 1 && needed->dim == needed->whole)
        return BWE_CAUSE_GAIN_FIRST;
    if (given->dim != needed->dim)
        return BWE_CAUSE_OTHER;
    return is_foreign                    ? BWE_CAUSE_LSFS_UNDECLARED
           : given->rate != needed->rate ? BWE_CAUSE_LSF_RATE
                                         : BWE_CAUSE_OTHER;
}

/* Returns NULL if the layouts agree. Otherwise returns an explanation, which may be empty. */
static const char *conflict(const bwe_layout *have, const bwe_layout *want, unsigned uses,
                            bwe_cause *cause, bwe_lsf_form *form)
{
    const bool x_differs = (uses & BWE_USES_X) && !sides_agree(&have->x, &want->x);
    const bool y_differs = (uses & BWE_USES_Y) && !sides_agree(&have->y, &want->y);
    if (x_differs || y_differs) {
        if (lacks_split(have, want) || lacks_split(want, have)) {
            *cause = BWE_CAUSE_SPLIT_UNKNOWN;
        } else if (!x_differs && !have->residual_of && !want->residual_of) {
            *cause = lsf_conflict(&have->y, &want->y, form);
            if (*cause == BWE_CAUSE_OTHER)
                *cause = lsf_conflict(&want->y, &have->y, form);
        }
        return "";
    }
    if ((uses & BWE_USES_Y) && have->residual_of != want->residual_of)
        return "";
    if ((uses & BWE_USES_TIME) && have->sampled) {
        *cause = BWE_CAUSE_SAMPLED_FRAMES;
        return "; it needs frames in time order";
    }
    if ((uses & BWE_USES_TIME) && !hops_agree(have, want))
        return "; it has memory, so the hops must be equal";
    if ((uses & BWE_USES_HOP) && !hops_agree(have, want))
        return "; the hops must be equal";
    return NULL;
}

bwe_status bwe_layout_match(const bwe_layout *have, const char *have_name, const bwe_layout *want,
                            const char *want_name, unsigned uses, bwe_error *err)
{
    bwe_cause cause = BWE_CAUSE_OTHER;
    bwe_lsf_form form = {0};
    const char *explanation = conflict(have, want, uses, &cause, &form);
    if (!explanation)
        return BWE_OK;
    if (err)
        err->lsf = form;
    return bwe_fail_because(err, BWE_EMISMATCH, cause, "%s (%s) does not match %s (%s)%s",
                            have_name, bwe_layout_describe(have).text, want_name,
                            bwe_layout_describe(want).text, explanation);
}

bwe_status bwe_layout_may_follow(const bwe_layout *layout, const char *name,
                                 const bwe_layout *earlier, const char *earlier_name,
                                 bwe_error *err)
{
    BWE_TRY(bwe_layout_match(layout, name, earlier, earlier_name,
                             BWE_USES_X | BWE_USES_Y | BWE_USES_HOP, err));
    if (layout->sampled != earlier->sampled)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) does not match %s (%s)", name,
                        bwe_layout_describe(layout).text, earlier_name,
                        bwe_layout_describe(earlier).text);
    return BWE_OK;
}
