/* Reading and writing files: models and codebooks, and streams of features in bwekit's own format
 * or in another program's. A codec that keeps its models in memory needs none of this. */
#ifndef BWEKIT_STREAM_H
#define BWEKIT_STREAM_H

#include "bwekit/parallel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Output files ----
 *
 * Everything is written through a bwe_output, which appears whole or not at all: open it, write to
 * it, commit it if all went well, and destroy it. */

typedef struct bwe_output bwe_output;

/* NULL or "-" is standard output. A device, a FIFO or a descriptor such as /dev/fd/3 is written
 * directly. A regular file, also one behind a symlink, is written as a hidden temporary file in the
 * same directory. */
BWE_MUST_USE bwe_status bwe_output_open(bwe_output **out, const char *path, bwe_error *err);

BWE_MUST_USE bwe_status bwe_output_write(bwe_output *output, const void *bytes, size_t size,
                                         bwe_error *err);

/* Flushes and closes the file, and renames it to its path. Nothing may be written afterwards. */
BWE_MUST_USE bwe_status bwe_output_commit(bwe_output *output, bwe_error *err);

/* Removes the temporary file, unless it has been committed. */
void bwe_output_destroy(bwe_output *output);

/* ---- Models and codebooks ---- */

/* Reads a container from a file, or with "-" from standard input, and checks it as
 * bwe_container_open does. */
BWE_MUST_USE bwe_status bwe_container_load(bwe_container **out, const char *path, bwe_error *err);
BWE_MUST_USE bwe_status bwe_container_write(const bwe_container *container, bwe_output *output,
                                            bwe_error *err);

/* ---- Reading features ----
 *
 * A stream is a sequence of named utterances, and an utterance is a sequence of frames [x | y] of
 * floats. Call bwe_reader_next for each utterance, and then bwe_reader_read until it ends. */

typedef enum {
    BWE_FORMAT_FEAT,   /* bwekit's own feature stream */
    BWE_FORMAT_RAW,    /* headerless float32 */
    BWE_FORMAT_F64,    /* headerless float64 */
    BWE_FORMAT_TEXT,   /* one frame on each line; whole numbers are written as integers */
    BWE_FORMAT_NPY,    /* a NumPy array of all frames */
    BWE_FORMAT_HTK,    /* an HTK parameter file, which holds one utterance */
    BWE_FORMAT_ARK,    /* a Kaldi archive */
    BWE_FORMAT_SCP,    /* a Kaldi script file, which points into archives; it cannot be written */
    BWE_FORMAT_CODEC2, /* a Codec 2 codebook, whose codewords are the frames; likewise */
    BWE_FORMAT_NPY_INT32, /* for writing indices: as BWE_FORMAT_NPY, with 32-bit integers */
} bwe_format;

/* What the caller declares about foreign input, which is input in another program's format. With
 * all fields zero, any file that shows its own width is read, and its frames are all y. */
typedef struct {
    /* The format of input that has no magic number. BWE_FORMAT_FEAT means that it is guessed from
     * the first bytes. */
    bwe_format format;
    size_t x_dim, y_dim;   /* the widths of x and y, which headerless input requires */
    bool lsf;              /* y holds LSFs */
    bwe_lsf_unit lsf_unit; /* the reader converts them to radians */
    uint32_t lsf_rate;     /* the sampling rate of their analysis, in Hz */
    /* If this is not NULL, it is asked about each file that a Kaldi script file names, and each
     * file and subdirectory that is read from a directory. One that it refuses is an error. */
    bool (*may_read)(void *user, const char *path);
    void *user;
    /* A frame that is not valid is no error. Its values come as they are, even if they are not
     * finite, but LSFs that are out of order or out of range all become NaN. The caller must drop
     * such frames. */
    bool pass_invalid;
    /* If kept_end is not 0, the caller uses only columns kept_first to kept_end - 1. Declared LSFs
     * may then have other values beside them, such as a gain. Those before them become part of x,
     * and those after them are left out. */
    size_t kept_first, kept_end;
    /* If this is not NULL, the frames are expected to be codewords for the y of this layout. */
    const bwe_layout *codebook_of;
    /* If this is not NULL, it is called for each directory that holds files which are not read.
     * `extensions` lists theirs, as in ".len .tsv". */
    void (*report_unread)(void *user, const char *directory, size_t files, const char *extensions);
} bwe_foreign;

typedef struct bwe_reader bwe_reader;

/* Reads paths[count] as one stream. No paths, or "-", is standard input. A directory stands
 * for the feature files in and below it, as docs/foreign.md describes. foreign may be NULL. Reading
 * fails at a value that is not finite, in a stream that is cut short, and at a file whose layout
 * does not match those before it. Declared LSFs are checked in each frame, and their unit at the
 * end of each file. */
BWE_MUST_USE bwe_status bwe_reader_open(bwe_reader **out, const char *const *paths, size_t count,
                                        const bwe_foreign *foreign, bwe_error *err);
void bwe_reader_destroy(bwe_reader *reader);

/* Lets the threads of the pool share the reading of a data set, of wide frames and of text. The
 * pool must outlive the reader, and only one thread at a time may use either. */
void bwe_reader_use_pool(bwe_reader *reader, bwe_pool *pool);

const bwe_layout *bwe_reader_layout(const bwe_reader *reader);

/* The file being read, for messages. */
const char *bwe_reader_name(const bwe_reader *reader);

/* Moves to the next utterance, once the last one has been read to its end. *name is NULL at the
 * end of the stream, and otherwise valid until the next such call. */
BWE_MUST_USE bwe_status bwe_reader_next(bwe_reader *reader, const char **name, bwe_error *err);

/* Fills frames[max][width] from the current utterance. *got < max only at its end. */
BWE_MUST_USE bwe_status bwe_reader_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                                        bwe_error *err);

/* ---- Writing features ---- */

typedef struct bwe_writer bwe_writer;

/* The output must outlive the writer. The bytes that are written do not depend on how many frames
 * each call passes. */
BWE_MUST_USE bwe_status bwe_writer_open(bwe_writer **out, bwe_output *output, bwe_format format,
                                        const bwe_layout *layout, bwe_error *err);
void bwe_writer_destroy(bwe_writer *writer);

/* Ends the current utterance, if there is one, and starts the next. */
BWE_MUST_USE bwe_status bwe_writer_begin(bwe_writer *writer, const char *name, bwe_error *err);

/* Adds frames[count][width] to the current utterance. */
BWE_MUST_USE bwe_status bwe_writer_write(bwe_writer *writer, const float *frames, size_t count,
                                         bwe_error *err);

/* Writes out every complete block, for a program that is waiting at the other end of a pipe. If
 * `ended` is set, it first ends the current utterance, which completes its last block. */
BWE_MUST_USE bwe_status bwe_writer_flush(bwe_writer *writer, bool ended, bwe_error *err);

/* Writes the mark that tells a reader that the stream is complete, so call it only on success. The
 * caller then commits the output. */
BWE_MUST_USE bwe_status bwe_writer_finish(bwe_writer *writer, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
