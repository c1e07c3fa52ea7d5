#include "bwekit/lbg.h"

#include "base/memory.h"
#include "vq/order.h"
#include "vq/search.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRUCTURE, WEIGHTING, SURVIVORS, PARTS, DESIGN_FIELDS };
enum { WEIGHTED_FRAMES = 128 }; /* at a time */

/* A later stage may span twice the range of the data, and more; sums of words must stay finite. */
static const float largest_word = 1e3F * BWE_MAX_VALUE;

struct bwe_quantizer {
    const bwe_container *container;
    bwe_codebook book;
    bwe_weighting weighting;
    const float *mean;
    float typical[BWE_MAX_LSF_ORDER];
    pthread_mutex_t lock;
    bwe_search *search; /* built under the lock for the first searcher, as decoding needs none */
};

struct bwe_searcher {
    const bwe_quantizer *quantizer;
    bwe_search_scratch *scratch;
    float weights[WEIGHTED_FRAMES * BWE_MAX_LSF_ORDER];
};

static bwe_phrase part_name(size_t part)
{
    bwe_phrase name;
    snprintf(name.text, sizeof name.text, "part%zu", part + 1);
    return name;
}

static bwe_status add_arrays(bwe_container *container, const bwe_codebook *book,
                             bwe_weighting weighting, const float *mean, bwe_error *err)
{
    const int32_t design[DESIGN_FIELDS] = {book->structure, weighting, (int32_t)book->survivors,
                                           (int32_t)book->parts};
    BWE_TRY(bwe_container_add(container, (bwe_array){"design", BWE_INT32, 1, DESIGN_FIELDS, design},
                              err));
    BWE_TRY(
        bwe_container_add(container, (bwe_array){"mean", BWE_FLOAT32, 1, book->dim, mean}, err));
    for (size_t p = 0; p < book->parts; p++) {
        const bwe_part *part = &book->part[p];
        const bwe_phrase name = part_name(p);
        BWE_TRY(bwe_container_add(
            container, (bwe_array){name.text, BWE_FLOAT32, part->size, part->width, part->words},
            err));
    }
    return BWE_OK;
}

bwe_status bwe_codebook_store(bwe_container **out, const bwe_codebook *book,
                              const bwe_layout *layout, bwe_weighting weighting, const float *mean,
                              const char *settings, bwe_error *err)
{
    const bwe_layout only_y = bwe_layout_only_y(layout);
    BWE_TRY(bwe_container_create(out, "codebook", &only_y, settings, err));
    const bwe_status status = add_arrays(*out, book, weighting, mean, err);
    if (status != BWE_OK) {
        bwe_container_destroy(*out);
        *out = NULL;
    }
    return status;
}

static bwe_status damaged(const bwe_container *container, const char *flaw, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: is not a valid codebook: %s",
                    bwe_container_name(container), flaw);
}

static bwe_status get_floats(const bwe_container *container, bwe_array *array, bwe_error *err)
{
    array->element = BWE_FLOAT32;
    BWE_TRY(bwe_container_get(container, array, err));
    const float *values = array->values;
    int too_large = 0;
    for (size_t i = 0; i < array->rows * array->columns; i++)
        too_large |= fabsf(values[i]) > largest_word;
    return too_large ? damaged(container, "a value is too large", err) : BWE_OK;
}

bwe_status bwe_codebook_get_parts(bwe_codebook *book, const bwe_container *container,
                                  bwe_error *err)
{
    for (size_t p = 0, first = 0; book->parts <= BWE_MAX_PARTS && p < book->parts; p++) {
        const bwe_phrase name = part_name(p);
        bwe_array words = {name.text};
        BWE_TRY(get_floats(container, &words, err));
        book->part[p] = (bwe_part){words.rows, first, words.columns, words.values};
        first += book->structure == BWE_SPLIT ? words.columns : 0;
    }
    const char *flaw = bwe_codebook_flaw(book);
    return flaw ? damaged(container, flaw, err) : BWE_OK;
}

static bwe_status read_codebook(bwe_quantizer *quantizer, bwe_error *err)
{
    const bwe_container *container = quantizer->container;
    const bwe_layout *layout = bwe_container_layout(container);
    bwe_array array = {"design", BWE_INT32, 1, DESIGN_FIELDS};
    BWE_TRY(bwe_container_get(container, &array, err));
    const uint32_t *design = array.values;
    if (layout->x.dim || design[WEIGHTING] >= BWE_WEIGHTS_COUNT ||
        (design[WEIGHTING] != BWE_WEIGHTS_NONE && !bwe_layout_is_lsf(layout)))
        return damaged(container, "its design does not suit its features", err);
    bwe_codebook *book = &quantizer->book;
    *book = (bwe_codebook){design[STRUCTURE], layout->y.dim, design[PARTS], design[SURVIVORS]};
    quantizer->weighting = design[WEIGHTING];
    BWE_TRY(bwe_codebook_get_parts(book, container, err));
    bwe_array mean = {"mean", .rows = 1, .columns = book->dim};
    BWE_TRY(get_floats(container, &mean, err));
    quantizer->mean = mean.values;
    return BWE_OK;
}

