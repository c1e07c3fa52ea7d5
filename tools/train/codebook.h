/* The shape of a codebook, from the options that the tools which train one share. */
#ifndef BWEKIT_TOOLS_CODEBOOK_H
#define BWEKIT_TOOLS_CODEBOOK_H

#include "bwekit/quantizer.h"
#include "cli/cli.h"

/* From the texts of -b, -n and -d, each of which may be NULL. A multistage codebook gets this many
 * survivors, or as many as the limits allow. */
bwe_codebook cli_parse_codebook(const char *bits, const char *sizes, const char *widths,
                                size_t survivors);

/* Completes it, once the width of y is known. */
void cli_share_columns(bwe_codebook *codebook, const char *widths, size_t dim);

/* If these frames are too few for the codebook, says how many it lacks, and what size would fit.
 * hop_ms is 0 if unknown. */
void cli_warn_of_beta(const bwe_codebook *codebook, double frames, double hop_ms);

#endif
