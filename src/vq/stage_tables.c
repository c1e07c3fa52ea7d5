#include "vq/stage_tables.h"

#include "bwekit/limits.h"
#include "kernels/dense.h"
#include "kernels/vq/nearest.h"
#include "kernels/vq/stages.h"
#include "vq/codebook.h"
#include "vq/projection.h"

#include <math.h>
#include <string.h>

enum {
    MAX_BYTES = 128 << 20,
    TASK_ROWS = BWE_MASK_BITS,
    TASK_COLUMNS = 256,
    MAX_TOLERANCE = 128, /* less accurate estimates would rule out too little */
};

/* What it costs to add one product, where 1 is one column of a direct comparison. It depends on
 * which cache holds the tables. */
static size_t lookup_cost(size_t bytes)
{
    return bytes <= 1 << 20 ? 2 : bytes <= 16 << 20 ? 4 : 8;
}

/* Decides how many stages are covered, and sets their widths and where they begin. The tables end
 * at the first stage that is split, that would make them too large, or that is compared faster
 * directly. */
static void lay_out(bwe_stage_tables *self)
{
    enum { OVERHEAD = 1000 }; /* of a path, in the same unit */
    const bwe_codebook *codebook = self->codebook;
    const size_t paths = codebook->survivors;
    for (size_t s = 0, bytes = 0; s < codebook->parts; self->stages = ++s) {
        const size_t size = codebook->part[s].size, width = bwe_round_up(size, BWE_MASK_BITS);
        bytes += self->first[s] * width * sizeof(int16_t);
        if (codebook->part[s].width < codebook->dim || bytes > MAX_BYTES ||
            paths * (width * s * lookup_cost(bytes) + OVERHEAD) + width * codebook->dim / 2 >=
                paths * size * codebook->dim)
            break;
        self->stage[s].width = width;
        self->first[s + 1] = self->first[s] + width;
    }
    self->stages = self->stages > 1 && paths > 1 ? self->stages : 0;
}

static size_t image_width(const bwe_codebook *codebook)
{
    return bwe_round_up(codebook->dim, BWE_PAD);
}

typedef struct {
    bwe_stage_tables *tables;
    float *rows;     /* [first[stages]][image_width]: the codewords, the first stage centred */
    float *columns;  /* the same for each stage in turn, transposed */
    float *origin;   /* zeros */
    int16_t *images; /* of one block */
} building;

static void find_mean(const bwe_part *part, float *mean)
{
    double sums[BWE_MAX_DIM] = {0};
    for (size_t k = 0; k < part->size; k++)
        for (size_t j = 0; j < part->width; j++)
            sums[j] += part->codewords[k * part->width + j];
    for (size_t j = 0; j < part->width; j++)
        mean[j] = (float)(sums[j] / (double)part->size);
}

/* Fills the rows and the offsets of a stage, and chooses its scale. The scale leaves room for
 * residuals that are twice as long as the longest codeword suggests, and for the spread of the
 * survivors' errors, which is wider in few columns. It affects only the speed, since a vector whose
 * estimates may not fit is compared directly. */
static void measure_stage(const building *job, size_t s)
{
    const bwe_codebook *codebook = job->tables->codebook;
    const bwe_part *part = &codebook->part[s];
    bwe_stage_table *table = &job->tables->stage[s];
    float *rows = job->rows + job->tables->first[s] * image_width(codebook), most = 0;
    for (size_t k = 0; k < part->size; k++) {
        table->offsets[k] = bwe_bounds()->centre(part->codewords + k * part->width,
                                                 s ? job->origin : job->tables->mean, 1,
                                                 part->width, rows + k * image_width(codebook));
        most = fmaxf(most, table->offsets[k]);
    }
    table->longest = sqrtf(most);
    table->earlier_lengths = s ? table[-1].earlier_lengths + table[-1].longest : 0;
    if (bwe_is_variable_rate(codebook))
        bwe_add_rate_penalties(codebook, s, 0, table->offsets);
    for (size_t k = 0; k < part->size; k++)
        table->greatest_offset = fmaxf(table->greatest_offset, table->offsets[k]);
    const float spread = s ? powf((float)codebook->survivors, 2 / (float)part->width) : 1;
    const float range =
        table->greatest_offset + 4 * most * spread / bwe_codeword_share(part->size, part->width);
    table->scale = BWE_MAX_ESTIMATE / fmaxf(range, 1e-30F);
    for (size_t k = 0; k < table->width; k++)
        table->offsets[k] =
            k < part->size ? table->offsets[k] * table->scale : BWE_PADDING_ESTIMATE;
}

