/* The forward-backward pass. Utterances are cut into segments, and segments of like length form a
 * bundle whose frames are interleaved in time order. One step of all its segments is then one
 * matrix product, and every few steps fill a tile. */
#include "kernels/dense.h"
#include "kernels/gaussian.h"
#include "kernels/hmm.h"
#include "model/markov.h"
#include "parallel/parallel.h"
#include "train/em/expectation.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEGMENT = 512, FEWEST_LANES = 8, BUNDLE_FRAMES = MAX_SEGMENT * FEWEST_LANES };

typedef struct {
    size_t first, frames;
} segment;

/* Each segment has a lane. Past its end, a lane repeats the last frame, which counts for nothing.
 */
typedef struct {
    const segment *segments; /* the longest first */
    size_t count, lanes, tiles;
} bundle;

typedef struct {
    float *alpha, *emissions; /* [frames of a bundle][width]; emissions has a tile of rows more */
    float *scales;            /* [frames of a bundle] */
    float *shares;            /* a tile's shares for each tile, if states have several Gaussians */
    float *posteriors;        /* [BWE_TILE][width] */
    float *frames;            /* [BWE_TILE][dim] */
} workspace;

struct bwe_baum_welch {
    bwe_markov markov;
    float *backward; /* [states][width]: to, from */
    bundle *bundles;
    size_t bundle_count;
    workspace *workspaces;
};

static int longest_first(const void *a, const void *b)
{
    const segment *left = a, *right = b;
    if (left->frames != right->frames)
        return left->frames > right->frames ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

/* Counts the segments, and lists them unless that is NULL. An utterance is cut into equal parts. */
static size_t cut_utterances(const bwe_dataset *data, segment *segments)
{
    size_t count = 0;
    for (size_t u = 0; u < data->utterances; u++) {
        size_t first = data->starts[u];
        const size_t end = data->starts[u + 1];
        for (size_t parts = bwe_divide_up(end - first, MAX_SEGMENT); parts; parts--, count++) {
            const size_t frames = (end - first) / parts;
            if (segments)
                segments[count] = (segment){first, frames};
            first += frames;
        }
    }
    return count;
}

static bundle next_bundle(const segment *segments, size_t left)
{
    size_t lanes = FEWEST_LANES;
    while (lanes < BWE_TILE && 2 * lanes * segments->frames <= BUNDLE_FRAMES && 2 * lanes <= left &&
           8 * segments[2 * lanes - 1].frames >= 7 * segments->frames)
        lanes *= 2;
    return (bundle){segments, bwe_min(lanes, left), lanes,
                    bwe_divide_up(lanes * segments->frames, BWE_TILE)};
}

static void make_workspace(workspace *space, const bwe_mixture *m, size_t width, bwe_arena *arena)
{
    *space = (workspace){.alpha = BWE_NEW(arena, BUNDLE_FRAMES * width, float),
                         .emissions = BWE_NEW(arena, (BUNDLE_FRAMES + BWE_TILE) * width, float),
                         .scales = BWE_NEW(arena, BUNDLE_FRAMES, float),
                         .shares =
                             BWE_NEW(arena, m->per_state > 1 ? BUNDLE_FRAMES * m->count : 0, float),
                         .posteriors = BWE_NEW(arena, BWE_TILE * width, float),
                         .frames = BWE_NEW(arena, BWE_TILE * m->dim, float)};
}

bwe_status bwe_baum_welch_create(bwe_baum_welch **out, const bwe_expectation *pass,
                                 bwe_arena *arena, bwe_error *err)
{
    const bwe_mixture *mixture = pass->gaussians.mixture;
    const size_t count = cut_utterances(pass->data, NULL);
    const size_t workers = (size_t)bwe_pool_threads(pass->pool);
    bwe_baum_welch *self = *out = BWE_NEW(arena, 1, bwe_baum_welch);
    segment *segments = BWE_NEW(arena, count, segment);
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_markov_init(&self->markov, mixture, arena);
    self->backward = BWE_NEW(arena, mixture->states * self->markov.width, float);
    self->bundles = BWE_NEW(arena, bwe_divide_up(count, FEWEST_LANES), bundle);
    self->workspaces = BWE_NEW(arena, workers, workspace);
    BWE_TRY(bwe_arena_check(arena, err));
    cut_utterances(pass->data, segments);
    qsort(segments, count, sizeof *segments, longest_first);
    for (size_t done = 0; done < count; done += self->bundles[self->bundle_count++].count)
        self->bundles[self->bundle_count] = next_bundle(segments + done, count - done);
    for (size_t worker = 0; worker < bwe_min(workers, self->bundle_count); worker++)
        make_workspace(&self->workspaces[worker], mixture, self->markov.width, arena);
    return bwe_arena_check(arena, err);
}

/* One thread's work on one bundle. */
typedef struct {
    const bwe_expectation *pass;
    const bwe_markov *markov;
    bundle work;
    workspace space;
    bwe_tile tile;
    bwe_moments_scratch scratch;
} sweep;

static size_t lane_frames(const bundle *work, size_t lane)
{
    return lane < work->count ? work->segments[lane].frames : 0;
}

static void load_tile(sweep *self, size_t index)
{
    assert(self->work.lanes >= FEWEST_LANES);
    const bwe_gaussians *gaussians = &self->pass->gaussians;
    const size_t dim = gaussians->dim, lanes = self->work.lanes, steps = BWE_TILE / lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        const segment *from = &self->work.segments[bwe_min(lane, self->work.count - 1)];
        for (size_t step = 0; step < steps; step++) {
            const size_t frame = from->first + bwe_min(index * steps + step, from->frames - 1);
            memcpy(self->space.frames + (step * lanes + lane) * dim,
                   self->pass->data->values + frame * dim, dim * sizeof(float));
        }
        const size_t next = bwe_min((index + 1) * steps, from->frames);
        bwe_prefetch(self->pass->data->values + (from->first + next) * dim,
                     bwe_min(steps, from->frames - next) * dim);
    }
    if (gaussians->mixture->per_state > 1)
        self->tile.shares = self->space.shares + index * BWE_TILE * gaussians->mixture->count;
    bwe_tile_load(&self->tile, gaussians, self->space.frames, dim, BWE_TILE);
}

