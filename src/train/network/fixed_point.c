/* A scale can be taken out of a sum of products only if it is the same for all its terms. So there
 * is one scale for each of these:
 *
 *   forward    a lane's activations, times the scales of the weights' rows; a row of the weights
 *   backward   a lane's deltas; a row of the weights
 *   gradient   a unit's activations over the minibatch; a unit's deltas over the minibatch
 *
 * None of them depends on how threads share the work. */
#include "train/network/fixed_point.h"

#include "kernels/dense.h"
#include "kernels/integers.h"
#include "kernels/neural.h"
#include "train/network/minibatch.h"

#include <string.h>

enum { SMALL_GROUPS = BWE_LANES / BWE_SMALL_GROUP_LANES };

/* Two lengths must have a product under 2^31, with room for what rounding adds to them. */
static const float activation_length = 32000, weight_column_length = 60000;

/* A word of shorts holds the weights of two neighbouring rows. If the number of rows is odd, `lead`
 * is 1, and a row of zeros goes before them. */
typedef struct {
    size_t lead;
    float *short_scales, *byte_scales; /* [fan_in], and zeros to the end of any vector */
    int16_t *shorts;                   /* [lead + fan_in][columns] */
    uint32_t *paired;                  /* [(lead + fan_in) / 2][columns] */
    uint32_t *bytes;                   /* [fan_in][columns / 4] */
    uint32_t *transposed;              /* [columns / 4][the columns of the layer below] */
} rounded_weights;

/* The activations or the deltas, as a factor of the gradient. */
typedef struct {
    float *values;   /* [BWE_LANES][stride] */
    float *squares;  /* [SMALL_GROUPS][stride]: the sums of the squares of each unit */
    float *scales;   /* [shares][stride]; each share finds the same */
    uint32_t *bytes; /* [BWE_LANES / 4][stride] */
} gradient_factor;

typedef struct {
    uint32_t *words; /* the left factor of a pass */
    float *scales;   /* of its rows */
    float *gains;    /* [stride] */
} workspace;

struct bwe_fixed_point {
    const bwe_network *network;
    rounded_weights weights[BWE_MAX_LAYERS + 1];
    gradient_factor activations, deltas;
    workspace *spaces;
};

static gradient_factor make_factor(float *values, size_t stride, size_t shares, bwe_arena *arena)
{
    return (gradient_factor){values, BWE_NEW(arena, SMALL_GROUPS * stride, float),
                             BWE_NEW(arena, shares * stride, float),
                             BWE_NEW(arena, BWE_LANES / 4 * stride, uint32_t)};
}

bwe_fixed_point *bwe_fixed_point_make(const bwe_network *network, float *rows, float *deltas,
                                      size_t shares, bwe_arena *arena)
{
    bwe_fixed_point *self = BWE_NEW(arena, 1, bwe_fixed_point);
    workspace *spaces = BWE_NEW(arena, shares, workspace);
    if (!self || !spaces)
        return NULL;
    const size_t stride = network->stride;
    *self = (bwe_fixed_point){network, .activations = make_factor(rows, stride, shares, arena),
                              make_factor(deltas, stride, shares, arena), spaces};
    for (size_t l = 0; l < network->layers; l++) {
        const bwe_layer *layer = &network->layer[l];
        const size_t size = (layer->fan_in + 1) * layer->columns;
        self->weights[l] = (rounded_weights){
            layer->fan_in % 2,
            BWE_NEW(arena, layer->fan_in + BWE_PAD, float),
            BWE_NEW(arena, layer->fan_in + BWE_PAD, float),
            BWE_NEW(arena, size, int16_t),
            BWE_NEW(arena, size / 2, uint32_t),
            BWE_NEW(arena, size / 4, uint32_t),
            BWE_NEW(arena, l ? layer->columns / 4 * layer[-1].columns : 0, uint32_t)};
    }
    for (size_t share = 0; share < shares; share++)
        spaces[share] =
            (workspace){BWE_NEW(arena, BWE_GROUP_LANES * stride, uint32_t),
                        BWE_NEW(arena, BWE_GROUP_LANES, float), BWE_NEW(arena, stride, float)};
    return self;
}

