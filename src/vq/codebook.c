#include "vq/codebook.h"

#include "base/memory.h"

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

const char *bwe_codebook_validate(const bwe_codebook *codebook)
{
    const bool staged = codebook->structure == BWE_MULTISTAGE;
    if ((unsigned)codebook->structure >= BWE_STRUCTURE_COUNT || codebook->parts < 1 ||
        codebook->parts > BWE_MAX_PARTS ||
        (codebook->structure == BWE_FULL) != (codebook->parts == 1))
        return "the number of parts does not suit the structure";
    if (codebook->survivors < 1 || codebook->survivors > (staged ? BWE_MAX_SURVIVORS : 1))
        return "the number of survivors does not suit the structure";
    size_t covered = 0;
    for (const bwe_part *part = codebook->part; part < codebook->part + codebook->parts; part++) {
        if (part->size < 1 || part->size > (size_t)1 << BWE_MAX_BITS)
            return "the size of a part is out of range";
        if (part->size * codebook->survivors > BWE_MAX_PATHS)
            return "survivors times the codewords of a stage exceeds 2^24";
        if (part->width < 1 || part->width > codebook->dim ||
            part->first != (staged ? 0 : covered) || (staged && part->width != codebook->dim))
            return "the parts do not cover the columns";
        covered = part->first + part->width;
    }
    return covered == codebook->dim ? NULL : "the parts do not cover the columns";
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

static bwe_string array_name(const char *stem, size_t part)
{
    bwe_string name;
    snprintf(name.text, sizeof name.text, "%s%zu", stem, part + 1);
    return name;
}

bwe_status bwe_codebook_add_parts(const bwe_codebook *codebook, const float *const *latents,
                                  bwe_container *container, bwe_error *err)
{
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        const bwe_string names[] = {array_name("part", p), array_name("latent", p)};
        BWE_TRY(bwe_container_add(
            container,
            (bwe_array){names[0].text, BWE_FLOAT32, part->size, part->width, part->codewords},
            err));
        if (latents)
            BWE_TRY(bwe_container_add(
                container,
                (bwe_array){names[1].text, BWE_FLOAT32, part->size, BWE_LATENT, latents[p]}, err));
    }
    return BWE_OK;
}

static bwe_status refuse(const bwe_container *container, const char *reason, bwe_error *err)
{
    return bwe_fail(err, BWE_EDATA, "%s: is not a valid codebook: %s",
                    bwe_container_name(container), reason);
}

bwe_status bwe_codebook_get_array(const bwe_container *container, bwe_array *array, bwe_error *err)
{
    /* The codewords of a later stage can exceed the data severalfold, so this limit is wider than
     * that of features. It only has to keep sums of codewords finite. */
    const float largest = 1e3F * BWE_MAX_VALUE;
    array->element = BWE_FLOAT32;
    BWE_TRY(bwe_container_get(container, array, err));
    const float *values = array->values;
    int too_large = 0;
    for (size_t i = 0; i < array->rows * array->columns; i++)
        too_large |= fabsf(values[i]) > largest;
    return too_large ? refuse(container, "a value is too large", err) : BWE_OK;
}

bwe_status bwe_codebook_get_parts(bwe_codebook *codebook, const float **latents,
                                  const bwe_container *container, bwe_error *err)
{
    for (size_t p = 0, first = 0; codebook->parts <= BWE_MAX_PARTS && p < codebook->parts; p++) {
        const bwe_string name = array_name("part", p);
        bwe_array codewords = {name.text};
        BWE_TRY(bwe_codebook_get_array(container, &codewords, err));
        codebook->part[p] = (bwe_part){codewords.rows, first, codewords.columns, codewords.values};
        first += codebook->structure == BWE_SPLIT ? codewords.columns : 0;
    }
    const char *reason = bwe_codebook_validate(codebook);
    if (reason)
        return refuse(container, reason, err);
    for (size_t p = 0; latents && p < codebook->parts; p++) {
        const bwe_string name = array_name("latent", p);
        bwe_array latent = {name.text, .rows = codebook->part[p].size, .columns = BWE_LATENT};
        BWE_TRY(bwe_codebook_get_array(container, &latent, err));
        latents[p] = latent.values;
    }
    return BWE_OK;
}

void bwe_codebook_sum(const bwe_codebook *codebook, const uint32_t *indices, float *y)
{
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        const float *codeword = part->codewords + indices[p] * part->width;
        if (p == 0 || codebook->structure == BWE_SPLIT)
            memcpy(y + part->first, codeword, part->width * sizeof *y);
        else
            for (size_t j = 0; j < part->width; j++)
                y[j] += codeword[j];
    }
}