static void forward_tile(sweep *self, size_t index, double *sums)
{
    const workspace *space = &self->space;
    const size_t width = self->markov->width, lanes = self->work.lanes, top = index * BWE_TILE;
    load_tile(self, index);
    bwe_tile_score(&self->tile, &self->pass->gaussians);
    bwe_dense()->transpose(self->tile.emissions, BWE_TILE, self->markov->states, BWE_TILE,
                           space->emissions + top * width, width);
    for (size_t row = top; row < top + BWE_TILE; row += lanes)
        bwe_markov_step(self->markov, row ? space->alpha + (row - lanes) * width : NULL,
                        space->emissions + row * width, lanes, space->alpha + row * width,
                        space->scales + row);
    bwe_gaussian()->add_log2(space->scales + top, BWE_TILE, self->tile.level);
    double bits = 0;
    for (size_t t = 0, step = top / lanes; t < BWE_TILE; step++)
        for (size_t lane = 0; lane < lanes; lane++, t++)
            bits += step < lane_frames(&self->work, lane) ? self->tile.level[t] : 0;
    sums[BWE_SUM_BITS] += bits;
}

/* Turns the emissions of one step into messages, and writes the posteriors of its states. */
static void backward_step(const sweep *self, size_t row, float *posteriors)
{
    const workspace *space = &self->space;
    const size_t states = self->markov->states, width = self->markov->width;
    const size_t lanes = self->work.lanes, frames_so_far = row / lanes + 1;
    bwe_dense()->multiply(&(bwe_product){lanes, width, states,
                                         space->emissions + (row + lanes) * width, width, 1,
                                         self->pass->baum_welch->backward, width},
                          posteriors, width);
    for (size_t lane = 0; lane < self->work.count; lane++)
        for (size_t s = 0; self->work.segments[lane].frames == frames_so_far && s < states; s++)
            posteriors[lane * width + s] = 1;
    bwe_hmm()->backward(posteriors, space->alpha + row * width, space->emissions + row * width,
                        lanes, width, space->scales + row);
}

