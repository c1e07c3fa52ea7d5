/* Minibatch training of a network by Adam with decoupled weight decay. The learning rate warms up
 * and then falls linearly to zero. After each epoch, a running average of the weights (Polyak
 * averaging) is validated on held-out data, and the best such average is the result.
 *
 * A step has two phases. First the threads share the lanes, and take each through the
 * forward and the backward pass. Then they share blocks of the weights, and each sums its own
 * gradients over the whole minibatch and updates them. No sums are merged between threads, so the
 * result does not depend on how many there are. */
#ifndef BWEKIT_TRAIN_NETWORK_OPTIMIZER_H
#define BWEKIT_TRAIN_NETWORK_OPTIMIZER_H

#include "model/network.h"
#include "train/network/minibatch.h"

/* What is to be optimized. The callbacks get `user` as their first argument. */
typedef struct {
    const bwe_network *network; /* NULL if the extras are the only parameters */
    /* The callbacks take so many lanes at once, and so a thread gets no fewer. It divides
     * BWE_GROUP_LANES, which is what 0 stands for. */
    size_t group_lanes;
    bool may_round; /* the network's passes may be those of fixed_point.h, if they are faster */
    size_t extras; /* more parameters after the weights, such as codewords; a multiple of BWE_PAD */
    size_t epoch_frames;         /* in the training set */
    float rate;                  /* the peak learning rate of the weights */
    float extra_rate;            /* the same for the extras, which have no weight decay */
    float decay;                 /* each step shrinks the weights by this times the learning rate */
    const char *stage, *measure; /* names for the progress report */
    size_t reported_size;        /* for the same, if there is no network */

    void *user;
    /* Runs on one thread before the groups of each step. May be NULL. */
    void (*begin_batch)(void *user, const float *parameters);
    /* Sets the inputs in the rows of the group that starts at lane `first`. Without a
     * network, this is not called, and the next gets no rows or deltas. */
    void (*fill_batch)(void *user, size_t first, float *rows);
    /* After the forward pass of those rows with these parameters, writes the derivatives of their
     * losses by their outputs to the deltas. A frame's loss should be of the order of 1. */
    void (*loss_gradient)(void *user, const float *parameters, size_t first, const float *rows,
                          float *deltas, int worker);
    /* Runs on one thread once all groups are done. If there are extras, it adds the gradient of the
     * whole minibatch to extra_gradient[extras]. May be NULL. */
    void (*finish_batch)(void *user, float *extra_gradient);
    /* Gives the mean loss on held-out data, which must not be negative. */
    bwe_status (*validate)(void *user, const float *parameters, double *loss, bwe_error *err);
} bwe_objective;

/* Improves the parameters, which are the weights and then the extras, for at most
 * training->iterations epochs. Leaves the best that it validated, which may be those that it was
 * given. The caller registers the state of its minibatch with the checkpoint. */
BWE_MUST_USE bwe_status bwe_optimize(const bwe_objective *objective, const bwe_training *training,
                                     float *parameters, bwe_error *err);

#endif