static void store_stage(const building *job, size_t s)
{
    const bwe_stage_table *table = &job->tables->stage[s];
    const size_t width = image_width(job->tables->codebook), first = job->tables->first[s];
    const size_t compared = bwe_round_up(job->tables->codebook->dim, 2);
    const float *rows = job->rows + first * width;
    bwe_dense()->transpose(rows, width, table->width, width, job->columns + first * width,
                           table->width);
    for (size_t k = 0; k < table->width; k += BWE_PAD) {
        bwe_bounds()->round(rows + k * width, bwe_image_scale(table->longest), BWE_PAD * width,
                            job->images);
        bwe_images_to_block(job->images, width, compared, table->blocks + k * compared);
    }
}

/* Multiplies TASK_ROWS codewords by those of every later stage. */
static void multiply_rows(void *context, size_t task, int worker)
{
    (void)worker;
    const building *job = context;
    const bwe_stage_tables *self = job->tables;
    const size_t stride = image_width(self->codebook), row = task * TASK_ROWS;
    float products[TASK_ROWS * TASK_COLUMNS];
    for (size_t s = 1; s < self->stages; s++) {
        const bwe_stage_table *table = &self->stage[s];
        for (size_t at = 0; row < self->first[s] && at < table->width; at += TASK_COLUMNS) {
            const size_t count = bwe_min(TASK_COLUMNS, table->width - at);
            bwe_dense()->multiply(&(bwe_product){TASK_ROWS, count, self->codebook->dim,
                                                 job->rows + row * stride, stride, 1,
                                                 job->columns + self->first[s] * stride + at,
                                                 table->width},
                                  products, count);
            for (size_t i = 0; i < TASK_ROWS; i++)
                bwe_bounds()->round(products + i * count, 2 * table->scale, count,
                                    table->products + (row + i) * table->width + at);
        }
    }
}

/* The products are one array, so that they get huge pages. */
static void reserve_tables(bwe_stage_tables *self, bwe_arena *arena)
{
    size_t starts[BWE_MAX_PARTS + 1] = {0};
    for (size_t s = 0; s < self->stages; s++)
        starts[s + 1] = starts[s] + self->first[s] * self->stage[s].width;
    int16_t *products = BWE_NEW(arena, starts[self->stages], int16_t);
    for (size_t s = 0; products && s < self->stages; s++) {
        bwe_stage_table *table = &self->stage[s];
        table->products = products + starts[s];
        table->blocks = BWE_NEW(arena, table->width * image_width(self->codebook), int16_t);
        table->offsets = BWE_NEW(arena, table->width, float);
    }
    self->mean = BWE_NEW(arena, self->codebook->dim, float);
    self->zeros = BWE_NEW(arena, self->first[self->stages], int32_t);
}

bwe_status bwe_stage_tables_build(bwe_stage_tables *self, const bwe_codebook *codebook,
                                  bwe_executor *executor, bwe_arena *arena, bwe_error *err)
{
    *self = (bwe_stage_tables){codebook};
    lay_out(self);
    if (self->stages == 0)
        return BWE_OK;
    BWE_SCRATCH(scratch);
    const size_t width = image_width(codebook), length = self->first[self->stages];
    building job = {self, BWE_NEW(&scratch, length * width, float),
                    BWE_NEW(&scratch, length * width, float), BWE_NEW(&scratch, width, float),
                    BWE_NEW(&scratch, BWE_PAD * width, int16_t)};
    reserve_tables(self, arena);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    find_mean(&codebook->part[0], self->mean);
    for (size_t s = 0; s < self->stages; s++) {
        measure_stage(&job, s);
        store_stage(&job, s);
    }
    bwe_run_tasks(executor, length / TASK_ROWS, multiply_rows, &job);
    return BWE_OK;
}

