/* Fuzzes every trainer's resuming from a damaged checkpoint. It must end soon, with an error or
 * with a result that can be used.
 *
 * A network's checkpoint is too large to mutate blindly. So the harness first keeps the checkpoints
 * of some small jobs. The first byte of an input chooses the job, the second one of its
 * checkpoints, and the rest are edits to that, after which it is saved with a good checksum. */
#include "models.h"

#include "base/random.h"
#include "bwekit/lbg.h"

#include <stdio.h>
#include <unistd.h>

enum { FRAMES = 600, UTTERANCES = 20, X_DIM = 2, Y_DIM = 4, WIDTH = X_DIM + Y_DIM };
enum { MAX_STEPS = 500, MAX_REGIONS = 32 };
enum {
    FULL_VQ,
    SPLIT_VQ,
    MULTISTAGE_VQ,
    VARIABLE_VQ,
    GMM,
    FULL_GMM,
    HMM,
    MLP,
    PVQ,
    VARIABLE_PVQ,
    JOBS
};

/* Changes the region at a place, which wraps around to fit. */
typedef struct {
    uint8_t region, kind;
    uint16_t place;
    uint32_t value;
} edit;
enum { SET_WORD, SET_EXTREME_WORD, SET_SMALL_WORD, SET_BYTE, FILL, CUT, END_FILE, EDIT_KINDS };

static float values[FRAMES * WIDTH];
static size_t starts[UTTERANCES + 1];
static bwe_dataset dataset = {.frames = FRAMES, UTTERANCES, values, starts};

/* This lies in memory, since every save waits for the disk. */
static char directory[] = "/dev/shm/bwekit-fuzz-XXXXXX", path[64];
static bwe_container *saved[JOBS][MAX_STEPS];
static size_t saved_count[JOBS];

/* x is noise, and y is a vector of LSFs that depends on it. */
static void make_dataset(void)
{
    dataset.layout = bwe_layout_foreign(X_DIM, Y_DIM);
    dataset.layout.y = (bwe_side){BWE_KIND_LSF, .dim = Y_DIM, .whole = Y_DIM, .rate = 8000};
    bwe_random random = bwe_random_start(1, 0);
    for (float *frame = values; frame < values + BWE_COUNT(values); frame += WIDTH) {
        for (size_t j = 0; j < WIDTH; j++)
            frame[j] = (float)bwe_random_uniform(&random);
        for (size_t j = 0; j < Y_DIM; j++)
            frame[X_DIM + j] = 0.6F * (float)(j + 1) + 0.2F * (frame[X_DIM + j] + frame[j % X_DIM]);
    }
    for (size_t u = 0; u <= UTTERANCES; u++)
        starts[u] = u * FRAMES / UTTERANCES;
}

static bwe_status run_trainer(bwe_container **out, size_t job, const bwe_training *training)
{
    static const bwe_codebook codebooks[] = {
        {BWE_FULL, Y_DIM, 1, 1, {{.size = 70, .width = Y_DIM}}},
        {BWE_SPLIT, Y_DIM, 2, 1, {{.size = 3, .width = 2}, {.size = 5, .first = 2, .width = 2}}},
        {BWE_MULTISTAGE, Y_DIM, 2, 16, {{.size = 4, .width = Y_DIM}, {.size = 4, .width = Y_DIM}}}};
    static const bwe_mixture_shape mixtures[] = {{0, 3}, {0, 2, true}, {2, 2}};
    const bwe_network_design network = {.layers = 1, .widths = {4}};
    if (job <= MULTISTAGE_VQ)
        return bwe_lbg_train(out, training, &dataset, &codebooks[job],
                             job == SPLIT_VQ ? BWE_WEIGHTS_SD : BWE_WEIGHTS_NONE, &err);
    if (job == VARIABLE_VQ)
        return bwe_lbg_train_design(out, training, &dataset,
                                    &(bwe_lbg_design){codebooks[MULTISTAGE_VQ], .mean_bits = 3},
                                    &err);
    if (job <= HMM)
        return bwe_mixture_train(out, &dataset, mixtures[job - GMM], NULL, training,
                                 &(bwe_em_result){0}, &err);
    if (job == MLP)
        return bwe_mlp_train(out, &dataset, &(bwe_mlp_design){network, 1}, training,
                             &(bwe_network_result){0}, &err);
    const bool is_variable = job == VARIABLE_PVQ;
    const bwe_pvq_design design = {
        network,
        {BWE_FULL, Y_DIM, 1, 1, {{.size = is_variable ? 6 : 2, .width = Y_DIM}}},
        .mean_bits = is_variable ? 2 : 0};
    return bwe_pvq_train(out, &dataset, &design, training, &(bwe_network_result){0}, &err);
}

