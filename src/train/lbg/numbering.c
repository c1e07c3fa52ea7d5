/* The numbering starts from a tree of median cuts, each of which gives one bit of the index.
 * Simulated annealing then swaps pairs of codewords.
 *
 * A pair of indices that differ in one bit adds sum_k (W_u[k] + W_v[k]) (c_u[k] - c_v[k])^2 to D,
 * for their codewords u and v. Apart from terms that no swap changes, that is a bilinear form in
 * the moments (W, W c, c, c^2) of u and of v. So each index keeps the sum of its neighbours'
 * moments, and a swap is judged in a time that does not depend on the number of bits. */
#include "train/lbg/numbering.h"

#include "base/random.h"
#include "parallel/parallel.h"
#include "vq/rank.h"

#include <string.h>

enum {
    POWER_ITERATIONS = 12,
    TEMPERATURES = 64,
    SWAPS_PER_CODEWORD = 1 << 15, /* that are tried, unless that exceeds the following */
    MAX_SWAPPED_COLUMNS = 1 << 27,
    /* Flips of two bits cost much to count. So unless they are frequent, they are left to the last
       temperatures, and they are ignored in long indices. */
    EXACT_TEMPERATURES = 8,
    MAX_EXACT_BITS = 12,
    MAX_FLIPS = MAX_EXACT_BITS * (MAX_EXACT_BITS + 1) / 2,
};

/* In units of the mean share of D that a codeword has. */
static const double first_temperature = 0.6, last_temperature = 0.01;

/* Four columns at once. Its arithmetic is the same on every instruction set. */
typedef float quad __attribute__((vector_size(16)));
enum { QUAD = 4 };

typedef struct {
    quad w, wc, c, cc;
} moments;

typedef struct {
    const bwe_numbering *part;
    size_t quads, indices; /* indices is the size, rounded up to a power of two */
    unsigned bits;
    double rate;
    /* The error patterns that are counted, and the probability of each, relative to one flip. */
    size_t flips;
    uint32_t flip[MAX_FLIPS];
    float probability[MAX_FLIPS];
    /* [indices][quads]: the moments of each index's codeword, and the weighted sum of those of its
     * neighbours. Codewords are taken from their mean. An index past the size is decoded as a lost
     * frame, so it has the mean, with no weight: all zeros. */
    moments *own, *neighbours;
    moments *difference;                                                   /* [quads] */
    uint64_t *keys;                                                        /* [size] */
    double *centre, *scale, *weight_scale, *axis, *next_axis, *group_mean; /* [dim] */
    bwe_random random;
} annealer;

static inline quad pair_terms(const moments *u, const moments *v)
{
    return u->w * v->cc + u->cc * v->w - 2 * (u->wc * v->c + u->c * v->wc);
}

static inline moments subtract(const moments *a, const moments *b)
{
    return (moments){a->w - b->w, a->wc - b->wc, a->c - b->c, a->cc - b->cc};
}

static inline void add_scaled(moments *restrict to, float factor, const moments *from, size_t quads)
{
    for (size_t q = 0; q < quads; q++) {
        to[q].w += factor * from[q].w;
        to[q].wc += factor * from[q].wc;
        to[q].c += factor * from[q].c;
        to[q].cc += factor * from[q].cc;
    }
}

/* Finds the mean of the codewords, and scales for the columns that bring the mean weight of each to
 * 1, and the mean error of the mean codeword too. Floats then hold the moments of any data. */
static void standardize(annealer *self)
{
    const bwe_numbering *part = self->part;
    double spread = 0;
    for (size_t k = 0; k < part->dim; k++) {
        double weight = 0, sum = 0;
        for (size_t i = k; i < part->size * part->dim; i += part->dim) {
            weight += part->weights[i];
            sum += part->weights[i] * part->codewords[i];
        }
        self->centre[k] = weight > 0 ? sum / weight : 0;
        self->scale[k] = weight / (double)part->size;
        for (size_t i = k; i < part->size * part->dim; i += part->dim)
            spread += part->weights[i] * pow(part->codewords[i] - self->centre[k], 2);
    }
    for (size_t k = 0; k < part->dim; k++) {
        self->weight_scale[k] = self->scale[k] > 0 ? 1 / self->scale[k] : 0;
        self->scale[k] = spread > 0 ? sqrt(self->scale[k] * (double)part->size / spread) : 0;
    }
}

