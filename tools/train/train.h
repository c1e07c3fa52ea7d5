/* What the training tools share. */
#ifndef BWEKIT_TOOLS_TRAIN_H
#define BWEKIT_TOOLS_TRAIN_H

#include "bwekit/training.h"
#include "cli/cli.h"

/* -s, -i, -e and -S, which fill cli_training. Set its defaults before cli_parse. */
extern const cli_option cli_training_options[];
extern bwe_training cli_training;

/* A row for a tool's own table. */
extern const char *cli_held_out_path;
#define CLI_HELD_OUT_OPTION                                                                        \
    {                                                                                              \
        't', "FILE", "held-out features: report the score on them too",                            \
            .path = &cli_held_out_path, .incidental = true                                         \
    }

enum {
    CLI_ONLY_Y = 1,     /* drop x while loading */
    CLI_OVER_RANKS = 2, /* the trainer can work over the ranks of a cluster job */
};

typedef struct {
    const bwe_dataset *data;     /* this rank's share */
    const bwe_dataset *held_out; /* whole on every rank; NULL without -t */
    uint64_t frames;             /* over all ranks */
} cli_corpus;

/* Tries the output, so that a bad path fails before the work, and loads the features. */
cli_corpus cli_load_corpus(unsigned flags);

/* Completes cli_training. start[bytes] stands for whatever -I gave, since a checkpoint belongs to
 * that too. */
const bwe_training *cli_start_training(const cli_corpus *corpus, const void *start, size_t bytes);

/* The same, where -I gave a container. start may be NULL. */
const bwe_training *cli_train_from(const cli_corpus *corpus, const bwe_container *start);

/* Writes the result, removes the checkpoint, and leaves the cluster job. */
void cli_save(const bwe_container *result);

#endif
