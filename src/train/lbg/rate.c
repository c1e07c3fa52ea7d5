#include "train/lbg/rate.h"

#include "bwekit/codec.h"
#include "train/checkpoint.h"
#include "vq/rank.h"

#include <math.h>
#include <string.h>

enum {
    IDEAL_UNITS_PER_BIT = 8,
    /* No code is longer than the fixed-rate index by more than this, which bounds a packet. */
    EXCESS_BITS = 8,
    SETTLING_PASSES = 3,
    MOST_LAMBDA_PASSES = 24,
};

static const double rate_tolerance = 1e-3; /* relative */
static const double least_lambda = 1e-36, most_lambda = 1e36;

bwe_status bwe_rate_check(const bwe_codebook *shape, double mean_bits, bwe_error *err)
{
    double least = 0, most = 0;
    for (size_t p = 0; p < shape->parts; p++) {
        least += shape->part[p].size > 1;
        most += log2((double)shape->part[p].size);
    }
    if (bwe_has_split_stage(shape))
        return bwe_fail(err, BWE_EINVAL, "a variable rate takes splits or stages, but not both");
    if (!(mean_bits > least && mean_bits < most))
        return bwe_fail(err, BWE_EINVAL,
                        "a mean of %g bits does not suit this codebook: it must be over %g, a bit "
                        "for each part, and under the fixed rate of %g",
                        mean_bits, least, most);
    return BWE_OK;
}

static void set_lambda(bwe_rate_control *self, double lambda)
{
    self->state.lambda = lambda;
    self->codebook->lambda = (float)(lambda / self->state.units_per_bit);
}

static double bounded(double lambda)
{
    return fmin(fmax(lambda, least_lambda), most_lambda);
}

bwe_status bwe_rate_start(bwe_rate_control *self, bwe_codebook *codebook, double mean_bits,
                          bwe_arena *arena, bwe_error *err)
{
    const size_t largest = bwe_largest_part(codebook);
    *self = (bwe_rate_control){codebook, mean_bits, .state.units_per_bit = 1,
                               .state.dimension = (double)codebook->dim};
    for (size_t p = 0; p < codebook->parts; p++)
        self->codewords += codebook->part[p].size;
    self->lengths = BWE_NEW(arena, self->codewords, uint8_t);
    self->counts = BWE_NEW(arena, self->codewords, double);
    self->shared_counts = BWE_NEW(arena, largest, double);
    self->keys = BWE_NEW(arena, largest, uint64_t);
    self->weights = BWE_NEW(arena, 2 * largest, double);
    self->parents = BWE_NEW(arena, 2 * largest, uint32_t);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t p = 0, first = 0; p < codebook->parts; first += codebook->part[p++].size)
        codebook->part[p].lengths = self->lengths + first;
    set_lambda(self, 0);
    return BWE_OK;
}

bwe_status bwe_rate_register(bwe_rate_control *self, const bwe_training *training, bwe_error *err)
{
    BWE_TRY(bwe_checkpoint_register(training, "rate", &self->state, sizeof self->state, err));
    BWE_TRY(bwe_checkpoint_register(training, "lengths", self->lengths, self->codewords, err));
    BWE_TRY(bwe_checkpoint_register(training, "counts", self->counts,
                                    self->codewords * sizeof *self->counts, err));
    bool valid = self->state.lambda >= 0 && self->state.lambda <= most_lambda &&
                 self->state.units_per_bit >= 1 && self->state.dimension >= 1;
    for (size_t k = 0; k < self->codewords; k++)
        valid &= self->counts[k] >= 0 && self->counts[k] < 0x1p64;
    BWE_TRY(bwe_checkpoint_check(training, valid, err));
    set_lambda(self, self->state.lambda);
    return BWE_OK;
}

static double sum_of(const double *counts, size_t size)
{
    double sum = 0;
    for (size_t k = 0; k < size; k++)
        sum += counts[k];
    return sum;
}

double bwe_rate_measure(const bwe_rate_control *self, const double *counts)
{
    double units = 0;
    for (size_t k = 0; k < self->codewords; k++)
        units += counts[k] * self->lengths[k];
    return units / self->state.units_per_bit / sum_of(counts, self->codebook->part[0].size);
}

/* Huffman's algorithm, with no count taken as less than `least`. The leaves are sorted, and the
 * inner nodes arise in rising order, so the two lightest nodes are at the heads of those two
 * queues. Returns the longest length. */