static void load_moments(annealer *self)
{
    const bwe_numbering *part = self->part;
    standardize(self);
    for (size_t index = 0; index < part->size; index++)
        for (size_t k = 0; k < part->dim; k++) {
            const size_t at = part->order[index] * part->dim + k;
            const float w = (float)(part->weights[at] * self->weight_scale[k]);
            const float c = (float)((part->codewords[at] - self->centre[k]) * self->scale[k]);
            moments *own = &self->own[index * self->quads + k / QUAD];
            own->w[k % QUAD] = w;
            own->wc[k % QUAD] = w * c;
            own->c[k % QUAD] = c;
            own->cc[k % QUAD] = c * c;
        }
}

static void list_flips(annealer *self, bool exact)
{
    self->flips = 0;
    for (unsigned high = 0; high < self->bits; high++)
        for (unsigned low = exact && self->bits <= MAX_EXACT_BITS ? 0 : high; low <= high; low++) {
            self->flip[self->flips] = 1U << high | 1U << low;
            self->probability[self->flips++] =
                low == high ? 1 : (float)(self->rate / (1 - self->rate));
        }
}

/* Sums the neighbours afresh, which also clears rounding errors. Returns D, to a constant factor.
 */
static double sum_neighbours(annealer *self, bool exact)
{
    const size_t quads = self->quads;
    double total = 0;
    float flip_sum = 0;
    list_flips(self, exact);
    for (size_t f = 0; f < self->flips; f++)
        flip_sum += self->probability[f];
    memset(self->neighbours, 0, self->indices * quads * sizeof(moments));
    for (size_t index = 0; index < self->part->size; index++) {
        moments *sum = self->neighbours + index * quads;
        const moments *own = self->own + index * quads;
        for (size_t f = 0; f < self->flips; f++)
            add_scaled(sum, self->probability[f], self->own + (index ^ self->flip[f]) * quads,
                       quads);
        for (size_t q = 0; q < quads; q++) {
            const quad error =
                own[q].w * (flip_sum * own[q].cc + sum[q].cc) - 2 * own[q].wc * sum[q].c;
            total += error[0] + error[1] + error[2] + error[3];
        }
    }
    return total;
}

/* ---- The start ---- */

/* Column k of the standardized codeword whose key is at this position. */
static double value_at(const annealer *self, size_t position, size_t k)
{
    return self->own[bwe_key_number(self->keys[position]) * self->quads + k / QUAD].c[k % QUAD];
}

/* One step of the power method, toward the principal axis of the codewords about the means of their
 * groups, which are runs of this many keys. */
static void improve_axis(annealer *self, size_t group)
{
    const size_t dim = self->part->dim, size = self->part->size;
    /* A few thousand codewords show the axis well enough. */
    const size_t step = group * bwe_max(1, size / bwe_max(group, 4096));
    memset(self->next_axis, 0, dim * sizeof(double));
    for (size_t first = 0; first < size; first += step) {
        const size_t end = bwe_min(first + group, size), skip = bwe_divide_up(end - first, 4096);
        memset(self->group_mean, 0, dim * sizeof(double));
        for (size_t i = first; i < end; i += skip)
            for (size_t k = 0; k < dim; k++)
                self->group_mean[k] +=
                    value_at(self, i, k) / (double)bwe_divide_up(end - first, skip);
        for (size_t i = first; i < end; i += skip) {
            double along = 0;
            for (size_t k = 0; k < dim; k++)
                along += self->axis[k] * (value_at(self, i, k) - self->group_mean[k]);
            for (size_t k = 0; k < dim; k++)
                self->next_axis[k] += along * (value_at(self, i, k) - self->group_mean[k]);
        }
    }
    double power = 0;
    for (size_t k = 0; k < dim; k++)
        power += self->next_axis[k] * self->next_axis[k];
    for (size_t k = 0; power > 0 && k < dim; k++)
        self->axis[k] = self->next_axis[k] / sqrt(power);
}