static void count_step(void *user, const bwe_progress *progress)
{
    int *steps = user;
    require(++*steps < MAX_STEPS && progress->iteration >= 0);
}

/* Goes on from the checkpoint at `path`, if there is one, for one step or to the end. */
static bwe_status resume(size_t job, bool one_step)
{
    const volatile sig_atomic_t stop = one_step;
    int steps = 0;
    bwe_training training = {.seed = 1, job >= MLP ? 2 : 12, 1e-4, .report = count_step, &steps};
    require(succeeds(bwe_checkpoint_open(&training.checkpoint, path, "fuzz", &stop, &err)));
    bwe_container *result;
    const bwe_status status = run_trainer(&result, job, &training);
    if (succeeds(status)) {
        run_model(result);
        run_coder(result, NULL);
    }
    bwe_container_destroy(result);
    bwe_checkpoint_destroy(training.checkpoint);
    return status;
}

static void remove_files(void)
{
    unlink(path);
    rmdir(directory);
}

static void keep_checkpoints(size_t job)
{
    unlink(path);
    bwe_status status;
    while ((status = resume(job, true)) == BWE_ESTOPPED) {
        require(saved_count[job] < MAX_STEPS);
        require(succeeds(bwe_container_load(&saved[job][saved_count[job]++], path, &err)));
    }
    require(status == BWE_OK && saved_count[job] > 0);
}

static void apply(edit change, bwe_array *regions, size_t *count)
{
    bwe_array *region = &regions[change.region % *count];
    uint8_t *bytes = (uint8_t *)region->values;
    const size_t words = region->columns / sizeof change.value;
    const int kind = change.kind % EDIT_KINDS;
    const uint32_t word = kind == SET_WORD         ? change.value
                          : kind == SET_SMALL_WORD ? change.value % 1024
                                                   : extreme_word(change.value);
    if (kind == END_FILE)
        *count = (size_t)(region - regions) + 1;
    else if (!words)
        return;
    else if (kind == CUT)
        region->columns = change.place % region->columns;
    else if (kind == SET_BYTE)
        bytes[change.place % region->columns] = (uint8_t)change.value;
    else if (kind == FILL)
        memset(bytes, (uint8_t)change.value, region->columns);
    else
        memcpy(bytes + change.place % words * sizeof word, &word, sizeof word);
}

static void save_damaged(const bwe_container *good, const uint8_t *edits, size_t size)
{
    BWE_SCRATCH(arena);
    bwe_array regions[MAX_REGIONS];
    size_t count = bwe_container_arrays(good);
    require(count > 0 && count <= MAX_REGIONS);
    for (size_t i = 0; i < count; i++) {
        regions[i] = bwe_container_array(good, i);
        uint8_t *copy = BWE_NEW(&arena, regions[i].columns, uint8_t);
        require(copy);
        regions[i].values = memcpy(copy, regions[i].values, regions[i].columns);
    }
    for (edit change; size >= sizeof change; edits += sizeof change, size -= sizeof change) {
        memcpy(&change, edits, sizeof change);
        apply(change, regions, &count);
    }
    bwe_container *damaged;
    bwe_output *output;
    require(succeeds(bwe_container_build(&damaged, "checkpoint", bwe_container_layout(good), "fuzz",
                                         regions, count, &err)));
    require(succeeds(bwe_output_open(&output, path, &err)));
    require(succeeds(bwe_container_write(damaged, output, &err)));
    require(succeeds(bwe_output_commit(output, &err)));
    bwe_output_destroy(output);
    bwe_container_destroy(damaged);
}

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    require(mkdtemp(directory) && atexit(remove_files) == 0);
    snprintf(path, sizeof path, "%s/checkpoint", directory);
    make_dataset();
    for (size_t job = 0; job < JOBS; job++)
        keep_checkpoints(job);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 + sizeof(edit))
        return 0;
    /* Counting from the end makes the second byte's small values the quickest to resume. */
    const size_t job = data[0] % JOBS, step = saved_count[job] - 1 - data[1] % saved_count[job];
    save_damaged(saved[job][step], data + 2, size - 2);
    /* Networks are slow, so they are left after the step that first uses the damaged state. */
    resume(job, job >= MLP);
    return 0;
}
