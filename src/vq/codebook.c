#include "vq/codebook.h"

#include "base/memory.h"
#include "vq/prefix_code.h"
#include "vq/rank.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *bwe_structure_name(bwe_structure structure)
{
    static const char *const names[BWE_STRUCTURE_COUNT] = {"full", "split", "multistage"};
    return names[structure];
}

size_t bwe_largest_part(const bwe_codebook *codebook)
{
    size_t largest = 1;
    for (size_t p = 0; p < codebook->parts; p++)
        largest = bwe_max(largest, codebook->part[p].size);
    return largest;
}

bwe_vectors bwe_part_vectors(const bwe_part *part, const bwe_vectors *vectors, float *buffer)
{
    if (!part->gap)
        return bwe_vectors_columns(vectors, part->first);
    const size_t width = part->width;
    float *weights = vectors->weights ? buffer + vectors->count * width : NULL;
    for (size_t i = 0; i < vectors->count; i++) {
        bwe_part_gather(part, bwe_values_at(vectors, i), buffer + i * width);
        if (weights)
            bwe_part_gather(part, bwe_weights_at(vectors, i), weights + i * width);
    }
    return (bwe_vectors){vectors->count, buffer, weights, width, width};
}

size_t bwe_stage_parts(const bwe_codebook *codebook, size_t p)
{
    size_t end = p + 1;
    while (end < codebook->parts && codebook->part[end].first)
        end++;
    return end - p;
}

bool bwe_has_split_stage(const bwe_codebook *codebook)
{
    bool has_split = false;
    for (size_t p = 0; p < codebook->parts; p++)
        has_split |= codebook->part[p].first > 0;
    return has_split && codebook->structure == BWE_MULTISTAGE;
}

void bwe_stage_place(bwe_part *parts, size_t count, size_t dim, bool interleaved)
{
    for (size_t k = 0, covered = 0; k < count; covered += parts[k++].width) {
        parts[k].first = interleaved ? k : covered;
        parts[k].gap = interleaved ? count - 1 : 0;
        if (interleaved)
            parts[k].width = (dim + count - 1 - k) / count;
    }
}

static bool stage_covers_columns(const bwe_part *parts, size_t count, size_t dim)
{
    bwe_part placed[BWE_MAX_PARTS];
    memcpy(placed, parts, count * sizeof *parts);
    bwe_stage_place(placed, count, dim, parts->gap);
    size_t covered = 0;
    for (size_t k = 0; k < count; covered += parts[k++].width)
        if (parts[k].width < 1 || parts[k].width > dim || parts[k].width != placed[k].width ||
            parts[k].first != placed[k].first || parts[k].gap != placed[k].gap)
            return false;
    return covered == dim;
}

const char *bwe_codebook_validate(const bwe_codebook *codebook)
{
    const bool staged = codebook->structure == BWE_MULTISTAGE;
    if ((unsigned)codebook->structure >= BWE_STRUCTURE_COUNT || codebook->parts < 1 ||
        codebook->parts > BWE_MAX_PARTS ||
        (codebook->structure == BWE_FULL) != (codebook->parts == 1))
        return "the number of parts does not suit the structure";
    if (codebook->survivors < 1 || codebook->survivors > (staged ? BWE_MAX_SURVIVORS : 1))
        return "the number of survivors does not suit the structure";
    for (const bwe_part *part = codebook->part; part < codebook->part + codebook->parts; part++) {
        if (part->size < 1 || part->size > (size_t)1 << BWE_MAX_BITS)
            return "the size of a part is out of range";
        if (part->size * codebook->survivors > BWE_MAX_PATHS)
            return "survivors times the codewords of a stage exceeds 2^24";
    }
    bool covers = staged == (bwe_stage_parts(codebook, 0) < codebook->parts);
    for (size_t p = 0; p < codebook->parts; p += bwe_stage_parts(codebook, p))
        covers &=
            stage_covers_columns(&codebook->part[p], bwe_stage_parts(codebook, p), codebook->dim);
    return covers ? NULL : "the parts do not cover the columns";
}

