/* What a kind of reader or writer implements. Its own structure begins with one of these, and
 * lives in that one's arena. */
#ifndef BWEKIT_IO_SOURCE_H
#define BWEKIT_IO_SOURCE_H

#include "base/memory.h"
#include "io/input.h"
#include "io/output.h"

struct bwe_reader {
    bwe_arena arena;
    bwe_layout layout;
    const bwe_input *input; /* the one being read */
    bwe_status (*next)(bwe_reader *reader, const char **name, bwe_error *err);
    bwe_status (*read)(bwe_reader *reader, float *frames, size_t max, size_t *got, bwe_error *err);
    void (*release)(bwe_reader *reader);          /* what is not in the arena; may be NULL */
    bool (*would_wait)(const bwe_reader *reader); /* NULL to ask the input */
    const char *only_name;                        /* set by bwe_reader_next_only */
};

struct bwe_writer {
    bwe_arena arena;
    bwe_layout layout;
    bwe_output *output; /* NULL if it writes many */
    /* All but write may be NULL. end comes once for each begin. */
    bwe_status (*begin)(bwe_writer *writer, const char *name, bwe_error *err);
    bwe_status (*write)(bwe_writer *writer, const float *frames, size_t count, bwe_error *err);
    bwe_status (*end)(bwe_writer *writer, bwe_error *err);
    bwe_status (*finish)(bwe_writer *writer, bwe_error *err);
    void (*release)(bwe_writer *writer);
    bool in_utterance;
};

/* Each allocates a zeroed structure of `size` bytes that begins with a reader or a writer.
 * *out is set at once, so the caller of an opener destroys it also when the opener fails. */
BWE_MUST_USE bwe_status bwe_reader_new(bwe_reader **out, size_t size, const bwe_input *input,
                                       bwe_error *err);
BWE_MUST_USE bwe_status bwe_writer_new(bwe_writer **out, size_t size, bwe_output *output,
                                       const bwe_layout *layout, bwe_error *err);

/* Passes on the status, after destroying *out and setting it to NULL if that is a failure. */
BWE_MUST_USE bwe_status bwe_reader_keep_if_ok(bwe_reader **out, bwe_status status);

/* Copies a name with control characters and those in `also` as %XX, which may triple its size.
 * Returns the new length. */
size_t bwe_percent_encode(char *out, const char *name, const char *also);

/* The `next` of a file that is one utterance, named by its path without the extension. */
BWE_MUST_USE bwe_status bwe_reader_next_only(bwe_reader *reader, const char **name, bwe_error *err);

/* Sets the layout of foreign vectors of this width: all y, unless `foreign` has widths. */
BWE_MUST_USE bwe_status bwe_reader_split(bwe_reader *reader, uint64_t width,
                                         const bwe_foreign *foreign, bwe_error *err);

/* The formats. Each reads one input, which it borrows. */
typedef bwe_status bwe_reader_opener(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                                     bwe_error *err);
/* Any of them, chosen and checked as in bwe_reader_open. A failure leaves *out NULL. */
bwe_reader_opener bwe_reader_on;

typedef bwe_status bwe_writer_opener(bwe_writer **out, bwe_output *output, const bwe_layout *layout,
                                     bwe_error *err);
bwe_reader_opener bwe_feat_reader_open, bwe_raw_reader_open, bwe_text_reader_open,
    bwe_npy_reader_open, bwe_htk_reader_open, bwe_ark_reader_open, bwe_scp_reader_open;
bwe_writer_opener bwe_feat_writer_open, bwe_raw_writer_open, bwe_f64_writer_open,
    bwe_text_writer_open, bwe_npy_writer_open, bwe_htk_writer_open, bwe_ark_writer_open;

#endif