static void backward_tile(sweep *self, size_t index, double *moments, double *counts)
{
    const workspace *space = &self->space;
    const bwe_mixture *m = self->pass->gaussians.mixture;
    const size_t width = self->markov->width, lanes = self->work.lanes, top = index * BWE_TILE;
    for (size_t t = BWE_TILE; t > 0; t -= lanes)
        backward_step(self, top + t - lanes, space->posteriors + (t - lanes) * width);
    /* These are the transition counts but for the factor a[from][to], which is common to all. */
    bwe_dense()->multiply_sum(&(bwe_product){m->states, width, BWE_TILE, space->alpha + top * width,
                                             1, width, space->emissions + (top + lanes) * width,
                                             width},
                              counts + width, width);
    for (size_t lane = 0; index == 0 && lane < lanes; lane++)
        for (size_t s = 0; s < m->states; s++)
            counts[s] += space->posteriors[lane * width + s];

    load_tile(self, index);
    float *of_states = m->per_state > 1 ? self->tile.emissions : self->tile.shares;
    bwe_dense()->transpose(space->posteriors, width, BWE_TILE, m->states, of_states, BWE_TILE);
    if (m->per_state > 1)
        bwe_gaussian()->weight_rows(self->tile.shares, BWE_TILE, m->states, m->per_state,
                                    of_states);
    bwe_moments_add(&self->pass->gaussians, &self->tile, self->scratch, moments);
}

static size_t counts_offset(const bwe_expectation *pass)
{
    return BWE_SUM_MOMENTS + pass->gaussians.mixture->count * bwe_moments_width(&pass->gaussians);
}

static void gather_bundle(void *context, size_t block, int worker, double *sums)
{
    const bwe_expectation *pass = context;
    const bwe_baum_welch *shared = pass->baum_welch;
    sweep self = {pass,
                  &shared->markov,
                  shared->bundles[block],
                  shared->workspaces[worker],
                  pass->workers[worker].tile,
                  pass->workers[worker].scratch};
    for (size_t lane = 0; lane < self.work.count; lane++)
        sums[BWE_SUM_FRAMES] += (double)lane_frames(&self.work, lane);
    for (size_t index = 0; index < self.work.tiles; index++)
        forward_tile(&self, index, sums);
    if (!pass->gathers)
        return;
    const size_t width = self.markov->width;
    memset(self.space.emissions + self.work.tiles * BWE_TILE * width, 0,
           self.work.lanes * width * sizeof(float));
    for (size_t index = self.work.tiles; index-- > 0;)
        backward_tile(&self, index, sums + BWE_SUM_MOMENTS, sums + counts_offset(pass));
}

bwe_status bwe_baum_welch_run(bwe_expectation *pass, bwe_error *err)
{
    bwe_baum_welch *self = pass->baum_welch;
    const bwe_markov *markov = &self->markov;
    bwe_markov_prepare(&self->markov, pass->gaussians.mixture);
    bwe_dense()->transpose(markov->forward, markov->width, markov->states, markov->states,
                           self->backward, markov->width);
    return bwe_reduce(pass->pool, self->bundle_count, gather_bundle, pass, pass->sums,
                      pass->gathers ? pass->width : BWE_SUM_MOMENTS, err);
}

void bwe_baum_welch_estimate(const bwe_expectation *pass, const size_t *donor, bwe_mixture *m)
{
    assert(m->per_state > 0);
    const bwe_markov *markov = &pass->baum_welch->markov;
    const size_t states = m->states, width = markov->width;
    const double *counts = pass->sums + counts_offset(pass);
    double *rows = m->initial; /* the transitions follow as further rows */
    for (size_t row = 0; row <= states; row++)
        for (size_t to = 0; to < states; to++)
            rows[row * states + to] =
                counts[row * width + to] * (row ? markov->forward[(row - 1) * width + to] : 1);
    for (size_t state = 0; state < states; state++) {
        bool starved = true;
        for (size_t k = state * m->per_state; k < (state + 1) * m->per_state; k++)
            starved &= donor[k] != k;
        if (!starved)
            continue;
        /* Nothing would enter a reseeded state, unless it shared its donor's transitions too. */
        const size_t twin = donor[state * m->per_state] / m->per_state;
        memmove(m->transitions + state * states, m->transitions + twin * states,
                states * sizeof *rows);
        for (size_t row = 0; row <= states; row++)
            rows[row * states + state] = rows[row * states + twin] /= 2;
    }
    for (size_t row = 0; row <= states; row++)
        bwe_normalize_transitions(rows + row * states, states);
}
