/* Whole runs of codebook training: their progress, resuming, threads and ranks. */
#include "../lbg_support.h"
#include "bwekit/lbg.h"
#include "core/container.h"

#include <pthread.h>
#include <unistd.h>

static int reports, stop_after, rises;
static volatile sig_atomic_t stop;
static bwe_progress last;

static void record_progress(void *user, const bwe_progress *progress)
{
    (void)user;
    /* Codewords are relocated after iterations 2, 4 and 8. */
    const int before = progress->iteration - 1;
    const bool relocated =
        strcmp(progress->stage, "lloyd") == 0 && before > 1 && !(before & (before - 1));
    rises += before > 0 && !relocated && progress->score > last.score * (1 + 1e-6);
    last = *progress;
    stop = ++reports == stop_after;
}

TEST(the_error_never_rises_and_joint_refinement_lowers_it)
{
    bwe_random random = bwe_random_start(7, 0);
    const bwe_vectors vectors = draw_vectors(&random, CLUSTERED, 1000, 3, true);
    bwe_training training = {.seed = 1, .iterations = 16, .report = record_progress};
    double error = 0;
    for (size_t shape = 0; shape < BWE_COUNT(shapes); shape++)
        error = train_error(&training, shapes[shape], &vectors);
    assert_int_equal(rises, 0);
    assert_string_equal(last.stage, "joint");
    assert_int_equal(last.iteration, 16);
    assert_true(error <= last.score && error > 0.95 * last.score);
    training.iterations = 0;
    assert_true(error < 0.9 * train_error(&training, shapes[BWE_COUNT(shapes) - 1], &vectors));
}

static bwe_status train_until(int steps, const bwe_vectors *vectors, bwe_codebook codebook,
                              float *codewords)
{
    bwe_training training = {
        .seed = 1, .iterations = 4, .tolerance = 1e-3, .report = record_progress};
    stop = reports = 0;
    stop_after = steps;
    assert_ok(
        bwe_checkpoint_open(&training.checkpoint, scratch_path("checkpoint"), "job", &stop, &err));
    const bwe_status status = bwe_codebook_train(&training, vectors, &codebook, codewords, 0, &err);
    bwe_checkpoint_destroy(training.checkpoint);
    if (status == BWE_OK)
        unlink(scratch_path("checkpoint"));
    return status;
}

static void check_resuming(const bwe_codebook *codebook, const bwe_vectors *vectors)
{
    float *whole = allocate_codewords(codebook), *resumed;
    assert_ok(train_until(0, vectors, *codebook, whole));
    int steps = reports;
    for (bwe_status status = BWE_ESTOPPED; status != BWE_OK; steps--) {
        status = train_until(1, vectors, *codebook, resumed = allocate_codewords(codebook));
        assert_int_equal(status, steps ? BWE_ESTOPPED : BWE_OK);
    }
    assert_memory_equal(resumed, whole, bwe_codebook_values(codebook) * sizeof *whole);
}

TEST(stopping_after_every_step_changes_nothing)
{
    bwe_random random = bwe_random_start(8, 0);
    for (size_t shape = 0; shape < BWE_COUNT(shapes); shape++) {
        const bwe_vectors vectors =
            draw_vectors(&random, UNIFORM, shape == 1 ? 16400 : 800, 3, shape != 1);
        check_resuming(&shapes[shape], &vectors);
    }
    const bwe_vectors wide = wide_vectors(&random, CORRELATED, 300);
    check_resuming(&wide_stages, &wide);
    const bwe_codebook one_part = full(WIDE, WIDE);
    const bwe_vectors sparse = near_axes(&random, 600, WIDE, 0.005);
    check_resuming(&one_part, &sparse);
}

