/* Checking by their names that the utterances of two streams belong together, in constant memory.
 *
 * Where the streams hold several utterances, the two of each pair must have the same base name,
 * which is the part after the last slash. There are two exceptions. An utterance that came through
 * a pipe has no name, and agrees with any. And in a format without names, an utterance is named
 * after its file, which may be called anything: such names count only once one of them has been
 * seen in the other stream.
 *
 * Base names can agree although the order is wrong, as in TIMIT, where every speaker has an sa1. So
 * it is also an error if a name that differs from its partner's comes later in the other stream. */
#ifndef BWEKIT_PIPELINE_NAMES_H
#define BWEKIT_PIPELINE_NAMES_H

#include "bwekit/limits.h"
#include "bwekit/stream.h"

/* Start with all zeros. */
typedef struct {
    uint64_t pairs;
    bool some_agree; /* the base names of some pair are equal */
    /* The first pair whose base names differ, or until there is one, whose directories differ. */
    struct {
        uint64_t number; /* counted from 1, and 0 if there is no such pair */
        bool bases_differ, named_by_file;
        const char *files[2];
        char names[2][BWE_MAX_NAME + 1];
    } suspect;
} bwe_name_check;

typedef struct {
    const char *name, *file; /* the second says where it is, for messages */
    bool is_named_by_file;   /* its format has no names */
} bwe_named_utterance;

bwe_named_utterance bwe_utterance_of(const bwe_reader *reader, const char *name);

/* How many components of two names agree, counted from the end: 0 if their base names differ. */
size_t bwe_shared_components(const char *a, const char *b);

/* Takes the next pair. Fails with BWE_EMISMATCH as soon as the pairs so far show that the streams
 * do not belong together. */
BWE_MUST_USE bwe_status bwe_check_names(bwe_name_check *check, bwe_named_utterance first,
                                        bwe_named_utterance second, bwe_error *err);

#endif