static uint32_t huffman(const bwe_rate_control *self, const double *counts, size_t size,
                        double least, uint8_t *lengths)
{
    double *weights = self->weights;
    uint32_t *parents = self->parents;
    for (size_t k = 0; k < size; k++)
        self->keys[k] = bwe_key((float)counts[k], k);
    bwe_keys_sort(self->keys, size, 1);
    for (size_t i = 0; i < size; i++)
        weights[i] = fmax(counts[bwe_key_number(self->keys[i])], least);
    const size_t root = 2 * size - 2;
    for (size_t node = size, leaf = 0, inner = size; node <= root; node++) {
        weights[node] = 0;
        for (int child = 0; child < 2; child++) {
            const bool is_leaf = leaf < size && (inner == node || weights[leaf] <= weights[inner]);
            const size_t lightest = is_leaf ? leaf++ : inner++;
            weights[node] += weights[lightest];
            parents[lightest] = (uint32_t)node;
        }
    }
    /* From the root down, each node's depth takes the place of its parent. */
    uint32_t *depths = parents, longest = 0;
    depths[root] = 0;
    for (size_t node = root; node-- > 0;)
        depths[node] = depths[parents[node]] + 1;
    for (size_t i = 0; i < size; i++) {
        lengths[bwe_key_number(self->keys[i])] = (uint8_t)depths[i];
        longest = depths[i] > longest ? depths[i] : longest;
    }
    return longest;
}

/* Returns a copy of the counts in which a share between a quarter and a half is cut to a quarter,
 * and the next largest gets the rest, up to as much. */
static const double *share_largest(const bwe_rate_control *self, const double *counts, size_t size,
                                   double total)
{
    double *shared = memcpy(self->shared_counts, counts, size * sizeof *counts);
    size_t first = 0;
    for (size_t k = 0; k < size; k++)
        first = counts[k] > counts[first] ? k : first;
    if (size <= 4 || 4 * counts[first] <= total || 2 * counts[first] >= total)
        return shared;
    size_t second = first == 0;
    for (size_t k = 0; k < size; k++)
        second = k != first && counts[k] > counts[second] ? k : second;
    shared[first] = total / 4;
    shared[second] = fmin(total / 4, counts[second] + counts[first] - total / 4);
    return shared;
}

void bwe_rate_fit_lengths(bwe_rate_control *self, bwe_length_kind kind)
{
    const bwe_codebook *codebook = self->codebook;
    for (size_t p = 0, first = 0; p < codebook->parts; first += codebook->part[p++].size) {
        const size_t size = codebook->part[p].size;
        const size_t longest = bwe_min(bwe_index_bits(size) + EXCESS_BITS, BWE_MAX_CODE_BITS);
        const double *counts = self->counts + first, total = fmax(sum_of(counts, size), 1);
        uint8_t *lengths = self->lengths + first;
        double least = ldexp(total, -(int)longest);
        if (self->prefers_two_bits)
            counts = share_largest(self, counts, size, total);
        if (kind == BWE_HUFFMAN_LENGTHS)
            while (huffman(self, counts, size, least, lengths) > longest)
                least *= 2;
        else
            for (size_t k = 0; k < size; k++)
                lengths[k] =
                    (uint8_t)lround(IDEAL_UNITS_PER_BIT * log2(total / fmax(counts[k], least)));
    }
    self->state.units_per_bit = kind == BWE_IDEAL_LENGTHS ? IDEAL_UNITS_PER_BIT : 1;
    set_lambda(self, self->state.lambda);
}

/* At a high rate R, the error D in d columns is proportional to 2^(-2 R / d). So is lambda, which
 * is the slope -dD/dR = (2 ln 2 / d) D. This gives log2 of the factor that takes both from their
 * values at `bits` to those at the target. */
static double octaves_to_target(const bwe_rate_control *self, double bits)
{
    return 2 * (bits - self->mean_bits) / self->state.dimension;
}

static double estimate_lambda(const bwe_rate_control *self, double error, double bits)
{
    const double slope = 2 * M_LN2 / self->state.dimension * error;
    return bounded(slope * exp2(octaves_to_target(self, bits)));
}

void bwe_rate_fit_dimension(bwe_rate_control *self, double error, double variance)
{
    double bits = 0;
    for (size_t p = 0; p < self->codebook->parts; p++)
        bits += log2((double)self->codebook->part[p].size);
    if (error < variance)
        self->state.dimension =
            fmin(self->state.dimension, fmax(2 * bits / log2(variance / error), BWE_FEW_COLUMNS));
}

