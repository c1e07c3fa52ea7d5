/* What the training tools share. */
#ifndef BWEKIT_TOOLS_TRAIN_H
#define BWEKIT_TOOLS_TRAIN_H

#include "bwekit/training.h"
#include "cli/cli.h"

/* -i, -e, -s and -S, which fill cli_training. A tool sets its defaults there before cli_parse. */
extern const cli_option cli_training_options[];
extern bwe_training cli_training;

/* -t, as a row for a tool's own option table. */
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
    const bwe_dataset *data;     /* this rank's shard */
    const bwe_dataset *held_out; /* whole on every rank; NULL without -t */
    uint64_t frames;             /* over all ranks */
} cli_corpus;

/* Loads the features. It tries the output first, so that a bad path fails before the work. */
cli_corpus cli_load_corpus(unsigned flags);

/* In a cluster job, opens this rank's shard of the operands, or returns NULL if that is empty.
 * *layout becomes the layout that all ranks share. */
bwe_reader *cli_read_shard(bwe_layout *layout);

/* Fails if there are held-out features, and they do not match the training data in `uses`. A model
 * with memory also needs BWE_USES_TIME, which cli_load_corpus does not check. data_name is what
 * the message calls the training data. */
void cli_check_held_out(const cli_corpus *corpus, unsigned uses, const char *data_name);

/* Completes cli_training, and opens the checkpoint if -S was given. start is what -I gave, or NULL:
 * a checkpoint is resumed only with the same start, settings and data. */
const bwe_training *cli_start_training(const cli_corpus *corpus, const bwe_container *start);

/* Writes the result, removes the checkpoint, and leaves the cluster job. */
void cli_save(const bwe_container *result);

#endif