/* Halves all groups across the same axis, so that a bit means much the same in each of them. */
static void order_by_cuts(annealer *self)
{
    const size_t dim = self->part->dim, size = self->part->size;
    for (size_t i = 0; i < size; i++)
        self->keys[i] = i;
    for (size_t group = self->indices; group > 1; group /= 2) {
        for (size_t k = 0; k < dim; k++)
            self->axis[k] = bwe_random_uniform(&self->random) - 0.5;
        for (int i = 0; i < POWER_ITERATIONS; i++)
            improve_axis(self, group);
        for (size_t i = 0; i < size; i++) {
            double along = 0;
            for (size_t k = 0; k < dim; k++)
                along += self->axis[k] * value_at(self, i, k);
            self->keys[i] = bwe_key((float)along, bwe_key_number(self->keys[i]));
        }
        for (size_t first = 0; first < size; first += group)
            bwe_keys_select(self->keys + first, bwe_min(group, size - first), group / 2);
    }
    for (size_t i = 0; i < size; i++)
        self->part->order[i] = bwe_key_number(self->keys[i]);
}

/* ---- Annealing ---- */

/* The change of D if the codewords of two indices are swapped. It sets the difference. */
static float swap_change(annealer *self, size_t a, size_t b)
{
    const size_t quads = self->quads, pattern = a ^ b, rest = pattern & (pattern - 1);
    /* If a and b are neighbours, the term of their own pair stays as it is. */
    const float mutual = !rest                                              ? 1
                         : self->flips > self->bits && !(rest & (rest - 1)) ? self->probability[1]
                                                                            : 0;
    quad sum = {0};
    for (size_t q = 0; q < quads; q++) {
        const moments moved = subtract(&self->own[b * quads + q], &self->own[a * quads + q]);
        const moments around =
            subtract(&self->neighbours[a * quads + q], &self->neighbours[b * quads + q]);
        sum += pair_terms(&moved, &around) - mutual * pair_terms(&moved, &moved);
        self->difference[q] = moved;
    }
    return sum[0] + sum[1] + sum[2] + sum[3];
}

static void swap(annealer *self, size_t a, size_t b)
{
    const size_t quads = self->quads;
    for (size_t f = 0; f < self->flips; f++) {
        const float probability = self->probability[f];
        add_scaled(self->neighbours + (a ^ self->flip[f]) * quads, probability, self->difference,
                   quads);
        add_scaled(self->neighbours + (b ^ self->flip[f]) * quads, -probability, self->difference,
                   quads);
    }
    for (size_t q = 0; q < quads; q++) {
        const moments kept = self->own[a * quads + q];
        self->own[a * quads + q] = self->own[b * quads + q];
        self->own[b * quads + q] = kept;
    }
    const uint32_t kept = self->part->order[a];
    self->part->order[a] = self->part->order[b];
    self->part->order[b] = kept;
}

/* Tries each index in turn with one that differs in a few bits, since that has a similar codeword
 * once the numbering is any good. */
static void anneal_at(annealer *self, float temperature, size_t trials)
{
    enum { HOPELESS = 12 }; /* temperatures of loss, which would hardly ever be accepted */
    const size_t size = self->part->size;
    for (size_t trial = 0, a = 0; trial < trials; trial++, a = a + 1 < size ? a + 1 : 0) {
        uint64_t draws = bwe_random_bits(&self->random);
        size_t b = a;
        for (size_t flips = 1 + (draws & 3); flips--; draws >>= 12)
            b ^= (size_t)1 << ((draws >> 2 & 0xfff) * self->bits >> 12);
        if (b == a || b >= size)
            continue;
        const float change = swap_change(self, a, b);
        if (change < 0 || (change < HOPELESS * temperature &&
                           bwe_random_uniform(&self->random) < expf(-change / temperature)))
            swap(self, a, b);
    }
}

