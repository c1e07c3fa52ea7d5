/* The E-step of an HMM, by the scaled forward-backward algorithm, and the M-step of its
 * transitions.
 *
 * The recursion over one sequence is a chain of small dependent steps, which would be slow. So the
 * utterances are cut into segments, and segments of similar length are run side by side as the
 * lanes of a batch. Row t * lanes + i of the batch is frame t of lane i. One time step of all the
 * lanes is then one matrix product, and the rows of a few steps make a tile for scoring the
 * Gaussians. */
#include "kernels/dense.h"
#include "kernels/gaussian.h"
#include "kernels/hmm.h"
#include "model/markov.h"
#include "train/em/em.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEGMENT = 512, MIN_LANES = 8, MAX_ROWS = MAX_SEGMENT * MIN_LANES };

typedef struct {
    size_t first, frames;
} segment;

/* Past the end of its segment, a lane repeats the last frame. Those rows get a posterior of 0, and
 * so do lanes that have no segment. */
typedef struct {
    const segment *segments;    /* the longest first */
    size_t count, lanes, tiles; /* count <= lanes is the number of segments */
} lane_batch;

typedef struct {
    float *alpha, *emissions; /* [rows][width]; emissions has BWE_TILE more rows */
    float *scales;            /* [rows] */
    float *responsibilities;  /* those of every tile, if states have several Gaussians */
    float *posteriors;        /* [BWE_TILE][width]: of the states */
    float *alpha_tile;        /* [states][BWE_TILE] */
    float *frames;            /* [BWE_TILE][dim] */
} workspace;

struct bwe_baum_welch {
    bwe_markov markov;
    float *transposed; /* [states][width]: the transpose of the transitions */
    lane_batch *batches;
    workspace *workspaces;
};

