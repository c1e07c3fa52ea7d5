/* The arrays of a model or codebook, in forms that other programs read. */
#ifndef BWEKIT_INSPECT_EXPORT_H
#define BWEKIT_INSPECT_EXPORT_H

#include "bwekit/stream.h"

typedef enum {
    BWE_EXPORT_BYTES,
    BWE_EXPORT_C,
    BWE_EXPORT_CODEC2,
    BWE_EXPORT_NPY,
    BWE_EXPORT_TEXT
} bwe_export_format;

/* The arrays of a codebook are its parts, "part1" and so on, with a codeword in each row. Those of
 * any other container are the ones that it stores. C source can hold them all, and the other
 * formats hold one. BWE_EXPORT_BYTES is the whole file, as one C array for bwe_container_open. */
typedef struct {
    bwe_export_format format;
    const char *part;      /* an array's name, or its number from 1; NULL for all */
    const char *prefix;    /* of C names */
    bwe_lsf_unit lsf_unit; /* for a codebook of LSFs, or of their residuals */
} bwe_export_options;

/* The caller commits the output, which reports any failure to write. */
BWE_MUST_USE bwe_status bwe_export(const bwe_container *container, bwe_export_options options,
                                   bwe_output *output, bwe_error *err);

#endif