static void set_forward_weights(const rounded_weights *w, const bwe_layer *layer, size_t first,
                                size_t end, const float *matrix)
{
    const size_t columns = layer->columns;
    /* No weight is greater than the length of its row, which bounds the length of a column. */
    bwe_integers()->round_rows(
        &(bwe_float_rows){matrix + first * columns, end - first, columns, columns}, NULL,
        fminf(activation_length, weight_column_length / sqrtf((float)layer->fan_in)),
        &(bwe_integer_rows){BWE_SHORTS, w->shorts + (w->lead + first) * columns, columns / 2},
        w->short_scales + first);
    for (size_t pair = (w->lead + first) / 2; 2 * pair < w->lead + end; pair++) {
        const uint16_t *rows = (const uint16_t *)w->shorts + 2 * pair * columns;
        uint32_t *words = w->paired + pair * columns;
        for (size_t j = 0; j < columns; j++)
            words[j] = rows[j] | (uint32_t)rows[columns + j] << 16;
    }
}

/* The backward pass needs only the rows of the units of the layer below, which come last. */
static void set_backward_weights(const rounded_weights *w, const bwe_layer *layer, size_t first,
                                 size_t end, const float *matrix)
{
    const size_t columns = layer->columns, first_unit = layer->fan_in - layer[-1].outputs;
    first = bwe_max(first, first_unit);
    if (first >= end)
        return;
    uint32_t *bytes = w->bytes + first * columns / 4;
    bwe_integers()->round_rows(
        &(bwe_float_rows){matrix + first * columns, end - first, columns, columns}, NULL,
        BWE_RIGHT_LENGTH, &(bwe_integer_rows){BWE_RIGHT_BYTES, bytes, columns / 4},
        w->byte_scales + first - first_unit);
    bwe_dense()->transpose((const float *)bytes, columns / 4, end - first, columns / 4,
                           (float *)w->transposed + first - first_unit, layer[-1].columns);
}

void bwe_fixed_point_set_weights(bwe_fixed_point *self, bwe_row_block block, const float *weights)
{
    const bwe_layer *layer = &self->network->layer[block.layer];
    const rounded_weights *w = &self->weights[block.layer];
    if (block.layer + 1 < self->network->layers)
        set_forward_weights(w, layer, block.first, block.first + block.rows,
                            weights + layer->weights);
    if (block.layer > 0)
        set_backward_weights(w, layer, block.first, block.first + block.rows,
                             weights + layer->weights);
}

void bwe_fixed_point_forward(bwe_fixed_point *self, size_t share, const float *weights,
                             float *derivatives, size_t first, size_t count)
{
    const bwe_network *network = self->network;
    const workspace *space = &self->spaces[share];
    const size_t stride = network->stride, last = network->layers - 1;
    float *rows = self->activations.values + first * stride;
    for (size_t l = 0; l < last; l++) {
        const bwe_layer *layer = &network->layer[l];
        const rounded_weights *w = &self->weights[l];
        const size_t width = bwe_round_up(layer->fan_in, BWE_PAD);
        bwe_integers()->round_rows(
            &(bwe_float_rows){rows + layer->from, count, width, stride}, w->short_scales,
            activation_length,
            &(bwe_integer_rows){BWE_SHORTS, (int16_t *)space->words + w->lead, width / 2},
            space->scales);
        bwe_integers()->multiply_shorts(&(bwe_integer_product){
            count, layer->columns, (w->lead + layer->fan_in) / 2, space->words, width / 2, 1,
            w->paired, layer->columns, space->scales, NULL, rows + layer->to, stride});
        bwe_neural()->activate(rows + layer->to, derivatives + layer->to, count, layer->columns,
                               stride);
    }
    bwe_network_sum_layer(network, last, weights, rows, count);
}

