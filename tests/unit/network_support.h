/* What the tests of the network predictor and of the closed-loop coder share. */
#ifndef BWEKIT_TESTS_NETWORK_SUPPORT_H
#define BWEKIT_TESTS_NETWORK_SUPPORT_H

#include "bwekit/core.h"
#include "bwekit/training.h"
#include "support.h"

#include <unistd.h>

enum { X = 3, Y = 2, WIDTH = X + Y };

/* Like cepstra: x wanders, and y depends on x now and a frame ago, with its level on x's. */
static inline bwe_dataset toy_speech(size_t utterances, size_t length)
{
    bwe_random random = bwe_random_start(utterances, length);
    bwe_dataset data = {bwe_layout_foreign(X, Y), utterances * length, utterances,
                        test_memory(utterances * length * WIDTH, sizeof(float)),
                        test_memory(utterances + 1, sizeof(size_t))};
    float before[X] = {0};
    for (size_t t = 0; t < data.frames; t++) {
        float *frame = data.values + t * WIDTH;
        for (size_t d = 0; d < X; d++)
            frame[d] = 0.7F * before[d] + (d ? 1.0F : 4.0F) * (float)bwe_random_normal(&random);
        frame[X] = frame[0] + fabsf(frame[1]) + 0.3F * (float)bwe_random_normal(&random);
        frame[X + 1] = before[2] + 0.3F * (float)bwe_random_normal(&random);
        memcpy(before, frame, sizeof before);
    }
    for (size_t u = 0; u <= utterances; u++)
        data.starts[u] = u * length;
    return data;
}

/* A copy in which one array is replaced, or left out if the replacement has no values. */
static inline bwe_container *altered(const bwe_container *original, bwe_array replacement)
{
    bwe_container *copy;
    assert_ok(bwe_container_create(&copy, bwe_container_type(original),
                                   bwe_container_layout(original), NULL, &err));
    for (size_t i = 0; i < bwe_container_arrays(original); i++) {
        bwe_array array = bwe_container_array(original, i);
        array = strcmp(array.name, replacement.name) == 0 ? replacement : array;
        if (array.values)
            assert_ok(bwe_container_add(copy, array, &err));
    }
    return copy;
}

typedef bwe_status trainer(bwe_container **out, const bwe_training *training);

static volatile sig_atomic_t stop_requested;
static int steps_left;

static inline void count_step(void *user, const bwe_progress *progress)
{
    (void)user, (void)progress;
    stop_requested = --steps_left == 0;
}

/* Stops the trainer after every so many steps, and resumes it on three threads, until it is done.
 * Returns how often it stopped. The result must be `whole`. */
static inline int check_resuming(trainer *train, int iterations, int steps,
                                 const bwe_container *whole)
{
    bwe_training training = {.seed = 1, .iterations = iterations, .report = count_step};
    assert_ok(bwe_pool_create(&training.pool, 3, NULL, &err));
    bwe_container *result;
    int stops = -1;
    for (bwe_status status = BWE_ESTOPPED; status != BWE_OK; stops++) {
        assert_int_equal(status, BWE_ESTOPPED);
        stop_requested = 0;
        steps_left = steps;
        assert_ok(bwe_checkpoint_open(&training.checkpoint, scratch_path("checkpoint"), "job",
                                      &stop_requested, &err));
        status = train(&result, &training);
        bwe_checkpoint_destroy(training.checkpoint);
    }
    assert_int_equal(bwe_container_id(result), bwe_container_id(whole));
    unlink(scratch_path("checkpoint"));
    bwe_container_destroy(result);
    bwe_pool_destroy(training.pool);
    return stops;
}

#endif