static void keep_given_order(const bwe_numbering *part)
{
    for (size_t i = 0; i < part->size; i++)
        part->order[i] = (uint32_t)i;
}

static void number_part(void *context, size_t number, int worker)
{
    (void)worker;
    annealer *self = (annealer *)context + number;
    const size_t size = self->part->size;
    keep_given_order(self->part);
    if (size <= 2)
        return;
    load_moments(self);
    const double given = sum_neighbours(self, true);
    order_by_cuts(self);
    load_moments(self);
    const size_t trials =
        bwe_min(SWAPS_PER_CODEWORD * size, MAX_SWAPPED_COLUMNS / (QUAD * self->quads));
    const size_t steps = bwe_min(TEMPERATURES, bwe_divide_up(trials, 4 * size));
    const bool doubles_are_frequent = self->rate * (self->bits - 1) / 2 > 0.05;
    for (size_t step = 1; step <= steps; step++) {
        const double error =
            sum_neighbours(self, doubles_are_frequent || step + EXACT_TEMPERATURES > steps);
        const double share = first_temperature * pow(last_temperature / first_temperature,
                                                     (double)step / (double)steps);
        anneal_at(self, step < steps ? (float)(share * error / (double)size) : 0,
                  bwe_max(size, trials / steps));
    }
    if (sum_neighbours(self, true) >= given)
        keep_given_order(self->part);
}

bwe_status bwe_find_numbering(const bwe_training *training, const bwe_numbering *parts,
                              size_t count, double bit_error_rate, bwe_error *err)
{
    if (!(bit_error_rate > 0 && bit_error_rate <= 0.5))
        return bwe_fail(err, BWE_EINVAL, "a bit error rate lies between 0 and 0.5");
    BWE_SCRATCH(arena);
    annealer *annealers = BWE_NEW(&arena, count, annealer);
    for (size_t p = 0; annealers && p < count; p++) {
        const size_t dim = parts[p].dim, quads = bwe_divide_up(dim, QUAD);
        const unsigned bits = bwe_index_bits(parts[p].size);
        annealers[p] = (annealer){&parts[p],
                                  quads,
                                  (size_t)1 << bits,
                                  bits,
                                  bit_error_rate,
                                  .own = BWE_NEW(&arena, quads << bits, moments),
                                  .neighbours = BWE_NEW(&arena, quads << bits, moments),
                                  .difference = BWE_NEW(&arena, quads, moments),
                                  .keys = BWE_NEW(&arena, parts[p].size, uint64_t),
                                  .centre = BWE_NEW(&arena, dim, double),
                                  .scale = BWE_NEW(&arena, dim, double),
                                  .weight_scale = BWE_NEW(&arena, dim, double),
                                  .axis = BWE_NEW(&arena, dim, double),
                                  .next_axis = BWE_NEW(&arena, dim, double),
                                  .group_mean = BWE_NEW(&arena, dim, double),
                                  .random = bwe_random_start(training->seed, p)};
    }
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_parallel_for(training->pool, count, number_part, annealers);
    return BWE_OK;
}

void bwe_add_mean_vector(double *weights, size_t size, size_t dim, double vectors)
{
    for (size_t k = 0; k < dim; k++) {
        double total = 0;
        for (size_t i = 0; i < size; i++)
            total += weights[i * dim + k];
        for (size_t i = 0; i < size; i++)
            weights[i * dim + k] += total / vectors;
    }
}

void bwe_reorder_rows(float *to, const float *from, const uint32_t *order, size_t size,
                      size_t width)
{
    for (size_t i = 0; i < size; i++)
        memcpy(to + i * width, from + order[i] * width, width * sizeof *to);
}
