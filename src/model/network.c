#include "model/network.h"

#include "kernels/dense.h"
#include "kernels/neural.h"

#include <stdio.h>
#include <string.h>

/* The gradient is summed over this many frames at a time, so that their deltas fit the L1 cache. */
enum { GRADIENT_FRAMES = 128 };

static void lay_out_row(bwe_network *network)
{
    const size_t last = network->layers - 1;
    size_t end = 0;
    for (size_t l = 0; l < last; l++) {
        bwe_layer *layer = &network->layer[l], *next = layer + 1;
        const size_t before = 1 + (l + 1 == last ? network->inputs : 0);
        layer->to = end + bwe_round_up(before, BWE_PAD);
        next->from = layer->to - before;
        next->fan_in = before + layer->outputs;
        end = layer->to + layer->columns;
    }
    network->layer[0].from = network->layer[last].from;
    network->layer[0].fan_in = 1 + network->inputs;
    network->first_input = network->layer[0].from + 1;
    network->first_output = network->layer[last].to = end;
    /* An odd number of cache lines spreads a column of many rows over all cache sets. */
    network->stride = (end + network->layer[last].columns) | BWE_PAD;
}

bwe_status bwe_network_plan(bwe_network *network, size_t inputs, const bwe_network_design *design,
                            size_t outputs, bwe_error *err)
{
    if (design->layers < 1 || design->layers > BWE_MAX_LAYERS)
        return bwe_fail(err, BWE_EINVAL, "a network has 1 to %d hidden layers", BWE_MAX_LAYERS);
    *network = (bwe_network){.inputs = inputs, .outputs = outputs, .layers = design->layers + 1};
    for (size_t l = 0; l < network->layers; l++) {
        const size_t width = l < design->layers ? design->widths[l] : outputs;
        if (l < design->layers && (width < 1 || width > BWE_MAX_UNITS))
            return bwe_fail(err, BWE_EINVAL, "a hidden layer has 1 to %d units", BWE_MAX_UNITS);
        network->layer[l] = (bwe_layer){.outputs = width, .columns = bwe_round_up(width, BWE_PAD)};
    }
    lay_out_row(network);
    for (size_t l = 0; l < network->layers; l++) {
        bwe_layer *layer = &network->layer[l];
        layer->weights = network->size;
        layer->transposed = network->transposed_size;
        network->size += layer->fan_in * layer->columns;
        network->transposed_size += l ? layer->outputs * layer[-1].columns : 0;
    }
    if (network->size > BWE_MAX_WEIGHTS)
        return bwe_fail(err, BWE_EINVAL,
                        "a network of %zu inputs and these layers has %zu weights, and the limit "
                        "is %d; use narrower layers, fewer columns or less look-ahead",
                        inputs, network->size, BWE_MAX_WEIGHTS);
    return BWE_OK;
}

size_t bwe_network_weights(const bwe_network *network)
{
    size_t weights = 0;
    for (size_t l = 0; l < network->layers; l++)
        weights += network->layer[l].fan_in * network->layer[l].outputs;
    return weights;
}

void bwe_network_randomize(const bwe_network *network, bwe_random *random, float *weights)
{
    memset(weights, 0, network->size * sizeof *weights);
    for (size_t l = 0; l + 1 < network->layers; l++) {
        const bwe_layer *layer = &network->layer[l];
        const double limit = sqrt(6 / (double)layer->fan_in);
        for (size_t i = 0; i < layer->fan_in; i++)
            for (size_t j = 0; j < layer->outputs; j++)
                weights[layer->weights + i * layer->columns + j] =
                    (float)(limit * (2 * bwe_random_uniform(random) - 1));
    }
}

static bwe_string layer_name(const char *network, size_t layer)
{
    bwe_string name;
    snprintf(name.text, sizeof name.text, "%s_%zu", network, layer + 1);
    return name;
}

static void copy_matrix(const bwe_layer *layer, const float *from, size_t from_row, float *to,
                        size_t to_row)
{
    for (size_t i = 0; i < layer->fan_in; i++)
        memcpy(to + i * to_row, from + i * from_row, layer->outputs * sizeof *to);
}