/* Fills one region of the checkpoint with a word, and gives the file a good checksum. */
static void damage_checkpoint(const char *name, uint32_t word)
{
    bwe_container *good, *damaged;
    bwe_array regions[4];
    assert_ok(bwe_container_load(&good, scratch_path("checkpoint"), &err));
    const size_t count = bwe_container_arrays(good);
    assert_true(count <= BWE_COUNT(regions));
    for (size_t i = 0; i < count; i++) {
        regions[i] = bwe_container_array(good, i);
        if (strcmp(regions[i].name, name) != 0)
            continue;
        uint32_t *words = test_memory(regions[i].columns, 1);
        for (size_t j = 0; j < regions[i].columns / sizeof word; j++)
            words[j] = word;
        regions[i].values = words;
    }
    assert_ok(bwe_container_build(&damaged, "checkpoint", bwe_container_layout(good), "job",
                                  regions, count, &err));
    bwe_output *output;
    assert_ok(bwe_output_open(&output, scratch_path("checkpoint"), &err));
    assert_ok(bwe_container_write(damaged, output, &err));
    assert_ok(bwe_output_commit(output, &err));
    bwe_output_destroy(output);
    bwe_container_destroy(damaged);
    bwe_container_destroy(good);
}

TEST(a_damaged_checkpoint_of_wide_vectors_is_refused_or_gives_a_codebook)
{
    static const struct {
        const char *region;
        uint32_t word;
        bwe_status status;
    } damages[] = {{"has_start", 0, BWE_OK},
                   {"has_start", UINT32_MAX, BWE_OK},
                   {"codewords", 0, BWE_OK},
                   {"codewords", 0x5d000000, BWE_OK},    /* 6e17 */
                   {"codewords", 0x7f000000, BWE_EDATA}, /* 2e38 */
                   {"lloyd", UINT32_MAX, BWE_EDATA}};
    bwe_random random = bwe_random_start(13, 0);
    const bwe_vectors vectors = wide_vectors(&random, CORRELATED, 300);
    const bwe_codebook codebook = full(50, WIDE), one = full(1, WIDE);
    const double variance = train_error(&usual, one, &vectors);
    float *codewords = allocate_codewords(&codebook);
    assert_ok(train_until(0, &vectors, codebook, codewords));
    const int steps[] = {5, reports - 2}; /* on the principal components, and on all columns */
    for (size_t trial = 0; trial < 2 * BWE_COUNT(damages); trial++) {
        unlink(scratch_path("checkpoint"));
        assert_int_equal(train_until(steps[trial % 2], &vectors, codebook, codewords),
                         BWE_ESTOPPED);
        damage_checkpoint(damages[trial / 2].region, damages[trial / 2].word);
        const bwe_status status = train_until(0, &vectors, codebook, codewords);
        assert_int_equal(status, damages[trial / 2].status);
        assert_true(status != BWE_OK || mean_error(codebook, codewords, &vectors) < variance / 2);
    }
    unlink(scratch_path("checkpoint"));
}

TEST(threads_change_nothing)
{
    bwe_random random = bwe_random_start(9, 0);
    const bwe_vectors vectors[] = {draw_vectors(&random, CLUSTERED, 9000, 2, true),
                                   wide_vectors(&random, CORRELATED, 2500),
                                   wide_vectors(&random, CORRELATED, 2500)};
    bwe_codebook codebooks[] = {full(2100, 2), full(700, WIDE), wide_stages};
    for (size_t i = 0; i < BWE_COUNT(codebooks); i++) {
        bwe_codebook *codebook = &codebooks[i];
        bwe_training training = {.seed = 1, .iterations = 2, .tolerance = 1e-3};
        float *alone = allocate_codewords(codebook), *together = allocate_codewords(codebook);
        assert_ok(bwe_codebook_train(&training, &vectors[i], codebook, alone, 0, &err));
        assert_ok(bwe_pool_create(&training.pool, 3, NULL, &err));
        assert_ok(bwe_codebook_train(&training, &vectors[i], codebook, together, 0, &err));
        assert_memory_equal(together, alone, bwe_codebook_values(codebook) * sizeof *alone);
        bwe_pool_destroy(training.pool);
    }
}

/* A cluster whose ranks are threads. */
enum { RANKS = 3 };
typedef struct {
    int number;
    bwe_training training;
    bwe_vectors vectors;
    bwe_codebook codebook;
    float *codewords, *start;
    bwe_status status;
    const double *addends;
} rank;

static rank ranks[RANKS];
static pthread_barrier_t barrier;