bool bwe_is_quantizer(const bwe_container *container)
{
    return strcmp(bwe_container_type(container), "codebook") == 0;
}

bwe_status bwe_quantizer_open(bwe_quantizer **out, const bwe_container *container, bwe_error *err)
{
    *out = NULL;
    if (!bwe_is_quantizer(container))
        return bwe_fail(err, BWE_EDATA, "%s: is of type %s, not a codebook from lbg-train",
                        bwe_container_name(container), bwe_container_type(container));
    bwe_quantizer *quantizer = calloc(1, sizeof *quantizer);
    if (!quantizer)
        return bwe_fail_memory(err);
    quantizer->container = container;
    pthread_mutex_init(&quantizer->lock, NULL);
    const bwe_status status = read_codebook(quantizer, err);
    if (status == BWE_OK)
        *out = quantizer;
    else
        bwe_quantizer_destroy(quantizer);
    return status;
}

void bwe_quantizer_destroy(bwe_quantizer *quantizer)
{
    if (!quantizer)
        return;
    bwe_search_destroy(quantizer->search);
    pthread_mutex_destroy(&quantizer->lock);
    free(quantizer);
}

const bwe_container *bwe_quantizer_container(const bwe_quantizer *quantizer)
{
    return quantizer->container;
}

const bwe_codebook *bwe_quantizer_codebook(const bwe_quantizer *quantizer)
{
    return &quantizer->book;
}

const bwe_layout *bwe_quantizer_layout(const bwe_quantizer *quantizer)
{
    return bwe_container_layout(quantizer->container);
}

bwe_weighting bwe_quantizer_weighting(const bwe_quantizer *quantizer)
{
    return quantizer->weighting;
}

const float *bwe_quantizer_mean(const bwe_quantizer *quantizer)
{
    return quantizer->mean;
}

void bwe_quantizer_decode(const bwe_quantizer *quantizer, const uint32_t *indices, size_t frames,
                          float *y)
{
    const bwe_codebook *book = &quantizer->book;
    const bool lsf = bwe_layout_is_lsf(bwe_quantizer_layout(quantizer));
    for (size_t t = 0; t < frames; t++) {
        bwe_codebook_sum(book, indices + t * book->parts, y + t * book->dim);
        if (lsf)
            bwe_order_lsfs(y + t * book->dim, book->dim);
    }
}

static bwe_status build_search(bwe_quantizer *quantizer, bwe_error *err)
{
    if (quantizer->weighting == BWE_WEIGHTS_NONE)
        return bwe_search_create(&quantizer->search, &quantizer->book, err);
    bwe_lsf_weights(quantizer->weighting, &bwe_quantizer_layout(quantizer)->y, quantizer->mean, 0,
                    1, quantizer->typical, 0);
    return bwe_search_create_for(&quantizer->search, &quantizer->book, quantizer->typical, err);
}

static bwe_status need_search(bwe_quantizer *quantizer, bwe_error *err)
{
    pthread_mutex_lock(&quantizer->lock);
    const bwe_status status = quantizer->search ? BWE_OK : build_search(quantizer, err);
    pthread_mutex_unlock(&quantizer->lock);
    return status;
}

bwe_status bwe_searcher_create(bwe_searcher **out, const bwe_quantizer *quantizer, bwe_error *err)
{
    *out = NULL;
    BWE_TRY(need_search((bwe_quantizer *)quantizer, err));
    bwe_searcher *searcher = malloc(sizeof *searcher);
    if (!searcher)
        return bwe_fail_memory(err);
    searcher->quantizer = quantizer;
    const bwe_status status = bwe_search_scratch_create(&searcher->scratch, &quantizer->book, err);
    if (status == BWE_OK)
        *out = searcher;
    else
        free(searcher);
    return status;
}

void bwe_searcher_destroy(bwe_searcher *searcher)
{
    if (searcher)
        bwe_search_scratch_destroy(searcher->scratch);
    free(searcher);
}

void bwe_searcher_encode(bwe_searcher *searcher, const float *y, size_t stride, size_t frames,
                         uint32_t *indices)
{
    const bwe_quantizer *quantizer = searcher->quantizer;
    const bwe_codebook *book = &quantizer->book;
    const bwe_vectors all = {.count = frames, .values = y, .stride = stride};
    for (size_t first = 0; first < frames; first += WEIGHTED_FRAMES) {
        bwe_vectors some = bwe_vectors_slice(&all, first, WEIGHTED_FRAMES);
        if (quantizer->weighting != BWE_WEIGHTS_NONE) {
            bwe_lsf_weights(quantizer->weighting, &bwe_quantizer_layout(quantizer)->y, some.values,
                            stride, some.count, searcher->weights, book->dim);
            some.weights = searcher->weights;
            some.weight_stride = book->dim;
        }
        bwe_search_run(quantizer->search, searcher->scratch, &some, indices + first * book->parts);
    }
}
