/* What the training tools share. The first part serves them all: loading the data, reporting
 * progress, checkpoints, and saving the result. */
#ifndef BWEKIT_TOOLS_TRAIN_H
#define BWEKIT_TOOLS_TRAIN_H

#include "bwekit/training.h"
#include "cli/cli.h"

/* -t, -i, -e, -s and -S. A tool sets the defaults in cli_training before cli_parse. */
extern const cli_option cli_training_options[];
extern bwe_training cli_training;

enum {
    CLI_ONLY_Y = 1,     /* drop x while loading */
    CLI_OVER_RANKS = 2, /* the trainer can work over the ranks of a cluster job */
};

typedef struct {
    const bwe_dataset *data;     /* this rank's shard */
    const bwe_dataset *held_out; /* whole on every rank; NULL without -t */
    uint64_t frames;             /* over all ranks */
    const float *weights;        /* [frames][dim] from cli_weights_path, or NULL */
} cli_corpus;

/* A stream of weights for the training data, which a tool that loads only y may set. */
extern const char *cli_weights_path;

/* Loads the features. It tries the output first, so that a bad path fails before the work. */
cli_corpus cli_load_corpus(unsigned flags);

/* Fails if there are held-out features, and they do not match the training data in `uses`. A model
 * with memory also needs BWE_USES_TIME, which cli_load_corpus does not check. data_name is what
 * the message calls the training data. */
void cli_check_held_out(const cli_corpus *corpus, unsigned uses, const char *data_name);

/* Completes cli_training, and opens the checkpoint if -S was given. start is what -I gave, or NULL:
 * a checkpoint is resumed only with the same start, settings and data. */
const bwe_training *cli_start_training(const cli_corpus *corpus, const bwe_container *start);

/* Writes the result, removes the checkpoint, and leaves the cluster job. */
void cli_save(const bwe_container *result);

/* ---- cluster.c and shards.c: for the trainers that work over ranks ---- */

/* Joins the cluster job that this process was launched in, if any. With MPI, it fails if several
 * tasks were launched but have not found each other. */
void cli_join_job(void);

/* How many tasks a launcher has started on this machine, with this one. They share its memory. */
size_t cli_tasks_on_node(void);

/* Loads this rank's share of the operands, which may hold no frames. All ranks get the layout that
 * one process would. */
const bwe_dataset *cli_load_shard(bool keep_x);

/* ---- codebook.c: for lbg-train and pvq-train ---- */

/* The shape, from the texts of -b, -n and -d, each of which may be NULL. A multistage codebook gets
 * the usual number of survivors, or as many as the limits allow. */
bwe_codebook cli_parse_codebook(const char *bits, const char *sizes, const char *widths);

/* -A, as a row for a tool's own option table. The rate is negative if it is not given. */
extern double cli_mean_bits;
#define CLI_RATE_OPTION                                                                            \
    {                                                                                              \
        'A', "BITS", "a variable rate with this mean; -b then gives the codebook's size",          \
            .real = &cli_mean_bits, .min = 1, .max = BWE_MAX_PARTS * BWE_MAX_BITS                  \
    }

/* The mean rate that -A asks for, or 0, once it is checked against -B and any start. */
double cli_checked_rate(bool start_is_variable);

/* -B, as a row for a tool's own option table. The rate is negative if it is not given. */
extern double cli_bit_error_rate;
#define CLI_NUMBERING_OPTION                                                                       \
    {                                                                                              \
        'B', "RATE", "number the codewords for this bit error rate", .real = &cli_bit_error_rate,  \
                                                                     .max = 0.5                    \
    }

/* Sets the widths that -d gives: one for each part, or only for the parts of splits. */
void cli_parse_widths(bwe_codebook *codebook, const char *widths);

/* Whether this text of -d, which may be NULL, asks for interleaved parts. */
bool cli_interleaves(const char *widths);

/* Gives each part its columns, once the width of y is known. widths is the text of -d, or NULL. */
void cli_assign_columns(bwe_codebook *codebook, const char *widths, size_t dim);

/* Warns if there are too few training vectors per codeword (the training ratio, or beta). It says
 * how many more are needed, and what size of codebook they would suit. hop_ms is 0 if unknown. */
void cli_check_training_ratio(const bwe_codebook *codebook, double frames, double hop_ms);

/* The result's distortion for the summary, as " sd_db 1.23 held_out_sd_db 1.31". All ranks must
 * call it. With -q, nothing is measured and the text is empty. */
bwe_string cli_describe_distortion(const bwe_container *result, const cli_corpus *corpus);

/* ---- mixture.c: for gmm-train and hmm-train ---- */

/* Loads the features, trains, saves, and prints the summary. start may be NULL. */
void cli_train_mixture(bwe_mixture_shape shape, const bwe_container *start);

/* ---- network.c: for mlp-train and pvq-train ---- */

extern const char *cli_hidden_widths; /* set its default before cli_parse */
extern int cli_levels;
extern const char *const cli_levels_names[];

/* -n and -G, as rows for a tool's own option table. */
#define CLI_NETWORK_OPTIONS                                                                        \
    {'n', "N,N...", "units in each hidden layer", .text = &cli_hidden_widths},                     \
    {                                                                                              \
        'G', "WHEN",                                                                               \
            "the first columns of x and y are levels in dB, so ignore the recording gain",         \
            .choice = &cli_levels, .choices = cli_levels_names                                     \
    }

/* The network that those options describe. */
bwe_network_design cli_network_design(void);

/* The frames that were trained and validated on, for the summary. Warns of any outliers. */
bwe_string cli_describe_frames(const bwe_network_result *result);

/* Only the warning. */
void cli_warn_of_outliers(size_t count, size_t first);

/* Loads the container that -I names, which must be of this type, or returns NULL without -I. Since
 * it gives the network's shape, none of the options in `letters` may be given with it. */
const bwe_container *cli_load_start(const char *path, const char *type, const char *letters);

#endif