bwe_status bwe_network_save(const bwe_network *network, const float *weights, const char *name,
                            bwe_container *container, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    float *packed = BWE_NEW(&scratch, network->size, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    for (size_t l = 0; l < network->layers; l++) {
        const bwe_layer *layer = &network->layer[l];
        const bwe_string array = layer_name(name, l);
        copy_matrix(layer, weights + layer->weights, layer->columns, packed, layer->outputs);
        BWE_TRY(bwe_container_add(
            container, (bwe_array){array.text, BWE_FLOAT32, layer->fan_in, layer->outputs, packed},
            err));
    }
    return BWE_OK;
}

bwe_status bwe_network_load(bwe_network *network, float **weights, size_t inputs, size_t outputs,
                            size_t extras, const char *name, const bwe_container *container,
                            bwe_arena *arena, bwe_error *err)
{
    bwe_array matrix[BWE_MAX_LAYERS + 1];
    bwe_network_design design = {0};
    for (size_t l = 0; l <= BWE_MAX_LAYERS; l++) {
        const bwe_string array = layer_name(name, l);
        matrix[l] = (bwe_array){array.text, BWE_FLOAT32};
        if (l > 1 && !bwe_container_has(container, array.text))
            break;
        BWE_TRY(bwe_container_get(container, &matrix[l], err));
        if (l > 0)
            design.widths[design.layers++] = matrix[l - 1].columns;
    }
    bool fits = bwe_network_plan(network, inputs, &design, outputs, NULL) == BWE_OK;
    for (size_t l = 0; fits && l <= design.layers; l++)
        fits = matrix[l].rows == network->layer[l].fan_in &&
               matrix[l].columns == network->layer[l].outputs;
    if (!fits)
        return bwe_fail(err, BWE_EDATA, "%s: is damaged: its layers do not fit together",
                        bwe_container_name(container));
    *weights = BWE_NEW(arena, network->size + extras, float);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t l = 0; l <= design.layers; l++) {
        const bwe_layer *layer = &network->layer[l];
        copy_matrix(layer, matrix[l].values, layer->outputs, *weights + layer->weights,
                    layer->columns);
    }
    return BWE_OK;
}

float *bwe_network_rows(const bwe_network *network, size_t count, bwe_arena *arena)
{
    float *rows = bwe_arena_take(arena, count, network->stride * sizeof *rows);
    for (size_t t = 0; rows && t < count; t++)
        for (size_t l = 0; l < network->layers; l++)
            rows[t * network->stride + network->layer[l].from] = 1;
    return rows;
}

void bwe_network_sum_layer(const bwe_network *network, size_t layer, const float *weights,
                           float *rows, size_t count)
{
    const bwe_layer *l = &network->layer[layer];
    bwe_dense()->multiply(&(bwe_product){count, l->columns, l->fan_in, rows + l->from,
                                         network->stride, 1, weights + l->weights, l->columns},
                          rows + l->to, network->stride);
}

void bwe_network_forward(const bwe_network *network, const float *weights, float *rows,
                         float *derivatives, size_t count)
{
    const size_t stride = network->stride;
    for (size_t l = 0; l < network->layers; l++) {
        const bwe_layer *layer = &network->layer[l];
        bwe_network_sum_layer(network, l, weights, rows, count);
        if (l + 1 < network->layers)
            bwe_neural()->activate(rows + layer->to, derivatives ? derivatives + layer->to : NULL,
                                   count, layer->columns, stride);
    }
}

void bwe_network_backward(const bwe_network *network, const float *transposed,
                          const float *derivatives, float *deltas, size_t count)
{
    const size_t stride = network->stride;
    for (size_t l = network->layers - 1; l > 0; l--) {
        const bwe_layer *layer = &network->layer[l], *below = layer - 1;
        bwe_dense()->multiply(&(bwe_product){count, below->columns, layer->outputs,
                                             deltas + layer->to, stride, 1,
                                             transposed + layer->transposed, below->columns},
                              deltas + below->to, stride);
        bwe_neural()->scale(deltas + below->to, derivatives + below->to, count, below->columns,
                            stride);
    }
}

void bwe_network_gradient(const bwe_network *network, bwe_row_block block, const float *rows,
                          const float *deltas, size_t count, float *gradient)
{
    const bwe_dense_kernels *dense = bwe_dense();
    const bwe_layer *layer = &network->layer[block.layer];
    const size_t stride = network->stride;
    for (size_t t = 0; t < count; t += GRADIENT_FRAMES)
        (t ? dense->multiply_add : dense->multiply)(
            &(bwe_product){block.rows, layer->columns, bwe_min(GRADIENT_FRAMES, count - t),
                           rows + t * stride + layer->from + block.first, 1, stride,
                           deltas + t * stride + layer->to, stride},
            gradient, layer->columns);
}

void bwe_network_transpose(const bwe_network *network, bwe_row_block block, const float *weights,
                           float *transposed)
{
    if (block.layer == 0)
        return;
    const bwe_layer *layer = &network->layer[block.layer], *below = layer - 1;
    const size_t first_unit = layer->fan_in - below->outputs;
    const size_t first = bwe_max(block.first, first_unit), end = block.first + block.rows;
    if (first < end)
        bwe_dense()->transpose(weights + layer->weights + first * layer->columns, layer->columns,
                               end - first, layer->outputs,
                               transposed + layer->transposed + first - first_unit, below->columns);
}
