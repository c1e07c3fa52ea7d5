#include "model/mixture.h"

#include "bwekit/limits.h"

#include <math.h>
#include <string.h>

enum { GMM_ARRAYS = 5, HMM_ARRAYS = 7 };

/* A model is discriminative if it has this array. */
static const bwe_array discriminative_mark = {"discriminative", BWE_INT32, 1, 1,
                                              &(const int32_t){1}};

static const char *type_of(bool is_hmm, bool full)
{
    return is_hmm ? "hmm" : full ? "gmm_full" : "gmm";
}

const char *bwe_mixture_type(const bwe_mixture *mixture)
{
    return type_of(mixture->is_hmm, mixture->full);
}

static bwe_status check_shape(bwe_mixture_shape shape, size_t dim, bwe_error *err)
{
    if (shape.states > BWE_MAX_STATES || shape.components < 1 ||
        shape.components > BWE_MAX_GAUSSIANS / bwe_max(shape.states, 1))
        return bwe_fail(err, BWE_EINVAL, "a model has 1..%d Gaussians in all, and 1..%d states",
                        BWE_MAX_GAUSSIANS, BWE_MAX_STATES);
    if (shape.full && shape.states)
        return bwe_fail(err, BWE_EINVAL, "an HMM has diagonal covariances");
    if (shape.full && dim > BWE_MAX_FULL_DIM)
        return bwe_fail(err, BWE_EDATA, "full covariances take at most %d columns, not %zu",
                        BWE_MAX_FULL_DIM, dim);
    return BWE_OK;
}

static bwe_mixture sizes_of(bwe_mixture_shape shape, size_t dim)
{
    const size_t states = bwe_max(shape.states, 1);
    return (bwe_mixture){.full = shape.full,
                         .is_hmm = shape.states > 0,
                         .dim = dim,
                         .states = states,
                         .per_state = shape.components,
                         .count = states * shape.components,
                         .covariance_size = shape.full ? dim * dim : dim};
}

bwe_status bwe_mixture_init(bwe_mixture *m, bwe_mixture_shape shape, size_t dim, bwe_arena *arena,
                            bwe_error *err)
{
    BWE_TRY(check_shape(shape, dim, err));
    *m = sizes_of(shape, dim);
    m->parameter_count = m->count * (1 + dim + m->covariance_size) + m->states * (1 + m->states);
    m->centre = BWE_NEW(arena, dim, float);
    m->scale = BWE_NEW(arena, dim, float);
    m->parameters = BWE_NEW(arena, m->parameter_count, double);
    BWE_TRY(bwe_arena_check(arena, err));
    m->weights = m->parameters;
    m->means = m->weights + m->count;
    m->covariances = m->means + m->count * dim;
    m->initial = m->covariances + m->count * m->covariance_size;
    m->transitions = m->initial + m->states;
    return BWE_OK;
}

/* Describes the stored arrays, and returns how many there are. */
static size_t list_arrays(const bwe_mixture *m, bwe_array arrays[HMM_ARRAYS])
{
    const bwe_array all[HMM_ARRAYS] = {
        {"weights", BWE_FLOAT64, m->states, m->per_state, m->weights},
        {"means", BWE_FLOAT64, m->count, m->dim, m->means},
        {m->full ? "covariances" : "variances", BWE_FLOAT64, m->count, m->covariance_size,
         m->covariances},
        {"centre", BWE_FLOAT32, 1, m->dim, m->centre},
        {"scale", BWE_FLOAT32, 1, m->dim, m->scale},
        {"initial", BWE_FLOAT64, 1, m->states, m->initial},
        {"transitions", BWE_FLOAT64, m->states, m->states, m->transitions},
    };
    memcpy(arrays, all, sizeof all);
    return m->is_hmm ? HMM_ARRAYS : GMM_ARRAYS;
}

bwe_status bwe_mixture_store(bwe_container **out, const bwe_mixture *mixture,
                             const bwe_layout *layout, const char *settings, bwe_error *err)
{
    bwe_array arrays[HMM_ARRAYS + 1];
    size_t count = list_arrays(mixture, arrays);
    if (mixture->is_discriminative)
        arrays[count++] = discriminative_mark;
    return bwe_container_build(out, bwe_mixture_type(mixture), layout, settings, arrays, count,
                               err);
}

