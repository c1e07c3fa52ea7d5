/* Fitting a projection. The axes are found a block at a time, by orthogonal iteration on what the
 * earlier blocks leave of a sample. They need only be roughly the principal ones, since any
 * orthonormal axes give valid bounds. */
#include "base/random.h"
#include "kernels/dense.h"
#include "vq/projection.h"
#include "vq/rank.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK = BWE_IMAGE_PAD, /* axes */
    ITERATIONS = 3,
    /* One row of the sample in this many only measures the axes. On the rows that they were fitted
     * to, even those of white noise would seem to hold much of the variance. */
    HELD_OUT = 5,
    TASK_ROWS = 96,
};

/* No more axes are taken once they leave this share of the variance, or once a block holds under
 * this many times the variance that arbitrary axes would. */
static const double small_remainder = 0.08, flat_spectrum = 1.25;

typedef struct {
    bwe_executor *executor;
    size_t dim, stride;
    size_t count, fitted; /* rows of the sample, and those of them that are not held out */
    float *sample; /* [count][stride]: the fitted rows and then the others, less the axes so far */
    float *coordinates; /* [count][BLOCK]: of the sample on the block of axes */
    float *columns;     /* [dim][widest]: the axes */
    float *rows;        /* [widest][stride]: the same */
    size_t widest;
    bwe_random random;
} fitting;

typedef struct {
    bwe_product product;
    float *c;
    size_t c_row;
    bool adds;
} shared_product;

static void multiply_rows(void *context, size_t task, int worker)
{
    (void)worker;
    const shared_product *job = context;
    bwe_product some = job->product;
    some.a += task * TASK_ROWS * some.a_row;
    some.rows = bwe_min(TASK_ROWS, some.rows - task * TASK_ROWS);
    (job->adds ? bwe_dense()->multiply_add
               : bwe_dense()->multiply)(&some, job->c + task * TASK_ROWS * job->c_row, job->c_row);
}

static void multiply(const fitting *self, shared_product job)
{
    bwe_run_tasks(self->executor, bwe_divide_up(job.product.rows, TASK_ROWS), multiply_rows, &job);
}

/* Scales a row to length 1, and returns the length that it had. */
static float normalize(float *row, size_t dim)
{
    const float length = sqrtf(bwe_squared_length(row, dim)),
                factor = length > 1e-15F ? 1 / length : 0;
    for (size_t j = 0; j < dim; j++)
        row[j] *= factor;
    return length;
}

/* Makes one row a unit vector that is orthogonal to those before it, by Gram-Schmidt. A pass that
 * cancels much of the row is inaccurate, and is repeated. If next to nothing is left, as when the
 * sample has a low rank, a random direction is taken. There are never more axes than columns, so
 * something of that is left. */
static void orthonormalize(fitting *self, size_t number)
{
    const size_t dim = self->dim;
    float *row = self->rows + number * self->stride, products[BWE_MAX_IMAGE_WIDTH];
    float left = normalize(row, dim);
    do {
        if (left < 1e-6F) {
            for (size_t j = 0; j < dim; j++)
                row[j] = (float)bwe_random_uniform(&self->random) - 0.5F;
            normalize(row, dim);
        }
        bwe_dense()->multiply(&(bwe_product){1, bwe_round_up(number, BWE_PAD), dim, row, 0, 1,
                                             self->columns, self->widest},
                              products, 0);
        for (size_t i = 0; i < number; i++)
            products[i] = -products[i];
        bwe_dense()->multiply_add(
            &(bwe_product){1, self->stride, number, products, 0, 1, self->rows, self->stride}, row,
            0);
        left = normalize(row, dim);
    } while (left < 0.7F);
    for (size_t j = 0; j < dim; j++)
        self->columns[j * self->widest + number] = row[j];
}

static void find_coordinates(const fitting *self, size_t first, size_t rows)
{
    multiply(self, (shared_product){{rows, BLOCK, self->dim, self->sample, self->stride, 1,
                                     self->columns + first, self->widest},
                                    self->coordinates,
                                    BLOCK});
}

/* Finds the block of axes from `first` on, and takes them out of the sample. */
static void add_block(fitting *self, size_t first)
{
    float *columns = self->columns + first, *rows = self->rows + first * self->stride;
    for (size_t i = 0; i < self->fitted * BLOCK; i++)
        self->coordinates[i] = (float)bwe_random_uniform(&self->random) - 0.5F;
    for (int iteration = 1; iteration <= ITERATIONS; iteration++) {
        multiply(self, (shared_product){{self->dim, BLOCK, self->fitted, self->sample, 1,
                                         self->stride, self->coordinates, BLOCK},
                                        columns,
                                        self->widest});
        bwe_dense()->transpose(columns, self->widest, self->dim, BLOCK, rows, self->stride);
        for (size_t number = first; number < first + BLOCK; number++)
            orthonormalize(self, number);
        find_coordinates(self, first, iteration < ITERATIONS ? self->fitted : self->count);
    }
    for (size_t i = 0; i < self->count * BLOCK; i++)
        self->coordinates[i] = -self->coordinates[i];
    multiply(self, (shared_product){{self->count, self->stride, BLOCK, self->coordinates, BLOCK, 1,
                                     rows, self->stride},
                                    self->sample,
                                    self->stride,
                                    true});
}