size_t bwe_codebook_values(const bwe_codebook *codebook)
{
    size_t values = 0;
    for (size_t p = 0; p < codebook->parts; p++)
        values += codebook->part[p].size * codebook->part[p].width;
    return values;
}

void bwe_codebook_attach(bwe_codebook *codebook, const float *codewords)
{
    for (size_t p = 0; p < codebook->parts; p++) {
        codebook->part[p].codewords = codewords;
        codewords += codebook->part[p].size * codebook->part[p].width;
    }
}

bwe_string bwe_part_array_name(bool latent, size_t part)
{
    bwe_string name;
    snprintf(name.text, sizeof name.text, "%s%zu", latent ? "latent" : "part", part + 1);
    return name;
}

bwe_string bwe_lengths_array_name(size_t part)
{
    bwe_string name;
    snprintf(name.text, sizeof name.text, "lengths%zu", part + 1);
    return name;
}

/* Adds an array that has a row for each codeword of the part, in the order of their lengths. */
static bwe_status add_rows(bwe_container *container, const bwe_part *part, bwe_array array,
                           bwe_error *err)
{
    if (!part->lengths)
        return bwe_container_add(container, array, err);
    BWE_SCRATCH(scratch);
    const size_t row_bytes = array.columns * (array.element == BWE_BYTE ? 1 : sizeof(float));
    char *rows = bwe_arena_take(&scratch, part->size, row_bytes);
    uint64_t *keys = BWE_NEW(&scratch, part->size, uint64_t);
    BWE_TRY(bwe_arena_check(&scratch, err));
    for (size_t k = 0; k < part->size; k++)
        keys[k] = bwe_key(part->lengths[k], k);
    bwe_keys_sort(keys, part->size, 1);
    for (size_t k = 0; k < part->size; k++)
        memcpy(rows + k * row_bytes,
               (const char *)array.values + bwe_key_number(keys[k]) * row_bytes, row_bytes);
    array.values = rows;
    return bwe_container_add(container, array, err);
}

bwe_status bwe_codebook_add_parts(const bwe_codebook *codebook, const bwe_latents *latents,
                                  bwe_container *container, bwe_error *err)
{
    int32_t gaps[BWE_MAX_PARTS];
    bool interleaved = false;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        gaps[p] = (int32_t)part->gap;
        interleaved |= part->gap > 0;
        const bwe_string names[] = {bwe_part_array_name(false, p), bwe_part_array_name(true, p),
                                    bwe_lengths_array_name(p)};
        const bwe_array arrays[] = {
            {names[0].text, BWE_FLOAT32, part->size, part->width, part->codewords},
            {names[1].text, BWE_FLOAT32, part->size, latents ? latents->columns : 0,
             latents ? latents->part[p] : NULL},
            {names[2].text, BWE_BYTE, part->size, 1, part->lengths}};
        for (size_t i = 0; i < BWE_COUNT(arrays); i++)
            if (i == 0 || arrays[i].values)
                BWE_TRY(add_rows(container, part, arrays[i], err));
    }
    if (bwe_is_variable_rate(codebook))
        BWE_TRY(bwe_container_add(
            container, (bwe_array){"lambda", BWE_FLOAT32, 1, 1, &codebook->lambda}, err));
    const bwe_array array = {"gaps", BWE_INT32, 1, codebook->parts, gaps};
    return interleaved ? bwe_container_add(container, array, err) : BWE_OK;
}

static bwe_status refuse(const bwe_container *container, const char *reason, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: is not a valid codebook: %s",
                    bwe_container_name(container), reason);
}

bwe_status bwe_codebook_get_array(const bwe_container *container, bwe_array *array, bwe_error *err)
{
    array->element = BWE_FLOAT32;
    BWE_TRY(bwe_container_get(container, array, err));
    const float *values = array->values;
    int too_large = 0;
    for (size_t i = 0; i < array->rows * array->columns; i++)
        too_large |= fabsf(values[i]) > BWE_MAX_CODEWORD_VALUE;
    return too_large ? refuse(container, "a value is too large", err) : BWE_OK;
}

