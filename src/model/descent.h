/* Training a network by Adam on small batches, with early stopping.
 *
 * A step has two phases. Threads first share the batch's frames, and take them forward and
 * backward. They then share the weights, and each sums its own gradients over the whole batch. So
 * nothing is merged, and the bits do not depend on the threads. */
#ifndef BWEKIT_MODEL_DESCENT_H
#define BWEKIT_MODEL_DESCENT_H

#include "model/network.h"

/* A batch has one frame from each of this many walkers, and a task takes a group of them. */
enum { BWE_WALKERS = 384, BWE_WALKER_GROUP = 48 };

typedef struct {
    const bwe_network *network;
    size_t extras;       /* parameters that follow the network's; a multiple of BWE_PAD */
    size_t epoch_frames; /* in the training data */
    float rate, decay;   /* at their peak; each step shrinks the network's weights by the product */
    float extra_rate;    /* at its peak; the extras do not decay */
    const char *stage, *measure;

    void *context;
    /* Is told, before the first step, where the parameters in training lie. May be NULL. */
    void (*adopt)(void *context, const float *parameters);
    /* Sets the inputs in the rows of the group of walkers that starts at `first`. */
    void (*pose)(void *context, size_t first, float *rows, int worker);
    /* Writes the derivatives of these rows' losses by their outputs. Losses are of the order of 1.
     */
    void (*judge)(void *context, size_t first, const float *rows, float *deltas, int worker);
    /* Runs once a step, on one thread, after all groups. It adds the batch's derivatives by the
     * extras, if there are any, to gradient[extras]. May be NULL. */
    void (*conclude)(void *context, float *gradient);
    /* The mean loss on held-out data, which is not negative. */
    bwe_status (*validate)(void *context, const float *parameters, double *loss, bwe_error *err);
} bwe_descent;

/* Improves parameters[network->size + extras] for at most training->iterations epochs, and leaves
 * the best that it validated. The caller tracks its walkers for the checkpoint. */
BWE_MUST_USE bwe_status bwe_descend(const bwe_descent *descent, const bwe_training *training,
                                    float *parameters, double *loss, bwe_error *err);

#endif