static int longest_first(const void *a, const void *b)
{
    const segment *left = a, *right = b;
    if (left->frames != right->frames)
        return left->frames > right->frames ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

/* Cuts each utterance into equal segments, and returns how many there are in all. */
static size_t cut_utterances(const bwe_dataset *data, segment *segments)
{
    size_t count = 0;
    for (size_t u = 0; u < data->utterances; u++) {
        size_t first = data->starts[u];
        const size_t end = data->starts[u + 1];
        for (size_t parts = bwe_divide_up(end - first, MAX_SEGMENT); parts; parts--, count++) {
            const size_t frames = (end - first) / parts;
            segments[count] = (segment){first, frames};
            first += frames;
        }
    }
    return count;
}

/* Doubles the lanes while the batch fits its workspace, and its shortest segment is at least 7/8 as
 * long as its longest. */
static lane_batch next_batch(const segment *segments, size_t left)
{
    size_t lanes = MIN_LANES;
    while (lanes < BWE_TILE && 2 * lanes * segments->frames <= MAX_ROWS && 2 * lanes <= left &&
           8 * segments[2 * lanes - 1].frames >= 7 * segments->frames)
        lanes *= 2;
    return (lane_batch){segments, bwe_min(lanes, left), lanes,
                        bwe_divide_up(lanes * segments->frames, BWE_TILE)};
}

static void make_workspace(workspace *space, const bwe_mixture *m, size_t width, bwe_arena *arena)
{
    *space = (workspace){.alpha = BWE_NEW(arena, MAX_ROWS * width, float),
                         .emissions = BWE_NEW(arena, (MAX_ROWS + BWE_TILE) * width, float),
                         .scales = BWE_NEW(arena, MAX_ROWS, float),
                         .responsibilities =
                             BWE_NEW(arena, m->per_state > 1 ? MAX_ROWS * m->count : 0, float),
                         .posteriors = BWE_NEW(arena, BWE_TILE * width, float),
                         .alpha_tile = BWE_NEW(arena, m->states * BWE_TILE, float),
                         .frames = BWE_NEW(arena, BWE_TILE * m->dim, float)};
}

/* One thread's work on one batch. */
typedef struct {
    const bwe_em_pass *pass;
    const bwe_markov *markov;
    lane_batch batch;
    workspace space;
    bwe_em_worker own;
} batch_job;

/* Where the expected counts begin in the sums. They are [1 + states][width]: those of the first
 * states, and then those of the transitions from each state. */
static size_t counts_offset(const bwe_em_pass *pass)
{
    return BWE_SUM_MOMENTS + pass->gaussians.mixture->count * pass->moments;
}

static size_t lane_frames(const lane_batch *batch, size_t lane)
{
    return lane < batch->count ? batch->segments[lane].frames : 0;
}

/* Interleaves the frames of one tile, and computes their terms. */
static void load_tile(batch_job *self, size_t index)
{
    assert(self->batch.lanes >= MIN_LANES);
    const bwe_gaussians *gaussians = &self->pass->gaussians;
    const size_t dim = gaussians->dim, lanes = self->batch.lanes, steps = BWE_TILE / lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        const segment *from = &self->batch.segments[bwe_min(lane, self->batch.count - 1)];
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
        self->own.tile.responsibilities =
            self->space.responsibilities + index * BWE_TILE * gaussians->mixture->count;
    bwe_tile_load(&self->own.tile, gaussians, self->space.frames, dim, BWE_TILE);
}

/* Runs the forward recursion over a tile. The log-likelihood of a frame is its level plus log2 of
 * its scaling factor. */
static void forward_tile(batch_job *self, size_t index, double *sums)
{
    const workspace *space = &self->space;
    const size_t width = self->markov->width, lanes = self->batch.lanes, top = index * BWE_TILE;
    load_tile(self, index);
    bwe_tile_score(&self->own.tile, &self->pass->gaussians);
    bwe_dense()->transpose(self->own.tile.emissions, BWE_TILE, self->markov->states, BWE_TILE,
                           space->emissions + top * width, width);
    for (size_t row = top; row < top + BWE_TILE; row += lanes)
        bwe_markov_step(self->markov, row ? space->alpha + (row - lanes) * width : NULL,
                        space->emissions + row * width, lanes, space->alpha + row * width,
                        space->scales + row);
    bwe_gaussian()->add_log2(space->scales + top, BWE_TILE, self->own.tile.level);
    double bits = 0;
    for (size_t t = 0, step = top / lanes; t < BWE_TILE; step++)
        for (size_t lane = 0; lane < lanes; lane++, t++)
            bits += step < lane_frames(&self->batch, lane) ? self->own.tile.level[t] : 0;
    sums[BWE_SUM_SCORE] += bits;
}

/* One time step of the backward recursion. The emissions of the following step have been replaced
 * by their messages, emission * beta / scale, so beta is the product of those with the transitions.
 * At the last frame of a segment, beta is 1. Writes the posteriors of the states and this step's
 * messages. */
static void backward_step(const batch_job *self, size_t row, float *posteriors)
{
    const workspace *space = &self->space;
    const size_t states = self->markov->states, width = self->markov->width;
    const size_t lanes = self->batch.lanes, frames_so_far = row / lanes + 1;
    bwe_hmm()->propagate(space->emissions + (row + lanes) * width,
                         self->pass->baum_welch->transposed, lanes, states, width, posteriors);
    for (size_t lane = 0; lane < self->batch.count; lane++)
        for (size_t s = 0; self->batch.segments[lane].frames == frames_so_far && s < states; s++)
            posteriors[lane * width + s] = 1;
    bwe_hmm()->backward(posteriors, space->alpha + row * width, space->emissions + row * width,
                        lanes, width, space->scales + row);
}

/* Runs the backward recursion over a tile, and adds its counts and its moments to the sums. */
static void backward_tile(batch_job *self, size_t index, double *sums)
{
    double *counts = sums + counts_offset(self->pass);
    const workspace *space = &self->space;
    const bwe_mixture *m = self->pass->gaussians.mixture;
    const size_t width = self->markov->width, lanes = self->batch.lanes, top = index * BWE_TILE;
    for (size_t t = BWE_TILE; t > 0; t -= lanes)
        backward_step(self, top + t - lanes, space->posteriors + (t - lanes) * width);
    for (size_t lane = 0; index == 0 && lane < lanes; lane++)
        for (size_t s = 0; s < m->states; s++)
            counts[s] += space->posteriors[lane * width + s];

    load_tile(self, index);
    float *of_states =
        m->per_state > 1 ? self->own.tile.emissions : self->own.tile.responsibilities;
    bwe_dense()->transpose(space->posteriors, width, BWE_TILE, m->states, of_states, BWE_TILE);
    /* The expected count of a transition is the sum over t of alpha_t[from] a[from][to]
     * message_(t+1)[to]. The factor a is left out here, and is applied in the M-step. The counts
     * from a state add up to its posterior, so only the frames where it has one are summed. */
    uint64_t *marks = self->own.tile.marks;
    bwe_gaussian()->mark(of_states, BWE_TILE, m->states, 0, marks);
    bwe_dense()->transpose(space->alpha + top * width, width, BWE_TILE, m->states,
                           space->alpha_tile, BWE_TILE);
    bwe_moments()->add_marked(space->alpha_tile, marks, m->states,
                              space->emissions + (top + lanes) * width, width, counts + width);
    if (m->per_state > 1)
        bwe_gaussian()->weight_rows(self->own.tile.responsibilities, BWE_TILE, m->states,
                                    m->per_state, of_states);
    bwe_em_add_moments(self->pass, &self->own, sums);
}

static void accumulate_batch(void *context, size_t block, int worker, double *sums)
{
    const bwe_em_pass *pass = context;
    const bwe_baum_welch *shared = pass->baum_welch;
    batch_job self = {pass, &shared->markov, shared->batches[block], shared->workspaces[worker],
                      pass->workers[worker]};
    for (size_t lane = 0; lane < self.batch.count; lane++)
        sums[BWE_SUM_FRAMES] += (double)lane_frames(&self.batch, lane);
    for (size_t index = 0; index < self.batch.tiles; index++)
        forward_tile(&self, index, sums);
    if (!pass->accumulates)
        return;
    /* No message comes from beyond the last step. */
    const size_t width = self.markov->width;
    memset(self.space.emissions + self.batch.tiles * BWE_TILE * width, 0,
           self.batch.lanes * width * sizeof(float));
    for (size_t index = self.batch.tiles; index-- > 0;)
        backward_tile(&self, index, sums);
}

static void load_transitions(bwe_baum_welch *self, const bwe_mixture *mixture)
{
    bwe_markov *markov = &self->markov;
    bwe_markov_prepare(markov, mixture);
    bwe_dense()->transpose(markov->transitions, markov->width, markov->states, markov->states,
                           self->transposed, markov->width);
}

bwe_status bwe_baum_welch_init(bwe_em_pass *pass, bwe_arena *arena, bwe_error *err)
{
    const bwe_mixture *mixture = pass->gaussians.mixture;
    const size_t workers = (size_t)bwe_pool_threads(pass->pool);
    bwe_baum_welch *self = pass->baum_welch = BWE_NEW(arena, 1, bwe_baum_welch);
    segment *segments =
        BWE_NEW(arena, pass->data->utterances + pass->data->frames / MAX_SEGMENT, segment);
    BWE_TRY(bwe_arena_check(arena, err));
    const size_t count = cut_utterances(pass->data, segments);
    qsort(segments, count, sizeof *segments, longest_first);
    bwe_markov_init(&self->markov, mixture, arena);
    self->transposed = BWE_NEW(arena, mixture->states * self->markov.width, float);
    self->batches = BWE_NEW(arena, bwe_divide_up(count, MIN_LANES), lane_batch);
    self->workspaces = BWE_NEW(arena, workers, workspace);
    BWE_TRY(bwe_arena_check(arena, err));
    load_transitions(self, mixture);
    pass->accumulate = accumulate_batch;
    pass->blocks = 0;
    for (size_t done = 0; done < count; done += self->batches[pass->blocks++].count)
        self->batches[pass->blocks] = next_batch(segments + done, count - done);
    for (size_t worker = 0; worker < bwe_min(workers, pass->blocks); worker++)
        make_workspace(&self->workspaces[worker], mixture, self->markov.width, arena);
    return bwe_arena_check(arena, err);
}

/* The M-step shares the rows among the threads. Row 0 holds the initial probabilities, and the
 * transitions follow. */
enum { TASK_ROWS = 64 };

static void count_rows(void *context, size_t task, int worker)
{
    (void)worker;
    const bwe_em_pass *pass = context;
    const bwe_markov *markov = &pass->baum_welch->markov;
    const size_t states = markov->states, width = markov->width;
    const double *counts = pass->sums + counts_offset(pass);
    double *rows = pass->gaussians.mixture->initial;
    for (size_t row = task * TASK_ROWS; row < bwe_min((task + 1) * TASK_ROWS, 1 + states); row++)
        for (size_t to = 0; to < states; to++)
            rows[row * states + to] =
                counts[row * width + to] * (row ? markov->transitions[(row - 1) * width + to] : 1);
}

static void normalize_rows(void *context, size_t task, int worker)
{
    (void)worker;
    const bwe_mixture *m = context;
    for (size_t row = task * TASK_ROWS; row < bwe_min((task + 1) * TASK_ROWS, 1 + m->states); row++)
        bwe_normalize_transitions(m->initial + row * m->states, m->states);
}

void bwe_baum_welch_maximize(const bwe_em_pass *pass, bwe_mixture *m)
{
    assert(m->per_state > 0 && m == pass->gaussians.mixture);
    const size_t states = m->states, tasks = bwe_divide_up(1 + states, TASK_ROWS);
    double *rows = m->initial;
    bwe_parallel_for(pass->pool, tasks, count_rows, (void *)pass);
    for (size_t state = 0; state < states; state++) {
        bool reseeded = true;
        for (size_t k = state * m->per_state; k < (state + 1) * m->per_state; k++)
            reseeded &= pass->split_from[k] != k;
        if (!reseeded)
            continue;
        /* All the Gaussians of this state were reseeded, but no transition leads to it. So it
         * copies the transitions out of the state that was split, and takes half of the probability
         * of those that lead into it. */
        const size_t source = pass->split_from[state * m->per_state] / m->per_state;
        memmove(m->transitions + state * states, m->transitions + source * states,
                states * sizeof *rows);
        for (size_t row = 0; row <= states; row++)
            rows[row * states + state] = rows[row * states + source] /= 2;
    }
    bwe_parallel_for(pass->pool, tasks, normalize_rows, m);
    load_transitions(pass->baum_welch, m);
}
