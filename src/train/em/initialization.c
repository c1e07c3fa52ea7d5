/* The parameters from which EM starts. */
#include "train/em/em.h"
#include "train/lbg/lbg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* EM moves the means anyway, so a rough codebook is as good a start as a converged one. */
enum { LBG_ITERATIONS = 8 };
static const double lbg_tolerance = 1e-3;

typedef struct {
    size_t gaussian;
    double key;
} sort_entry;

static int by_key(const void *a, const void *b)
{
    const sort_entry *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return left->gaussian < right->gaussian ? -1 : 1;
}

/* Orders the Gaussians so that those of each state lie close together. It halves the set along the
 * column in which its means have the widest range, and then each half in the same way. */
static void group_neighbours(const bwe_mixture *gmm, sort_entry *order, size_t states,
                             size_t per_state)
{
    if (states == 1 || per_state == 1)
        return;
    const size_t count = states * per_state;
    size_t column = 0;
    double widest = 0;
    for (size_t d = 0; d < gmm->dim; d++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            low = fmin(low, gmm->means[order[i].gaussian * gmm->dim + d]);
            high = fmax(high, gmm->means[order[i].gaussian * gmm->dim + d]);
        }
        if (high - low > widest)
            widest = high - low, column = d;
    }
    for (size_t i = 0; i < count; i++)
        order[i].key = gmm->means[order[i].gaussian * gmm->dim + column];
    qsort(order, count, sizeof *order, by_key);
    group_neighbours(gmm, order, states / 2, per_state);
    group_neighbours(gmm, order + states / 2 * per_state, states - states / 2, per_state);
}

/* Copies a mixture of the same shape, or makes an HMM of a GMM. That HMM has the likelihood of the
 * GMM, since its initial probabilities and every row of its transitions are the weights of its
 * states. */
static bwe_status copy_parameters(bwe_mixture *m, const bwe_mixture *source, bwe_error *err)
{
    if (m->is_hmm == source->is_hmm) {
        memcpy(m->parameters, source->parameters, m->parameter_count * sizeof *m->parameters);
        return BWE_OK;
    }
    BWE_SCRATCH(arena);
    sort_entry *order = BWE_NEW(&arena, m->count, sort_entry);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t k = 0; k < m->count; k++)
        order[k].gaussian = k;
    group_neighbours(source, order, m->states, m->per_state);
    for (size_t k = 0; k < m->count; k++)
        m->initial[k / m->per_state] += source->weights[order[k].gaussian];
    for (size_t k = 0; k < m->count; k++) {
        const size_t from = order[k].gaussian, bytes = m->dim * sizeof(double);
        m->weights[k] = source->weights[from] / m->initial[k / m->per_state];
        memcpy(m->means + k * m->dim, source->means + from * m->dim, bytes);
        memcpy(m->covariances + k * m->dim, source->covariances + from * m->dim, bytes);
    }
    bwe_normalize_transitions(m->initial, m->states);
    for (size_t from = 0; from < m->states; from++)
        memcpy(m->transitions + from * m->states, m->initial, m->states * sizeof *m->initial);
    return BWE_OK;
}

/* Gives each Gaussian its codeword as its mean, and the variances of the data. These parameters
 * score no frame. They only show which Gaussians are ill-conditioned, and need their moments in
 * double, and give the points about which full covariances are summed. */
static void place_on_codewords(bwe_mixture *gmm, const float *codewords)
{
    for (size_t k = 0; k < gmm->count; k++) {
        gmm->weights[k] = 1;
        for (size_t d = 0; d < gmm->dim; d++) {
            gmm->means[k * gmm->dim + d] = codewords[k * gmm->dim + d];
            gmm->covariances[k * gmm->covariance_size + (gmm->full ? d * gmm->dim + d : d)] =
                (double)gmm->scale[d] * gmm->scale[d];
        }
    }
}

/* EM does not depend on the units of the columns, but LBG does, and EM stays near its start. The
 * columns of another program's x may be in any units, so they are weighted to equal variances.
 * Their total is a tenth of y's, since cells that mostly divide y predict it best. y keeps its
 * units, in which the error of a prediction is measured. Returns NULL if the columns need no
 * weights. */
static const float *weigh_columns(const bwe_mixture *m, const bwe_layout *layout, float *weights)
{
    const size_t x_dim = layout->x.dim;
    if (!x_dim || !layout->y.dim || layout->x.kind != BWE_KIND_FOREIGN)
        return NULL;
    double y_variance = 0;
    for (size_t d = x_dim; d < m->dim; d++)
        y_variance += (double)m->scale[d] * m->scale[d];
    for (size_t d = 0; d < m->dim; d++)
        weights[d] =
            d < x_dim
                ? (float)fmin(1e30, 0.1 * y_variance / (double)x_dim / m->scale[d] / m->scale[d])
                : 1;
    return weights;
}

/* Each cell of a codebook gives one Gaussian, by an iteration of EM with hard assignments. */
static bwe_status start_from_lbg(bwe_mixture *m, const bwe_dataset *data,
                                 const bwe_training *training, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_mixture gmm;
    BWE_TRY(bwe_mixture_init(&gmm, (bwe_mixture_shape){0, m->count, m->full}, m->dim, &arena, err));
    gmm.centre = m->centre;
    gmm.scale = m->scale;
    float *codewords = BWE_NEW(&arena, m->count * m->dim, float);
    uint32_t *cells = BWE_NEW(&arena, data->frames, uint32_t);
    float *weights = BWE_NEW(&arena, m->dim, float);
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_training quick = *training;
    quick.iterations = LBG_ITERATIONS;
    quick.tolerance = lbg_tolerance;
    const bwe_vectors frames = {data->frames, data->values,
                                weigh_columns(m, &data->layout, weights), m->dim};
    bwe_codebook codebook = {BWE_FULL, m->dim, 1, 1, {{.size = m->count, .width = m->dim}}};
    BWE_TRY(bwe_codebook_train(&quick, &frames, &codebook, codewords, BWE_LBG_LOW_MEMORY, err));
    BWE_TRY(bwe_codebook_encode(training->pool, &codebook, &frames, cells, err));
    place_on_codewords(&gmm, codewords);
    bwe_em_pass pass;
    BWE_TRY(bwe_em_pass_init(&pass, &gmm, data, training->pool, &arena, err));
    pass.cells = cells;
    double unscored;
    BWE_TRY(bwe_em_expect(&pass, true, &unscored, err));
    BWE_TRY(bwe_em_maximize(&pass, &gmm, err));
    return copy_parameters(m, &gmm, err);
}

bwe_status bwe_em_initialize(bwe_mixture *m, const bwe_dataset *data, const bwe_container *start,
                             const bwe_training *training, bwe_error *err)
{
    if (!start)
        return start_from_lbg(m, data, training, err);
    BWE_SCRATCH(arena);
    bwe_mixture source;
    BWE_TRY(bwe_mixture_load(&source, start, &arena, err));
    const char *name = bwe_container_name(start);
    if (source.count != m->count || source.full != m->full ||
        (source.is_hmm && (!m->is_hmm || source.states != m->states)))
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s (%s, %zux%zu) cannot start the model asked for (%s, %zux%zu)", name,
                        bwe_mixture_type(&source), source.states, source.per_state,
                        bwe_mixture_type(m), m->states, m->per_state);
    BWE_TRY(bwe_layout_match(&data->layout, "the training data", bwe_container_layout(start), name,
                             BWE_USES_X | BWE_USES_Y, err));
    return copy_parameters(m, &source, err);
}
