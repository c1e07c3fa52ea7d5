/* The assignment step of Lloyd's algorithm, pruned by the groups and by the last assignment. */
#ifndef BWEKIT_TRAIN_LBG_ASSIGN_H
#define BWEKIT_TRAIN_LBG_ASSIGN_H

#include "train/lbg/groups.h"
#include "vq/search_index.h"

typedef struct bwe_assigner_scratch bwe_assigner_scratch;

typedef struct {
    const bwe_search_index *search_index;
    bwe_assigner_scratch *scratch; /* one for each thread */
    bwe_groups groups;
    uint32_t *cells; /* of each vector */
    float *errors;
    bool hinted; /* cells hold an earlier assignment, which changes only the time */
} bwe_assigner;

/* For up to `size` codewords. The caller checks the arena. */
bwe_assigner_scratch *bwe_assigner_reserve(bwe_arena *arena, int threads, size_t size, size_t dim);

/* Writes the cells and errors of `count` vectors from `first` on, as bwe_find_nearest would. */
void bwe_assign(void *assigner, size_t first, size_t count, int worker);

#endif
