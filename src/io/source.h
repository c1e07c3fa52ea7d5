/* The interface that every source of frames (a reader) and every sink (a writer) implements: the
 * file formats, and the readers of src/pipeline that transform another reader.
 *
 * An implementation defines a structure whose first member is a bwe_reader or a bwe_writer, and
 * fills in the function pointers. The structure is allocated in that member's own arena. */
#ifndef BWEKIT_IO_SOURCE_H
#define BWEKIT_IO_SOURCE_H

#include "base/memory.h"
#include "io/input.h"
#include "io/output.h"

typedef struct bwe_extent bwe_extent; /* see io/external/matrix.h */

struct bwe_reader {
    bwe_arena arena;
    bwe_layout layout;
    bwe_input *input; /* the file that is being read, if this reader parses one */
    /* The reader that this one wraps, or NULL. It gives this reader its name, and it does the work
     * of next, read and ready where those are NULL. */
    bwe_reader *source;
    bwe_status (*next)(bwe_reader *reader, const char **name, bwe_error *err);
    bwe_status (*read)(bwe_reader *reader, float *frames, size_t max, size_t *got, bwe_error *err);
    size_t (*ready)(bwe_reader *reader, size_t wanted, int patience_ms); /* may exceed wanted */
    /* Passes over up to `max` frames, and says where they are stored, for io/gather.h. It leaves
     * *extent at no frames if the next ones must be read. It may be NULL. */
    bwe_status (*locate)(bwe_reader *reader, size_t max, bwe_extent *extent, bwe_error *err);
    void (*release)(bwe_reader *reader); /* frees what is not in the arena; may be NULL */
    bwe_pool *pool;                      /* may be NULL */
    const char *single_name;             /* set by bwe_reader_next_single */
};

typedef bwe_status bwe_frame_serializer(bwe_writer *writer, const float *frames, size_t count,
                                        bwe_error *err);

struct bwe_writer {
    bwe_arena arena;
    bwe_layout layout;
    bwe_output *output; /* NULL if the writer makes several files */
    /* begin and end enclose each utterance, and finish follows the last. Only write is required. */
    bwe_status (*begin)(bwe_writer *writer, const char *name, bwe_error *err);
    bwe_frame_serializer *write;
    bwe_status (*end)(bwe_writer *writer, bwe_error *err);
    bwe_status (*finish)(bwe_writer *writer, bwe_error *err);
    /* Writes the frames of a block that is not yet full. Only formats with blocks have it. */
    bwe_status (*cut_block)(bwe_writer *writer, bwe_error *err);
    void (*release)(bwe_writer *writer); /* frees what is not in the arena */
    bool in_utterance;
};

/* Each allocates a zeroed structure of `size` bytes that begins with a reader or a writer. */
BWE_MUST_USE bwe_status bwe_reader_new(bwe_reader **out, size_t size, bwe_input *input,
                                       bwe_error *err);
BWE_MUST_USE bwe_status bwe_writer_new(bwe_writer **out, size_t size, bwe_output *output,
                                       const bwe_layout *layout, bwe_error *err);

/* As bwe_reader_new, for a reader that wraps `source`. It starts with the source's layout, and the
 * source must outlive it. */
BWE_MUST_USE bwe_status bwe_reader_wrap(bwe_reader **out, size_t size, bwe_reader *source,
                                        bwe_error *err);

/* These return the status. If it is a failure, they first destroy *out and set it to NULL. */
BWE_MUST_USE bwe_status bwe_reader_keep_if_ok(bwe_reader **out, bwe_status status);
BWE_MUST_USE bwe_status bwe_writer_keep_if_ok(bwe_writer **out, bwe_status status);

/* The type of a reader that is destroyed when its scope is left, so that BWE_TRY leaks nothing.
 * Declare one as `BWE_SCOPED_READER *reader = NULL`. */
#define BWE_SCOPED_READER __attribute__((cleanup(bwe_reader_cleanup))) bwe_reader
static inline void bwe_reader_cleanup(bwe_reader **reader)
{
    bwe_reader_destroy(*reader);
}

/* A pipe that stays empty this long is taken for a live one. The pauses of a program that writes as
 * fast as it can are mostly shorter, and the frames of speech come less often. */
enum { BWE_PATIENCE_MS = 3 };

/* How many of the next `wanted` frames have arrived, after a wait of up to patience_ms for the
 * first. The end of an utterance counts as a frame, and so does the start of the next. At 0, a
 * filter should pass on what it has, since its next read would block. */
size_t bwe_reader_ready(bwe_reader *reader, size_t wanted, int patience_ms);

/* Whether the writer collects frames in blocks, for a pipe or a device. If the frames' source then
 * stays idle for BWE_PATIENCE_MS, call bwe_writer_cut_block, which ends the block early and writes
 * it out. A regular file always gets whole blocks, so that its bytes do not depend on timing. */
bool bwe_writer_may_cut_block(const bwe_writer *writer);
BWE_MUST_USE bwe_status bwe_writer_cut_block(bwe_writer *writer, bwe_error *err);

/* Whether the current utterance is in a format without names, and so is named after its file. */
bool bwe_reader_is_named_by_file(const bwe_reader *reader);

/* As bwe_reader_open, for one input that is already open and that must outlive the reader. */
BWE_MUST_USE bwe_status bwe_reader_on(bwe_reader **out, bwe_input *input,
                                      const bwe_foreign *foreign, bwe_error *err);

/* Copies a name, writing control characters and those in `also` as %XX. The copy may be three times
 * as long as the name. Returns its length. */
size_t bwe_percent_encode(char *out, const char *name, const char *also);

/* The characters that are encoded in this way in a key of a Kaldi archive. */
#define BWE_NOT_IN_KEYS " \xff"

/* The `next` of a format that holds a single utterance, which is named by the path of the file
 * without its extension. */
BWE_MUST_USE bwe_status bwe_reader_next_single(bwe_reader *reader, const char **name,
                                               bwe_error *err);

/* Sets the layout of a reader of foreign frames that have this width. They are all y, unless
 * `foreign` says where x ends. */
BWE_MUST_USE bwe_status bwe_reader_set_width(bwe_reader *reader, uint64_t width,
                                             const bwe_foreign *foreign, bwe_error *err);

#endif
