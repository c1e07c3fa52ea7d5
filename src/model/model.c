#include "model/kind.h"

#include <string.h>

static const bwe_model_kind *const kinds[] = {
    &bwe_linear_kind, &bwe_mlp_kind, &bwe_gmm_kind, &bwe_full_gmm_kind, &bwe_hmm_kind,
};

static const bwe_model_kind *kind_of(const bwe_container *container)
{
    for (size_t i = 0; i < BWE_COUNT(kinds); i++)
        if (strcmp(kinds[i]->type, bwe_container_type(container)) == 0)
            return kinds[i];
    return NULL;
}

bool bwe_is_model(const bwe_container *container)
{
    return kind_of(container) != NULL;
}

bwe_status bwe_model_open(bwe_model **out, const bwe_container *container, bwe_error *err)
{
    *out = NULL;
    const bwe_model_kind *kind = kind_of(container);
    if (!kind)
        return bwe_fail(err, BWE_EMISMATCH, "%s: is of type %s, where a model belongs",
                        bwe_container_name(container), bwe_container_type(container));
    bwe_arena arena = {0};
    bwe_model *model = bwe_arena_take(&arena, 1, kind->model_bytes);
    if (!model)
        return bwe_fail_memory(err);
    const bwe_layout *layout = bwe_container_layout(container);
    *model = (bwe_model){arena, kind, container, layout->x.dim, layout->y.dim};
    const bwe_status status = kind->open(model, err);
    if (status == BWE_OK)
        *out = model;
    else
        bwe_model_destroy(model);
    return status;
}

void bwe_model_destroy(bwe_model *model)
{
    if (model)
        bwe_arena_release(&model->arena);
}

const bwe_container *bwe_model_container(const bwe_model *model)
{
    return model->container;
}

const bwe_layout *bwe_model_layout(const bwe_model *model)
{
    return bwe_container_layout(model->container);
}

bool bwe_model_has_memory(const bwe_model *model)
{
    return model->has_memory;
}

size_t bwe_model_delay(const bwe_model *model)
{
    return model->delay;
}

size_t bwe_model_multiplications(const bwe_model *model)
{
    return model->multiplications;
}

bwe_status bwe_model_accepts(const bwe_model *model, const bwe_layout *layout, const char *name,
                             bool uses_y, bwe_error *err)
{
    const char *model_name = bwe_container_name(model->container);
    if (!model->y_dim)
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) has no y to predict", model_name,
                        bwe_layout_describe(bwe_model_layout(model)).text);
    const unsigned uses =
        BWE_USES_X | (uses_y ? BWE_USES_Y : 0) | (model->has_memory ? BWE_USES_TIME : 0);
    return bwe_layout_match(layout, name, bwe_model_layout(model), model_name, uses, err);
}

bwe_status bwe_predictor_create_for(bwe_predictor **out, const bwe_model *model,
                                    size_t block_frames, bwe_error *err)
{
    *out = NULL;
    bwe_arena arena = {.is_compact = true};
    bwe_predictor *predictor = bwe_arena_take(&arena, 1, model->kind->predictor_bytes);
    if (!predictor)
        return bwe_fail_memory(err);
    *predictor = (bwe_predictor){arena, model, block_frames};
    const bwe_status status = model->kind->start(predictor, err);
    if (status == BWE_OK)
        *out = predictor;
    else
        bwe_predictor_destroy(predictor);
    return status;
}

bwe_status bwe_predictor_create(bwe_predictor **out, const bwe_model *model, bwe_error *err)
{
    return bwe_predictor_create_for(out, model, SIZE_MAX, err);
}

void bwe_predictor_destroy(bwe_predictor *predictor)
{
    if (predictor)
        bwe_arena_release(&predictor->arena);
}

size_t bwe_predictor_push(bwe_predictor *predictor, const float *x, size_t stride, size_t frames,
                          float *y)
{
    return predictor->model->kind->push(predictor, x, stride, frames, y);
}

size_t bwe_predictor_flush(bwe_predictor *predictor, float *y)
{
    const bwe_model_kind *kind = predictor->model->kind;
    return kind->flush ? kind->flush(predictor, y) : 0;
}