static void sum_squares(const gradient_factor *factor, size_t stride, size_t unit, size_t units,
                        size_t first, size_t count)
{
    for (size_t lane = first; lane < first + count; lane += BWE_SMALL_GROUP_LANES)
        bwe_integers()->column_squares(&(bwe_float_rows){factor->values + lane * stride + unit,
                                                         BWE_SMALL_GROUP_LANES, units, stride},
                                       factor->squares + lane / BWE_SMALL_GROUP_LANES * stride +
                                           unit);
}

void bwe_fixed_point_backward(bwe_fixed_point *self, size_t share, const float *derivatives,
                              size_t first, size_t count)
{
    const bwe_network *network = self->network;
    const workspace *space = &self->spaces[share];
    const size_t stride = network->stride;
    float *deltas = self->deltas.values + first * stride;
    sum_squares(&self->activations, stride, 0, network->first_output, first, count);
    for (size_t l = network->layers - 1;; l--) {
        const bwe_layer *layer = &network->layer[l];
        sum_squares(&self->deltas, stride, layer->to, layer->columns, first, count);
        if (l == 0)
            return;
        const bwe_layer *below = layer - 1;
        const rounded_weights *w = &self->weights[l];
        bwe_integers()->round_rows(
            &(bwe_float_rows){deltas + layer->to, count, layer->columns, stride}, NULL,
            BWE_LEFT_LENGTH, &(bwe_integer_rows){BWE_LEFT_BYTES, space->words, layer->columns / 4},
            space->scales);
        bwe_integers()->multiply_bytes(&(bwe_integer_product){
            count, below->columns, bwe_divide_up(layer->outputs, 4), space->words,
            layer->columns / 4, 1, w->transposed, below->columns, space->scales, w->byte_scales,
            deltas + below->to, stride});
        bwe_neural()->scale(deltas + below->to, derivatives + below->to, count, below->columns,
                            stride);
    }
}

/* `units` values from `unit` on, in each of `count` lanes of one share. */
typedef struct {
    size_t share, first, count, unit, units;
} lane_block;

static void round_factor(const bwe_fixed_point *self, const gradient_factor *factor,
                         bwe_integer_type type, lane_block block)
{
    const size_t stride = self->network->stride;
    const float length = type == BWE_LEFT_BYTES ? BWE_LEFT_LENGTH : BWE_RIGHT_LENGTH;
    float *restrict scales = factor->scales + block.share * stride + block.unit;
    float *restrict gains = memset(self->spaces[block.share].gains, 0, block.units * sizeof(float));
    for (size_t group = 0; group < SMALL_GROUPS; group++)
        for (size_t j = 0; j < block.units; j++)
            gains[j] += factor->squares[group * stride + block.unit + j];
    for (size_t j = 0; j < block.units; j++) {
        scales[j] = sqrtf(gains[j]) / length;
        gains[j] = 1 / scales[j];
    }
    bwe_integers()->round_columns(
        &(bwe_float_rows){factor->values + block.first * stride + block.unit, block.count,
                          block.units, stride},
        gains,
        &(bwe_integer_rows){type, factor->bytes + block.first / 4 * stride + block.unit, stride});
}

void bwe_fixed_point_round_lanes(bwe_fixed_point *self, size_t share, size_t first, size_t count)
{
    const bwe_network *network = self->network;
    round_factor(self, &self->activations, BWE_LEFT_BYTES,
                 (lane_block){share, first, count, 0, network->first_output});
    for (const bwe_layer *layer = network->layer; layer < network->layer + network->layers; layer++)
        round_factor(self, &self->deltas, BWE_RIGHT_BYTES,
                     (lane_block){share, first, count, layer->to, layer->columns});
}

void bwe_fixed_point_gradient(const bwe_fixed_point *self, bwe_row_block block, float *gradient)
{
    const bwe_layer *layer = &self->network->layer[block.layer];
    const size_t stride = self->network->stride, from = layer->from + block.first;
    bwe_integers()->multiply_bytes(&(bwe_integer_product){
        block.rows, layer->columns, BWE_LANES / 4, self->activations.bytes + from, 1, stride,
        self->deltas.bytes + layer->to, stride, self->activations.scales + from,
        self->deltas.scales + layer->to, gradient, layer->columns});
}