static bwe_status get_lengths(bwe_codebook *codebook, const bwe_container *container,
                              bwe_error *err)
{
    bwe_array lambda = {"lambda", BWE_FLOAT32, 1, 1};
    BWE_TRY(bwe_container_get(container, &lambda, err));
    codebook->lambda = *(const float *)lambda.values;
    if (codebook->lambda < 0)
        return refuse(container, "its lambda is negative", err);
    if (bwe_has_split_stage(codebook))
        return refuse(container, "it has a variable rate and a split stage", err);
    for (size_t p = 0; p < codebook->parts; p++) {
        bwe_part *part = &codebook->part[p];
        const bwe_string name = bwe_lengths_array_name(p);
        bwe_array lengths = {name.text, BWE_BYTE, part->size, 1};
        BWE_TRY(bwe_container_get(container, &lengths, err));
        part->lengths = lengths.values;
        uint32_t counts[BWE_MAX_CODE_BITS];
        bwe_prefix_count(part, counts);
        bool valid = bwe_prefix_is_complete(counts, part->size);
        for (size_t k = 1; k < part->size; k++)
            valid &= part->lengths[k] >= part->lengths[k - 1];
        if (!valid)
            return refuse(container,
                          "its lengths are not those of a complete prefix code, in order", err);
    }
    return BWE_OK;
}

bwe_status bwe_codebook_get_parts(bwe_codebook *codebook, bwe_latents *latents,
                                  const bwe_container *container, bwe_error *err)
{
    bwe_array gaps = {"gaps", BWE_INT32, 1, codebook->parts};
    if (bwe_container_has(container, gaps.name))
        BWE_TRY(bwe_container_get(container, &gaps, err));
    for (size_t p = 0, first = 0, covered = 0;
         codebook->parts <= BWE_MAX_PARTS && p < codebook->parts; p++) {
        const bwe_string name = bwe_part_array_name(false, p);
        bwe_array codewords = {name.text};
        BWE_TRY(bwe_codebook_get_array(container, &codewords, err));
        const size_t gap = gaps.values ? ((const uint32_t *)gaps.values)[p] : 0;
        codebook->part[p] =
            (bwe_part){codewords.rows, first, codewords.columns, codewords.values, gap};
        covered = covered + codewords.columns < codebook->dim ? covered + codewords.columns : 0;
        first = gap && covered ? first + 1 : covered;
    }
    const char *reason = bwe_codebook_validate(codebook);
    if (reason)
        return refuse(container, reason, err);
    for (size_t p = 0; latents && p < codebook->parts; p++) {
        const bwe_string name = bwe_part_array_name(true, p);
        bwe_array latent = {name.text, .rows = codebook->part[p].size,
                            .columns = p ? latents->columns : 0};
        BWE_TRY(bwe_codebook_get_array(container, &latent, err));
        latents->columns = latent.columns;
        latents->part[p] = latent.values;
    }
    return bwe_container_has(container, "lambda") ? get_lengths(codebook, container, err) : BWE_OK;
}

void bwe_codebook_sum(const bwe_codebook *codebook, const uint32_t *indices, float *y)
{
    bool adds = false; /* the first stage sets y, and the others add to it */
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        const float *codeword = part->codewords + indices[p] * part->width;
        adds |= p > 0 && part->first == 0;
        if (part->gap)
            for (size_t j = 0; j < part->width; j++) {
                float *value = y + bwe_part_column(part, j);
                *value = adds ? *value + codeword[j] : codeword[j];
            }
        else if (adds)
            for (size_t j = 0; j < part->width; j++)
                y[part->first + j] += codeword[j];
        else
            memcpy(y + part->first, codeword, part->width * sizeof *y);
    }
}
