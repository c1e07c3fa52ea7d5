/* The groups that utterances belong to, such as their speakers, from a file like Kaldi's utt2spk.
 */
#ifndef BWEKIT_EVAL_GROUPS_H
#define BWEKIT_EVAL_GROUPS_H

#include "eval/name_table.h"

/* Groups are numbered from 0 as they are first found. So their order follows the stream, and does
 * not depend on the order of the file's lines, or on lines that are not used. */
typedef struct {
    bwe_arena arena;
    bwe_name_table table; /* the `number` of an entry identifies its group within the file */
    const char *file;     /* for messages */
    size_t in_file, found;
    size_t *numbers;    /* [in_file]: 1 more than the number of a group, or 0 until it is found */
    const char **names; /* [found] */
} bwe_groups;

/* Start with all zeros, and release the groups even if this fails. path must outlive them. */
BWE_MUST_USE bwe_status bwe_groups_load(bwe_groups *groups, const char *path, bwe_error *err);
void bwe_groups_release(bwe_groups *groups);

/* Fails if the file gives the utterance no group, or two. */
BWE_MUST_USE bwe_status bwe_groups_find(bwe_groups *groups, const char *utterance, size_t *number,
                                        bwe_error *err);

#endif
