/* What lbg-train and pvq-train share: a codebook's shape from the options, and the summary. */
#ifndef BWEKIT_TOOLS_CODEBOOK_H
#define BWEKIT_TOOLS_CODEBOOK_H

#include "train.h"

/* The shape, from the texts of -b, -n and -d, each of which may be NULL. A multistage codebook gets
 * this many survivors, or as many as the limits allow. */
bwe_codebook cli_parse_codebook(const char *bits, const char *sizes, const char *widths,
                                size_t survivors);

/* Gives each part its columns, once the width of y is known. widths is the text of -d, or NULL. */
void cli_assign_columns(bwe_codebook *codebook, const char *widths, size_t dim);

/* Warns if there are too few training vectors per codeword (the training ratio, or beta). It says
 * how many more are needed, and what size of codebook they would suit. hop_ms is 0 if unknown. */
void cli_check_training_ratio(const bwe_codebook *codebook, double frames, double hop_ms);

/* The result's distortion for the summary, as " sd_db 1.23 held_out_sd_db 1.31". All ranks must
 * call it. With -q, nothing is measured and the text is empty. */
bwe_string cli_describe_distortion(const bwe_container *result, const cli_corpus *corpus);

#endif