bwe_stage_terms bwe_stage_terms_reserve(bwe_arena *arena, const bwe_codebook *codebook)
{
    bwe_stage_tables tables = {codebook};
    lay_out(&tables);
    if (tables.stages == 0)
        return (bwe_stage_terms){0};
    size_t widest = 0;
    for (size_t s = 0; s < tables.stages; s++)
        widest = bwe_max(widest, tables.stage[s].width);
    return (bwe_stage_terms){.lengths = BWE_NEW(arena, BWE_QUERIES, float),
                             .terms =
                                 BWE_NEW(arena, BWE_QUERIES * tables.first[tables.stages], int16_t),
                             .centred = BWE_NEW(arena, image_width(codebook), float),
                             .images = BWE_NEW(arena, BWE_QUERIES * image_width(codebook), int16_t),
                             .products = BWE_NEW(arena, BWE_QUERIES * widest, int32_t)};
}

void bwe_stage_terms_find(bwe_stage_terms *self, const bwe_stage_tables *tables,
                          const bwe_vectors *vectors)
{
    const bwe_bounds_kernels *kernels = bwe_bounds();
    const size_t dim = tables->codebook->dim, stride = image_width(tables->codebook);
    for (size_t i = 0; i < vectors->count; i++) {
        self->lengths[i] =
            sqrtf(kernels->centre(bwe_values_at(vectors, i), tables->mean, 1, dim, self->centred));
        kernels->round(self->centred, bwe_image_scale(self->lengths[i]), stride,
                       self->images + i * stride);
    }
    for (size_t s = 0; s < tables->stages; s++) {
        const bwe_stage_table *table = &tables->stage[s];
        kernels->score_all(
            &(bwe_image_pairs){bwe_round_up(dim, 2), bwe_round_up(vectors->count, BWE_QUERY_UNIT),
                               table->width, self->images, stride, table->blocks, tables->zeros},
            self->products);
        const float factor = 2 * table->scale / bwe_image_scale(table->longest);
        for (size_t i = 0; i < vectors->count; i++)
            bwe_stages()->find_terms(table->offsets, self->products + i * table->width,
                                     factor / bwe_image_scale(self->lengths[i]), table->width,
                                     self->terms + i * tables->first[tables->stages] +
                                         tables->first[s]);
    }
}

/* An estimate has three kinds of error. Each of its s + 2 terms is rounded to an integer. Rounding
 * moves the images of y and c by at most sqrt(dim) / 2 each. And the products, the residuals and
 * the errors that the estimate is compared with are all rounded as floats. */
float bwe_estimate_tolerance(const bwe_stage_tables *tables, size_t s, float length, float error)
{
    const bwe_stage_table *table = &tables->stage[s];
    const float dim = (float)tables->codebook->dim, relative = (dim + 16) * 0x1p-22F;
    const float longest = table->longest + BWE_LEAST_IMAGE_LENGTH,
                residual = s ? sqrtf(error) : length;
    const float of_images =
        2.01F * sqrtf(dim) / BWE_IMAGE_RADIUS * (length + BWE_LEAST_IMAGE_LENGTH) * longest;
    const float of_floats = relative * ((length + table->earlier_lengths) * longest +
                                        residual * residual + table->greatest_offset);
    const float tolerance = (float)(s + 3) / 2 + (of_images + of_floats) * table->scale;
    const float most = (table->greatest_offset + 2 * residual * longest) * table->scale;
    /* Terms may be far greater than their sum, and the kernels round them only up to 2^22. */
    const float greatest_term =
        most + 2 * fmaxf(length, table->earlier_lengths) * longest * table->scale;
    const bool fits = most < BWE_MAX_ESTIMATE && greatest_term < 0x1.fp21F;
    return fits && tolerance < MAX_TOLERANCE ? tolerance : INFINITY;
}
