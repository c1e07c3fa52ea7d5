#include "train.h"

#include "base/checksum.h"
#include "bwekit/lbg.h"
#include "cli/internal.h"
#include "io/output.h"
#include "io/path.h"
#include "io/spill.h"
#include "parallel/parallel.h"
#include "train/dataset.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

bwe_training cli_training = {.seed = 1};
const char *cli_weights_path;

static const char *held_out_path, *checkpoint_path;
static volatile sig_atomic_t stop_requested;

const cli_option cli_training_options[] = {
    {'t', "FILE", "held-out features: report the score on them too", .path = &held_out_path,
     .incidental = true},
    {'i', "N", "at most this many iterations", .integer = &cli_training.iterations, .min = 0,
     .max = BWE_MAX_ITERATIONS},
    {'e', "TOL", "stop under this relative gain; 0 runs all iterations",
     .real = &cli_training.tolerance, .min = 0, .max = 1},
    {'s', "SEED", "seed", .count = &cli_training.seed, .min = 0, .max = UINT32_MAX},
    {'S', "FILE", "keep a checkpoint here; the same command run again goes on from it",
     .path = &checkpoint_path, .incidental = true},
    {0},
};

static const bwe_dataset *load(bwe_reader *reader, unsigned flags)
{
    bwe_dataset *data;
    cli_check(bwe_dataset_load(&data, reader, !(flags & CLI_ONLY_Y), &cli_error));
    bwe_reader_destroy(reader);
    return data;
}

static cli_corpus load_weighted(void)
{
    if (bwe_pool_ranks(cli_pool()) > 1)
        cli_usage_error("ranks cannot share the weights of -w; train in one process");
    bwe_reader *features = cli_read_operands();
    bwe_reader *stream = cli_read_weights(&cli_weights_path, features);
    bwe_dataset *data, *weights;
    cli_check(
        bwe_dataset_load_weighted(&data, &weights, features, stream, cli.by_order, &cli_error));
    bwe_reader_destroy(stream);
    bwe_reader_destroy(features);
    return (cli_corpus){data, .weights = weights->values};
}

void cli_check_held_out(const cli_corpus *corpus, unsigned uses, const char *data_name)
{
    if (corpus->held_out)
        cli_check(bwe_layout_match(&corpus->held_out->layout, held_out_path, &corpus->data->layout,
                                   data_name, uses, &cli_error));
}

cli_corpus cli_load_corpus(unsigned flags)
{
    if (checkpoint_path)
        cli_protect_checkpoint(checkpoint_path);
    bwe_spill_beyond(bwe_memory_limit(cli_tasks_on_node()));
    if (flags & CLI_OVER_RANKS)
        cli_join_job();
    if (bwe_pool_rank(cli_pool()) == 0)
        cli_try_output();
    const bool sharded = bwe_pool_ranks(cli_pool()) > 1;
    cli_corpus corpus = {0};
    if (cli_weights_path)
        corpus = load_weighted();
    else
        corpus.data =
            sharded ? cli_load_shard(!(flags & CLI_ONLY_Y)) : load(cli_read_operands(), flags);
    double frames = (double)corpus.data->frames;
    bwe_sum_ranks(cli_pool(), &frames, 1);
    corpus.frames = (uint64_t)frames;
    if (!corpus.frames)
        cli_fail("%s: holds no frames", *cli_operand(cli.operand_count - 1));
    if (held_out_path)
        corpus.held_out = load(cli_read_file(&held_out_path), flags);
    cli_check_held_out(&corpus, BWE_USES_X | BWE_USES_Y, "the training data");
    return corpus;
}

static void report(void *user, const bwe_progress *progress)
{
    (void)user;
    if (cli.verbose)
        cli_note("%s %zu, iteration %d: %s %.9g", progress->stage, progress->size,
                 progress->iteration, progress->measure, progress->score);
    else
        cli_progress(progress->done, "%s %zu, %s %.5g", progress->stage, progress->size,
                     progress->measure, progress->score);
}

static void advance(void *user, const bwe_progress *progress)
{
    (void)user;
    cli_progress(progress->done, "%s %zu, in iteration %d", progress->stage, progress->size,
                 progress->iteration + 1);
}

static void request_stop(int number)
{
    stop_requested = number;
}

/* A checksum of the start and of the data of all ranks, by which a checkpoint knows its job. */
static uint64_t fingerprint(const cli_corpus *corpus, const bwe_container *start)
{
    const bwe_dataset *data = corpus->data;
    const uint32_t start_id = start ? bwe_container_id(start) : 0;
    uint32_t crc = bwe_crc32(0, &start_id, sizeof start_id);
    crc = bwe_crc32(crc, &data->layout, sizeof data->layout);
    crc = bwe_crc32(crc, data->starts, data->utterances * sizeof *data->starts);
    if (corpus->weights)
        crc = bwe_values_crc32(crc, corpus->weights, data->frames * data->layout.y.dim, cli_pool());
    double sum = bwe_values_crc32(crc, data->values, data->frames * bwe_layout_width(&data->layout),
                                  cli_pool());
    bwe_sum_ranks(cli_pool(), &sum, 1);
    return (uint64_t)sum;
}

const bwe_training *cli_start_training(const cli_corpus *corpus, const bwe_container *start)
{
    cli_training.pool = cli_pool();
    cli_training.settings = cli_settings();
    cli_training.report = report;
    cli_training.advance = advance;
    if (checkpoint_path) {
        static char job[1024];
        snprintf(job, sizeof job, "%.900s, %" PRIu64 " frames, data %08" PRIx64,
                 cli_training.settings, corpus->frames, fingerprint(corpus, start));
        cli_check(bwe_checkpoint_open(&cli_training.checkpoint, checkpoint_path, job,
                                      &stop_requested, &cli_error));
        signal(SIGTERM, request_stop);
    }
    return &cli_training;
}

/* Removes the file itself, and not a symlink to it. On a file system that ignores case, only now
 * can it show that the checkpoint and the output were one file, which holds the result. */
static void remove_checkpoint(void)
{
    char target[PATH_MAX];
    if (bwe_follow_links(checkpoint_path, target) == BWE_PATH_NAME && !cli_is_output(target))
        unlink(target);
}

void cli_save(const bwe_container *result)
{
    if (bwe_pool_rank(cli_pool()) == 0) {
        bwe_output *output = cli_output(CLI_BINARY);
        cli_check(bwe_container_write(result, output, &cli_error));
        cli_finish();
        if (checkpoint_path)
            remove_checkpoint();
    }
    cli_cluster_leave(0);
}
