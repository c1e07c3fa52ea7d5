/* The framing that feature streams and bitstreams share. After the header come records, each a
 * four-letter tag, a 32-bit size and that many bytes: NAME starts an utterance, DATA holds a block
 * of whole frames, and END holds the count of all frames. Another header may follow. */
#ifndef BWEKIT_IO_NATIVE_RECORDS_H
#define BWEKIT_IO_NATIVE_RECORDS_H

#include "bwekit/limits.h"
#include "io/source.h"

enum { BWE_MAX_HEADER_WORDS = 2 + BWE_MAX_PARTS };

/* A file holds only the words in use, then a checksum. */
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

typedef struct {
    bwe_reader reader;
    bwe_input *input;
    bwe_stream_header header;
    bwe_record current; /* of a DATA record, size counts what is still unread */
    uint64_t frames;    /* since the header */
    char name[BWE_MAX_NAME + 1];
} bwe_record_reader;

/* As bwe_reader_new, for a structure that begins with a bwe_record_reader. Reads the header, and
 * sets the reader's `next`. The format sets its layout and its `read`. */
BWE_MUST_USE bwe_status bwe_records_open(bwe_reader **out, size_t size, bwe_input *input,
                                         const char *magic, bwe_error *err);

/* Goes on with another input, after the end of the last. Its header must equal the first. */
BWE_MUST_USE bwe_status bwe_records_resume(bwe_record_reader *self, bwe_input *input,
                                           bwe_error *err);
BWE_MUST_USE bwe_status bwe_records_next(bwe_reader *reader, const char **name, bwe_error *err);

/* The unread bytes of the current block, or of the next. 0 is the end of the utterance. */
BWE_MUST_USE bwe_status bwe_records_data(bwe_record_reader *self, size_t *size, bwe_error *err);

/* Reads some of those bytes. The format adds the frames that they hold to self->frames. */
BWE_MUST_USE bwe_status bwe_records_take(bwe_record_reader *self, void *bytes, size_t size,
                                         bwe_error *err);
BWE_MUST_USE bwe_status bwe_records_damaged(const bwe_record_reader *self, const char *cause,
                                            bwe_error *err);

/* Gathers frames into blocks, so that the bytes do not depend on how frames are dealt to calls. */
typedef struct bwe_record_writer bwe_record_writer;
struct bwe_record_writer {
    bwe_writer writer;
    /* Writes block[held][width] with bwe_records_write. */
    bwe_status (*write_block)(bwe_record_writer *self, bwe_error *err);
    float *block;
    size_t held, block_frames;
    uint64_t frames;
};

/* As bwe_writer_new, for a structure that begins with a bwe_record_writer. Writes the header, whose
 * version it fills in. The format then sets write_block. */
BWE_MUST_USE bwe_status bwe_records_create(bwe_writer **out, size_t size, bwe_output *output,
                                           const bwe_layout *frames, size_t block_frames,
                                           bwe_stream_header header, bwe_error *err);
BWE_MUST_USE bwe_status bwe_records_write(bwe_writer *writer, const char *tag, const void *bytes,
                                          size_t size, bwe_error *err);

#endif