static double held_out_variance(const fitting *self)
{
    double sum = 0;
    for (size_t i = self->fitted; i < self->count; i++)
        sum += bwe_squared_length(self->sample + i * self->stride, self->dim);
    return sum;
}

/* Returns the number of axes that are worth having. */
static size_t find_axes(fitting *self)
{
    const double total = held_out_variance(self);
    size_t found = 0;
    for (double left = total; found < self->widest && left > small_remainder * total;) {
        add_block(self, found);
        const double before = left, arbitrary = left * BLOCK / (double)(self->dim - found);
        left = held_out_variance(self);
        if (before - left < flat_spectrum * arbitrary && left > small_remainder * total)
            break;
        found += BLOCK;
    }
    return found;
}

/* Sets the mean and the scale, from the rows of the sample as they were drawn. A few wild vectors
 * must not decide either. So the mean leaves out the rows that are farthest from a first estimate,
 * and the radius of the ball that images can hold is limited to a multiple of the median length. */
static void find_ball(const fitting *self, bwe_projection *projection, float *mean)
{
    enum { TRIMMED = 32, MAX_OVER_MEDIAN = 8 };
    const size_t dim = self->dim, count = self->count;
    float squares[BWE_PROJECTION_SAMPLE] = {0}, most = 0;
    uint64_t keys[BWE_PROJECTION_SAMPLE];
    for (int pass = 0; pass < 2; pass++) {
        float shares[BWE_PROJECTION_SAMPLE], kept = 0;
        for (size_t i = 0; i < count; i++)
            kept += shares[i] = squares[i] <= most ? 1.0F : 0.0F;
        for (size_t i = 0; i < count; i++)
            shares[i] /= kept;
        bwe_dense()->multiply(
            &(bwe_product){1, self->stride, count, shares, 0, 1, self->sample, self->stride}, mean,
            0);
        for (size_t i = 0; i < count; i++) {
            squares[i] = bwe_bounds()->error(self->sample + i * self->stride, mean, dim);
            keys[i] = bwe_key(squares[i], i);
        }
        most = squares[bwe_keys_ranked(keys, count, count - 1 - count / TRIMMED)];
    }
    const float longest = sqrtf(squares[bwe_keys_ranked(keys, count, count - 1)]);
    const float median = sqrtf(squares[bwe_keys_ranked(keys, count, count / 2)]);
    const float radius = fminf(1.25F * longest, fmaxf(MAX_OVER_MEDIAN * median, sqrtf(most)));
    projection->scale = bwe_image_scale(fminf(radius, 1e19F));
}

/* Centres the sample, and moves it into the unit ball. */
static void standardize(const fitting *self, const bwe_projection *projection)
{
    for (size_t i = 0; i < self->count; i++) {
        float *row = self->sample + i * self->stride;
        const float squared = bwe_bounds()->centre(
            row, projection->mean, projection->scale / BWE_IMAGE_RADIUS, self->dim, row);
        if (!(squared < INFINITY))
            memset(row, 0, self->dim * sizeof *row);
        else if (squared > 1)
            normalize(row, self->dim);
    }
}

static void draw_sample(fitting *self, const bwe_vectors *vectors)
{
    for (size_t i = 0, fitted = 0, held_out = self->fitted; i < self->count; i++) {
        const size_t first = i * vectors->count / self->count;
        const size_t end = (i + 1) * vectors->count / self->count;
        const size_t row = i % HELD_OUT == HELD_OUT - 1 ? held_out++ : fitted++;
        memcpy(self->sample + row * self->stride,
               bwe_values_at(vectors, first + bwe_random_below(&self->random, end - first)),
               self->dim * sizeof(float));
    }
}

bwe_status bwe_projection_fit(bwe_projection *projection, bwe_executor *executor,
                              const bwe_vectors *vectors, size_t dim, size_t widest,
                              bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t count = bwe_min(vectors->count, BWE_PROJECTION_SAMPLE);
    const size_t stride = bwe_round_up(dim, BWE_PAD);
    widest = bwe_min(bwe_min(widest, dim), BWE_MAX_IMAGE_WIDTH) / BLOCK * BLOCK;
    fitting self = {.executor = executor,
                    .dim = dim,
                    .stride = stride,
                    .count = count,
                    .fitted = count - count / HELD_OUT,
                    .sample = BWE_NEW(&scratch, count * stride, float),
                    .coordinates = BWE_NEW(&scratch, count * BLOCK, float),
                    .columns = BWE_NEW(&scratch, dim * widest, float),
                    .rows = BWE_NEW(&scratch, widest * stride, float),
                    .widest = widest};
    float *mean = BWE_NEW(arena, stride, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    *projection = bwe_without_axes(&(bwe_projection){dim, .scale = 1, .mean = mean});
    if (count == 0)
        return BWE_OK;
    draw_sample(&self, vectors);
    find_ball(&self, projection, mean);
    standardize(&self, projection);
    const size_t width = find_axes(&self);
    if (width == 0)
        return BWE_OK;
    float *axes = BWE_NEW(arena, dim * width, float);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t j = 0; j < dim; j++)
        memcpy(axes + j * width, self.columns + j * widest, (width - 1) * sizeof *axes);
    projection->axes = axes;
    projection->width = width;
    return BWE_OK;
}
