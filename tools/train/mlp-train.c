#include "train.h"

#include <stdio.h>

static int lookahead;
static const char *start_path, *non_speech_path;

static const cli_option options[] = {
    {'a', "FRAMES", "look-ahead, by which every estimate is delayed", .integer = &lookahead,
     .min = 0, .max = BWE_MAX_LOOKAHEAD},
    CLI_NETWORK_OPTIONS,
    {'I', "MODEL", "go on from this network, which gives -a, -n and -G", .path = &start_path},
    {'N', "FEATURES",
     "the x of music and tones: also train a detector, so that they get no upper band",
     .path = &non_speech_path},
    {0},
};

static const cli_tool tool = {
    .name = "mlp-train",
    .summary = "train a small network that predicts y from x and its context",
    .operands = "[FEATURES...] > MODEL",
    .description = "The network sees the last few frames of x and running statistics of the "
                   "utterance, but not the recording gain. An iteration is an epoch. One frame "
                   "in 16 is held out: the epoch that does best on those is saved, and training "
                   "stops when they have long shown no gain.",
    .example = "mlp-train -t test.feat train.feat > mlp.model\n"
               "mlp-train -a 2 -n 128,128 -o ahead.model train.feat",
    .options = {options, cli_training_options, cli_feature_options},
};

/* Guessing has an error of 0.25. */
static const double useless_detector_error = 0.125;

static void summarize(const bwe_container *result, const bwe_network_result *use,
                      const cli_corpus *corpus)
{
    bwe_model *model;
    cli_check(bwe_model_open(&model, result, &cli_error));
    double pg_db;
    char held_out[64] = "";
    if (corpus->held_out) {
        cli_check(bwe_model_gain(model, corpus->held_out, cli_pool(), &pg_db, &cli_error));
        snprintf(held_out, sizeof held_out, " held_out_pg_db %.6g", pg_db);
    }
    cli_check(bwe_model_gain(model, corpus->data, cli_pool(), &pg_db, &cli_error));
    cli_note("%s weights %zu levels %s pg_db %.6g%s", cli_describe_frames(use).text,
             bwe_model_multiplications(model), bwe_mlp_ignores_gain(model) ? "yes" : "no", pg_db,
             held_out);
    bwe_model_destroy(model);
}

int main(int argc, char **argv)
{
    cli_hidden_widths = "128,128,128";
    cli_training.iterations = 40;
    cli_training.tolerance = 1e-4;
    cli_parse(&tool, argc, argv);
    bwe_mlp_design design = {cli_network_design(), (size_t)lookahead};
    const bwe_container *start = cli_load_start(start_path, "mlp", "anG");
    bwe_model *start_model = NULL;
    if (start)
        cli_check(bwe_model_open(&start_model, start, &cli_error));
    design.start = start_model;
    if (start) { /* the start gives these, so their defaults must not be recorded in the result */
        cli_hidden_widths = NULL;
        lookahead = -1;
    }
    const cli_corpus corpus = cli_load_corpus(0);
    cli_check_held_out(&corpus, BWE_USES_TIME, "the training data");
    bwe_dataset *non_speech = NULL;
    if (non_speech_path)
        cli_check(bwe_dataset_load(&non_speech, cli_read_file(&non_speech_path), true, &cli_error));
    design.non_speech = non_speech;
    bwe_container *result;
    bwe_network_result use;
    cli_check(bwe_mlp_train(&result, corpus.data, &design, cli_start_training(&corpus, start), &use,
                            &cli_error));
    if (use.detector_error > useless_detector_error)
        cli_note("warning: the detector can hardly tell %s from the speech, which will also lose "
                 "its upper band; give -N only sounds that are not speech",
                 non_speech_path);
    if (!cli.quiet)
        summarize(result, &use, &corpus);
    cli_save(result);
    return 0;
}
