/* The framing of feature streams. After the header come records, each a four-letter tag, a 32-bit
 * size and that many bytes: NAME starts an utterance, DATA holds a block of whole frames, and END
 * holds the count of all frames. Another header may follow.
 *
 * A bitstream has the same header, and in version 1 the same records. */
#ifndef BWEKIT_IO_NATIVE_RECORDS_H
#define BWEKIT_IO_NATIVE_RECORDS_H

#include "bwekit/limits.h"
#include "io/source.h"

enum { BWE_MAX_HEADER_WORDS = 3 + BWE_MAX_PARTS * BWE_MAX_CODE_BITS };

/* The meaning of the 32-bit words depends on the format. A file stores only the first `words` of
 * them, and then a checksum of the header. */
typedef struct {
    char magic[4];
    uint32_t version;
    bwe_layout layout;
    uint32_t words, word[BWE_MAX_HEADER_WORDS];
} bwe_stream_header;

typedef struct {
    char tag[4];
    uint32_t size;
} bwe_record;

typedef struct bwe_record_reader {
    bwe_reader reader;
    /* Sets *name to that of the next utterance, or reads the end mark and leaves it NULL. */
    bwe_status (*next_in_stream)(struct bwe_record_reader *self, const char **name, bwe_error *err);
    bwe_stream_header header; /* of the stream that is being read, if several were concatenated */
    /* The record that is being read. In a DATA record, size counts the bytes that are still unread.
     * Two tags never occur in a file: "HEAD" just after a header, and "DONE" at the end. */
    bwe_record current;
    uint64_t frames;             /* read since the header, to be compared with the END record */
    char name[BWE_MAX_NAME + 1]; /* the last in this stream, or empty */
} bwe_record_reader;

/* As bwe_reader_new, for a structure that begins with a bwe_record_reader. Reads the header, and
 * sets the reader's `next`. The format sets its layout and its `read`. */
BWE_MUST_USE bwe_status bwe_records_open(bwe_reader **out, size_t size, bwe_input *input,
                                         const char *magic, bwe_error *err);

/* The next_in_stream that a reader starts with, which reads records. */
BWE_MUST_USE bwe_status bwe_records_next_in_stream(bwe_record_reader *self, const char **name,
                                                   bwe_error *err);

/* Streams may follow each other only if their headers differ in nothing but the version. name is
 * that of the second. */
BWE_MUST_USE bwe_status bwe_records_match(const bwe_stream_header *first,
                                          const bwe_stream_header *next, const char *name,
                                          bwe_error *err);

/* Gives the number of unread bytes in the current block, or in the next block if the current one is
 * used up. 0 means the end of the utterance. */
BWE_MUST_USE bwe_status bwe_records_data(bwe_record_reader *self, size_t *size, bwe_error *err);

/* Reads some of those bytes. The format adds the frames that they hold to self->frames. */
BWE_MUST_USE bwe_status bwe_records_take(bwe_record_reader *self, void *bytes, size_t size,
                                         bwe_error *err);

/* As bwe_reader_ready, for frames of this many bytes. With 0, it counts whole blocks. */
size_t bwe_records_ready(bwe_record_reader *self, size_t frame_bytes, int patience_ms);

/* Fails with a message that gives the current position in the file. */
BWE_MUST_USE bwe_status bwe_records_damaged(const bwe_record_reader *self, const char *cause,
                                            bwe_error *err);

/* Collects frames into blocks of a fixed size, so that the file's bytes do not depend on how many
 * frames each call writes. */
typedef struct bwe_record_writer {
    bwe_writer writer;
    /* Writes block[buffered][width]. If it is NULL, the floats are written as a DATA record. */
    bwe_status (*write_frames)(struct bwe_record_writer *self, bwe_error *err);
    float *block;
    size_t buffered, block_frames;
    uint64_t frames; /* written so far, for the END record */
} bwe_record_writer;

/* As bwe_writer_new, for a structure that begins with a bwe_record_writer and that takes frames of
 * this layout. Writes the header, whose version it fills in. */
BWE_MUST_USE bwe_status bwe_records_create(bwe_writer **out, size_t size, bwe_output *output,
                                           const bwe_layout *frames, size_t block_frames,
                                           bwe_stream_header header, bwe_error *err);
/* Writes the frames that have been collected, if there are any. */
BWE_MUST_USE bwe_status bwe_records_write_frames(bwe_writer *writer, bwe_error *err);

#endif