static void sum_over_threads(void *user, double *values, size_t count)
{
    double *sums = calloc(count, sizeof *sums);
    if (!sums)
        abort();
    ((rank *)user)->addends = values;
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < count * RANKS; i++)
        sums[i % count] += ranks[i / count].addends[i % count];
    pthread_barrier_wait(&barrier);
    memcpy(values, sums, count * sizeof *sums);
    free(sums);
}

static void *run_rank(void *argument)
{
    rank *self = argument;
    const bwe_cluster cluster = {self->number, RANKS, sum_over_threads, self};
    self->status = bwe_pool_create(&self->training.pool, 1, &cluster, NULL);
    if (self->status == BWE_OK)
        self->status =
            bwe_codebook_train(&self->training, &self->vectors, &self->codebook, self->codewords,
                               self->start ? BWE_LBG_FROM_START : 0, NULL);
    bwe_pool_destroy(self->training.pool);
    return NULL;
}

/* The first rank has no vectors at all, and the second few. */
static double error_over_ranks(const bwe_vectors *vectors, const bwe_codebook *codebook,
                               float *start)
{
    const bwe_vectors parts[RANKS] = {bwe_vectors_slice(vectors, 0, 0),
                                      bwe_vectors_slice(vectors, 0, 5),
                                      bwe_vectors_slice(vectors, 5, SIZE_MAX)};
    const size_t bytes = bwe_codebook_values(codebook) * sizeof(float);
    pthread_t threads[RANKS];
    pthread_barrier_init(&barrier, NULL, RANKS);
    for (int r = 0; r < RANKS; r++) {
        ranks[r] = (rank){r, usual, parts[r], *codebook, allocate_codewords(codebook), start};
        if (start)
            memcpy(ranks[r].codewords, start, bytes);
        assert_int_equal(pthread_create(&threads[r], NULL, run_rank, &ranks[r]), 0);
    }
    for (int r = 0; r < RANKS; r++)
        pthread_join(threads[r], NULL);
    pthread_barrier_destroy(&barrier);
    for (int r = 0; r < RANKS; r++) {
        assert_int_equal(ranks[r].status, BWE_OK);
        assert_memory_equal(ranks[r].codewords, ranks[0].codewords, bytes);
    }
    return mean_error(*codebook, ranks[0].codewords, vectors);
}

TEST(ranks_reach_the_result_of_one_however_the_vectors_are_divided)
{
    bwe_random random = bwe_random_start(10, 0);
    const bwe_vectors vectors = draw_vectors(&random, CLUSTERED, 1000, 3, true);
    for (size_t shape = 0; shape < BWE_COUNT(shapes); shape++) {
        bwe_codebook codebook = shapes[shape];
        assert_near(error_over_ranks(&vectors, &codebook, NULL) /
                        train_error(&usual, codebook, &vectors),
                    1, 1e-4);
        float *start = draw_values(&random, CLUSTERED, bwe_codebook_values(&codebook), 3);
        const double shared = error_over_ranks(&vectors, &codebook, start);
        assert_ok(bwe_codebook_train(&usual, &vectors, &codebook, start, BWE_LBG_FROM_START, &err));
        assert_near(shared / mean_error(codebook, start, &vectors), 1, 1e-4);
    }
    const bwe_vectors wide = wide_vectors(&random, CORRELATED, 1500);
    assert_near(error_over_ranks(&wide, &wide_stages, NULL) /
                    train_error(&usual, wide_stages, &wide),
                1, 0.03);
    const bwe_vectors many = draw_vectors(&random, UNIFORM, 17000, 1, false); /* enough to sample */
    const bwe_codebook scalar = full(4, 1), large = full(2100, 1);
    const bwe_vectors some = bwe_vectors_slice(&many, 0, 2100);
    assert_true(error_over_ranks(&some, &large, NULL) == 0);
    assert_near(error_over_ranks(&many, &scalar, NULL) * 12 * 16, 1, 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_error_never_rises_and_joint_refinement_lowers_it),
        cmocka_unit_test(stopping_after_every_step_changes_nothing),
        cmocka_unit_test(a_damaged_checkpoint_of_wide_vectors_is_refused_or_gives_a_codebook),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(ranks_reach_the_result_of_one_however_the_vectors_are_divided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
