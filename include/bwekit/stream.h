/* Files: outputs, containers and feature streams. */
#ifndef BWEKIT_STREAM_H
#define BWEKIT_STREAM_H

#include "bwekit/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An output file that appears whole or not at all. */

typedef struct bwe_output bwe_output;

/* NULL or "-" is standard output. A device or FIFO is written through. A regular file, also one
 * behind a symlink, is written under a hidden name beside it until bwe_output_commit. */
BWE_MUST_USE bwe_status bwe_output_open(bwe_output **out, const char *path, bwe_error *err);

/* Removes whatever was not committed. */
void bwe_output_destroy(bwe_output *output);

BWE_MUST_USE bwe_status bwe_output_write(bwe_output *output, const void *bytes, size_t size,
                                         bwe_error *err);
BWE_MUST_USE bwe_status bwe_output_print(bwe_output *output, bwe_error *err, const char *format,
                                         ...) __attribute__((format(printf, 3, 4)));

/* Hands what is buffered to a reader that may be waiting on a pipe. */
BWE_MUST_USE bwe_status bwe_output_flush(bwe_output *output, bwe_error *err);

/* Flushes, closes and gives the file its name. Nothing may be written afterwards. */
BWE_MUST_USE bwe_status bwe_output_commit(bwe_output *output, bwe_error *err);

/* Reads a container from a file, or with "-" from standard input, and checks it as
 * bwe_container_open does. */
BWE_MUST_USE bwe_status bwe_container_load(bwe_container **out, const char *path, bwe_error *err);
BWE_MUST_USE bwe_status bwe_container_write(const bwe_container *container, bwe_output *output,
                                            bwe_error *err);

/* Feature streams: named utterances of float frames [x | y], row after row. */

typedef enum {
    BWE_FORMAT_FEAT,
    BWE_FORMAT_RAW,  /* headerless float32 */
    BWE_FORMAT_F64,  /* headerless float64 */
    BWE_FORMAT_TEXT, /* a frame a line; whole numbers are written as integers */
    BWE_FORMAT_NPY,  /* all frames as one array */
    BWE_FORMAT_HTK,  /* one utterance */
    BWE_FORMAT_ARK,  /* Kaldi's archive */
    BWE_FORMAT_SCP,  /* Kaldi's list of places in archives; only read */
} bwe_format;

/* How to take input that is not in our own format. All zeros takes any that tells its width. */
typedef struct {
    bwe_format format; /* of input that has no magic; BWE_FORMAT_FEAT judges by its first bytes */
    size_t x_dim, y_dim;
    bool lsf, lsf_in_hz; /* y holds LSFs */
    uint32_t lsf_rate;
    bool (*may_read)(const char *path); /* asked about each file that a list names; may be NULL */
} bwe_foreign;

typedef struct bwe_reader bwe_reader;

/* Reads paths[count] as one stream; none, or "-", is standard input. The paths must outlive the
 * reader, and foreign may be NULL. Every value delivered is finite, and a stream that is cut
 * short, or files whose layouts differ, are errors. */
BWE_MUST_USE bwe_status bwe_reader_open(bwe_reader **out, const char *const *paths, size_t count,
                                        const bwe_foreign *foreign, bwe_error *err);
void bwe_reader_destroy(bwe_reader *reader);

const bwe_layout *bwe_reader_layout(const bwe_reader *reader);

/* The file being read, for messages. */
const char *bwe_reader_name(const bwe_reader *reader);

/* Moves to the next utterance, once the last one has been read to its end. *name is NULL at the
 * end of the stream, and otherwise valid until the next such call. */
BWE_MUST_USE bwe_status bwe_reader_next(bwe_reader *reader, const char **name, bwe_error *err);

/* Fills frames[max][width] from the current utterance. *got < max only at its end. */
BWE_MUST_USE bwe_status bwe_reader_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                                        bwe_error *err);

/* Whether reading on would wait for a pipe: the time to pass on what has been read. */
bool bwe_reader_would_wait(const bwe_reader *reader);

typedef struct bwe_writer bwe_writer;

/* output must outlive the writer. The bytes do not depend on how frames are dealt to calls. */
BWE_MUST_USE bwe_status bwe_writer_open(bwe_writer **out, bwe_output *output, bwe_format format,
                                        const bwe_layout *layout, bwe_error *err);
void bwe_writer_destroy(bwe_writer *writer);

/* Ends the current utterance, if any, and starts one. */
BWE_MUST_USE bwe_status bwe_writer_begin(bwe_writer *writer, const char *name, bwe_error *err);
BWE_MUST_USE bwe_status bwe_writer_write(bwe_writer *writer, const float *frames, size_t count,
                                         bwe_error *err);

/* Passes on all that is complete. ended says that the current utterance is complete too. */
BWE_MUST_USE bwe_status bwe_writer_flush(bwe_writer *writer, bool ended, bwe_error *err);

/* Writes the end mark: call it only on success. The caller then commits the output. */
BWE_MUST_USE bwe_status bwe_writer_finish(bwe_writer *writer, bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
