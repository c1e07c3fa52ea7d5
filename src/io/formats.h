/* What each file format provides. formats.c chooses among the formats of features.
 *
 * The functions that open one format may leave a half-made object in *out when they fail, and their
 * caller destroys it. */
#ifndef BWEKIT_IO_FORMATS_H
#define BWEKIT_IO_FORMATS_H

#include "bwekit/bitstream.h"
#include "io/lines.h"
#include "io/source.h"

/* Opens a reader of one input, which must outlive it. foreign->format is the format to read. For
 * text and raw it is BWE_FORMAT_FEAT if they are only a guess, which the reader then checks. */
typedef bwe_status bwe_reader_opener(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                                     bwe_error *err);
bwe_reader_opener bwe_feat_reader_open, bwe_raw_reader_open, bwe_text_reader_open,
    bwe_npy_reader_open, bwe_htk_reader_open, bwe_kaldi_table_open;

/* Finds out the format of the input, and opens it with one of those. It does not check values. */
bwe_reader_opener bwe_any_format_open;

/* Opens a reader of one bitstream, and fills *code. The input must outlive the reader. */
BWE_MUST_USE bwe_status bwe_bits_reader_on(bwe_reader **out, bwe_input *input, bwe_code *code,
                                           bwe_error *err);

BWE_MUST_USE bwe_status bwe_feat_writer_open(bwe_writer **out, bwe_output *output,
                                             const bwe_layout *layout, bwe_error *err);

/* A format without a header writes frames as they come. */
bwe_frame_serializer bwe_raw_write_frames, bwe_f64_write_frames, bwe_text_write_frames;

/* A format whose header counts the frames writes a whole matrix to writer->output at once. It may
 * change the frames. */
typedef bwe_status bwe_matrix_serializer(const bwe_writer *writer, const char *name, float *frames,
                                         size_t count, bwe_error *err);
bwe_matrix_serializer bwe_npy_write_matrix, bwe_npy_write_integers, bwe_htk_write_matrix,
    bwe_ark_write_matrix;

typedef enum {
    BWE_MATRIX_PER_UTTERANCE,
    BWE_MATRIX_OF_ALL_FRAMES,
    BWE_MATRIX_OF_ONE_UTTERANCE, /* a second utterance is an error */
} bwe_grouping;

/* Opens a writer that collects frames in memory until a matrix is complete. */
BWE_MUST_USE bwe_status bwe_matrix_writer_open(bwe_writer **out, bwe_output *output,
                                               const bwe_layout *layout, bwe_grouping grouping,
                                               bwe_matrix_serializer *write_matrix, bwe_error *err);

/* Parses a row of numbers, which is part of the current line, into values[room]. *count is the
 * number of values in the row, and those that do not fit are checked but not stored. */
BWE_MUST_USE bwe_status bwe_text_row(const bwe_lines *lines, const char *text, float *values,
                                     size_t room, size_t *count, bwe_error *err);

/* Writes an array of any element type as a two-dimensional .npy file. */
BWE_MUST_USE bwe_status bwe_npy_write(bwe_output *output, bwe_array array, bwe_error *err);

/* HTK files have no magic number. This accepts a header that floats are unlikely to resemble: one
 * that fits the size of the file (0 if unknown), or that has a usual frame period. */
bool bwe_looks_like_htk(const unsigned char *bytes, size_t size, uint64_t file_size);

#endif
