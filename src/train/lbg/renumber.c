/* Numbering the codewords of a trained codebook. The cell weights W of numbering.h come from
 * encoding its training data. */
#include "train/lbg/numbering.h"

#include "parallel/parallel.h"

#include <string.h>

bwe_status bwe_codebook_renumber(const bwe_training *training, const bwe_vectors *vectors,
                                 const bwe_codebook *codebook, double bit_error_rate,
                                 bwe_error *err)
{
    BWE_SCRATCH(arena);
    const size_t parts = codebook->parts;
    uint32_t *indices = BWE_NEW(&arena, vectors->count * parts, uint32_t);
    float *copy = BWE_NEW(&arena, bwe_codebook_values(codebook), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_codebook_encode(training->pool, codebook, vectors, indices, err));
    double count = (double)vectors->count;
    bwe_sum_ranks(training->pool, &count, 1);
    bwe_numbering numbering[BWE_MAX_PARTS];
    for (size_t p = 0; p < parts; p++) {
        const bwe_part *part = &codebook->part[p];
        double *sums = BWE_NEW(&arena, part->size * part->width, double);
        numbering[p] = (bwe_numbering){part->size, part->width, part->codewords, sums,
                                       BWE_NEW(&arena, part->size, uint32_t)};
        BWE_TRY(bwe_arena_check(&arena, err));
        for (size_t t = 0; t < vectors->count; t++) {
            const float *weights = bwe_weights_at(vectors, t);
            for (size_t k = 0; k < part->width; k++)
                sums[indices[t * parts + p] * part->width + k] +=
                    weights ? weights[bwe_part_column(part, k)] : 1;
        }
        bwe_sum_ranks(training->pool, sums, part->size * part->width);
        bwe_add_mean_vector(sums, part->size, part->width, count);
    }
    BWE_TRY(bwe_find_numbering(training, numbering, parts, bit_error_rate, err));
    for (size_t p = 0; p < parts; p++) {
        const bwe_part *part = &codebook->part[p];
        memcpy(copy, part->codewords, part->size * part->width * sizeof *copy);
        bwe_reorder_rows((float *)part->codewords, copy, numbering[p].order, part->size,
                         part->width);
    }
    return BWE_OK;
}