bwe_status bwe_mixture_shape_of(const bwe_container *model, bwe_mixture_shape *shape,
                                bwe_error *err)
{
    const char *type = bwe_container_type(model), *name = bwe_container_name(model);
    const bool is_hmm = strcmp(type, type_of(true, false)) == 0;
    const bool full = strcmp(type, type_of(false, true)) == 0;
    if (strcmp(type, type_of(is_hmm, full)) != 0)
        return bwe_fail(err, BWE_EMISMATCH, "%s: is of type %s, where a GMM or an HMM belongs",
                        name, type);
    bwe_array weights = {"weights", BWE_FLOAT64, is_hmm ? 0 : 1};
    BWE_TRY(bwe_container_get(model, &weights, err));
    *shape = (bwe_mixture_shape){is_hmm ? weights.rows : 0, weights.columns, full};
    if (check_shape(*shape, bwe_layout_width(bwe_container_layout(model)), NULL) != BWE_OK)
        return bwe_fail(err, BWE_EDATA, "%s: its size is past the limits", name);
    return BWE_OK;
}

static bool are_distributions(const double *values, size_t rows, size_t columns, double least)
{
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        for (size_t i = 0; i < columns; i++)
            sum += values[row * columns + i] >= least ? values[row * columns + i] : NAN;
        if (!(fabs(sum - 1) < 1e-6))
            return false;
    }
    return true;
}

static bool is_valid(const bwe_mixture *m)
{
    for (size_t d = 0; d < m->dim; d++)
        if (!(m->scale[d] > 0))
            return false;
    /* The transitions follow the initial probabilities as further rows. */
    return are_distributions(m->weights, m->states, m->per_state, 1e-300) &&
           are_distributions(m->initial, m->is_hmm ? 1 + m->states : 0, m->states,
                             BWE_TRANSITION_FLOOR / 2);
}

bwe_status bwe_mixture_load(bwe_mixture *mixture, const bwe_container *container, bwe_arena *arena,
                            bwe_error *err)
{
    bwe_mixture_shape shape;
    BWE_TRY(bwe_mixture_shape_of(container, &shape, err));
    const size_t dim = bwe_layout_width(bwe_container_layout(container));
    bwe_array stored[HMM_ARRAYS], own[HMM_ARRAYS];
    /* Check the arrays before allocating, since a damaged file may claim any size. */
    *mixture = sizes_of(shape, dim);
    const size_t count = list_arrays(mixture, stored);
    for (size_t i = 0; i < count; i++)
        BWE_TRY(bwe_container_get(container, &stored[i], err));
    BWE_TRY(bwe_mixture_init(mixture, shape, dim, arena, err));
    list_arrays(mixture, own);
    for (size_t i = 0; i < count; i++)
        memcpy((void *)own[i].values, stored[i].values,
               own[i].rows * own[i].columns *
                   (own[i].element == BWE_FLOAT64 ? sizeof(double) : sizeof(float)));
    mixture->is_discriminative = bwe_container_has(container, discriminative_mark.name);
    if (!is_valid(mixture))
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: a probability or a scale is impossible",
                        bwe_container_name(container));
    return BWE_OK;
}

bwe_status bwe_mixture_load_density(bwe_mixture *mixture, const bwe_container *container,
                                    bwe_arena *arena, bwe_error *err)
{
    BWE_TRY(bwe_mixture_load(mixture, container, arena, err));
    if (mixture->is_discriminative)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_NOT_A_DENSITY,
                                "%s: was trained for prediction, so it is no density of the frames",
                                bwe_container_name(container));
    return BWE_OK;
}

void bwe_normalize_transitions(double *row, size_t states)
{
    /* Flooring raises the sum of the row, so it is normalized a second time. */
    for (int round = 0; round < 2; round++) {
        double total = 0;
        for (size_t s = 0; s < states; s++)
            total += row[s];
        for (size_t s = 0; s < states; s++)
            row[s] = total > 0 ? fmax(row[s] / total, BWE_TRANSITION_FLOOR) : 1;
    }
}
