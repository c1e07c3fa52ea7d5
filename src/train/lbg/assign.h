/* The assignment step of Lloyd's algorithm, which finds the nearest codeword of each training
 * vector. It is exact, but it rules most codewords out: by the bound in groups.h, or for wide
 * vectors by their images, which are kept from one iteration to the next. The error of a vector's
 * previous codeword serves as the upper bound in both. */
#ifndef BWEKIT_TRAIN_LBG_ASSIGN_H
#define BWEKIT_TRAIN_LBG_ASSIGN_H

#include "kernels/vq/screen.h"
#include "train/lbg/groups.h"
#include "vq/search_index.h"

typedef struct bwe_assigner_scratch bwe_assigner_scratch;

typedef struct {
    const bwe_search_index *search_index;
    bwe_assigner_scratch *scratch; /* one for each thread */
    bwe_groups groups;
    bwe_images images; /* of the vectors under the index's projection; the rows may be NULL */
    bwe_screen_images screen; /* of narrow codewords; the rows may be NULL */
    uint32_t *cells;          /* the cell of each vector */
    float *errors;            /* its error there */
    bool hinted; /* the cells hold an earlier assignment, which affects only the speed */
} bwe_assigner;

/* Allocates for up to `size` codewords. The caller checks the arena, and sets the groups, the cells
 * and the errors. */
bwe_assigner bwe_assigner_reserve(bwe_arena *arena, const bwe_search_index *search_index,
                                  int threads, size_t size);

/* Must follow each change of the codewords, after that of the search index. */
void bwe_assigner_update(bwe_assigner *assigner);

/* Writes the cells and errors of `count` vectors from `first` on, as bwe_find_nearest would. */
void bwe_assign(const bwe_assigner *job, size_t first, size_t count, int worker);

#endif