void bwe_rate_steer(bwe_rate_control *self, double bits, double gain)
{
    /* In many columns, the steps that the law gives would be too small to have an effect. */
    const double boost = fmax(1, self->state.dimension / BWE_FEW_COLUMNS);
    const double octaves = fmin(fmax(boost * octaves_to_target(self, bits), -1), 1);
    set_lambda(self, bounded(self->state.lambda * exp2(gain * octaves)));
}

void bwe_rate_estimate(bwe_rate_control *self, double error)
{
    bwe_rate_fit_lengths(self, BWE_IDEAL_LENGTHS);
    set_lambda(self, estimate_lambda(self, error, bwe_rate_measure(self, self->counts)));
}

void bwe_rate_update(bwe_rate_control *self, bwe_length_kind kind)
{
    bwe_rate_fit_lengths(self, kind);
    bwe_rate_steer(self, bwe_rate_measure(self, self->counts), 1);
}

typedef struct {
    double counts, counts_times_logs;
} entropy_sums;

/* Returns the entropy, in bits, of this count and those that were added before. */
static double add_to_entropy(entropy_sums *sums, double count)
{
    sums->counts += count;
    sums->counts_times_logs += count * log2(fmax(count, 1));
    return sums->counts > 0 ? log2(sums->counts) - sums->counts_times_logs / sums->counts : 0;
}

/* Zeroes the least counts, until the others have at most this share of the entropy. It leaves two,
 * since a code takes at least one bit. */
static void drop_rarest(const bwe_rate_control *self, double *counts, size_t size, double share)
{
    entropy_sums all = {0}, commonest = {0};
    double entropy = 0;
    for (size_t k = 0; k < size; k++) {
        self->keys[k] = bwe_key(-(float)counts[k], k);
        entropy = add_to_entropy(&all, counts[k]);
    }
    bwe_keys_sort(self->keys, size, 1);
    for (size_t i = 0; i < size; i++) {
        double *count = &counts[bwe_key_number(self->keys[i])];
        if (add_to_entropy(&commonest, *count) > share * entropy && i >= 2)
            *count = 0;
    }
}

void bwe_rate_update_by_dropping(bwe_rate_control *self, bwe_length_kind kind, double error)
{
    const bwe_codebook *codebook = self->codebook;
    bwe_rate_update(self, kind);
    const double bits = bwe_rate_measure(self, self->counts);
    set_lambda(self, fmin(self->state.lambda, estimate_lambda(self, error, bits)));
    if (bits <= self->mean_bits)
        return;
    for (size_t p = 0, first = 0; p < codebook->parts; first += codebook->part[p++].size)
        drop_rarest(self, self->counts + first, codebook->part[p].size, self->mean_bits / bits);
    bwe_rate_fit_lengths(self, kind);
}

/* The rate falls as lambda rises. Steps that double bracket the target, and bisection then narrows
 * the bracket. */
static bwe_status find_lambda(bwe_rate_control *self, bwe_rate_pass *pass, void *user,
                              bwe_error *err)
{
    double too_low = 0, high_enough = 0, step = 0, bits = 0, error;
    for (int passes = 0; passes < MOST_LAMBDA_PASSES; passes++) {
        BWE_TRY(pass(user, self->counts, &error, err));
        bits = bwe_rate_measure(self, self->counts);
        const double lambda = self->state.lambda;
        if (fabs(bits - self->mean_bits) <= rate_tolerance * self->mean_bits ||
            (bits < self->mean_bits && lambda == least_lambda))
            return BWE_OK;
        *(bits > self->mean_bits ? &too_low : &high_enough) = lambda;
        step = 2 * (passes ? step : octaves_to_target(self, bits));
        set_lambda(self, too_low > 0 && high_enough > 0 ? sqrt(too_low * high_enough)
                                                        : bounded(lambda * exp2(step)));
    }
    if (high_enough == 0)
        return bwe_fail(err, BWE_EDATA, "found no code with a mean of %g bits; the least was %.3g",
                        self->mean_bits, bits);
    set_lambda(self, high_enough);
    return BWE_OK;
}

bwe_status bwe_rate_finish(bwe_rate_control *self, bwe_rate_pass *pass, void *user, bwe_error *err)
{
    for (int i = 0; i < SETTLING_PASSES; i++) {
        double error;
        BWE_TRY(pass(user, self->counts, &error, err));
        bwe_rate_update(self, BWE_HUFFMAN_LENGTHS);
    }
    return find_lambda(self, pass, user, err);
}
