/* The types that every other header uses: errors, the layout of a frame, and the container in which
 * models and codebooks are stored. */
#ifndef BWEKIT_CORE_H
#define BWEKIT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How the library fails. It never prints or exits: a call that can fail returns BWE_OK or a
 * negative status, and describes the cause in one line in *err, unless err is NULL.
 *
 * Ownership, in every header: a call whose first parameter is `T **out` makes an object that the
 * caller destroys, and leaves *out NULL on failure. Destructors accept NULL. Other arguments are
 * borrowed for the call, unless noted. */

#define BWE_MUST_USE __attribute__((warn_unused_result))

typedef enum {
    BWE_OK = 0,
    BWE_EINVAL = -1,    /* a setting is out of range, or contradicts another */
    BWE_EDATA = -2,     /* the input is malformed, cut short, or unfit for the job */
    BWE_EMISMATCH = -3, /* two inputs do not belong together */
    BWE_EIO = -4,
    BWE_ENOMEM = -5,
    BWE_ESTOPPED = -6, /* training stopped on request, after writing its checkpoint */
} bwe_status;

/* What exactly went wrong, where the way to put it right depends on the calling program. A program
 * can use it to add advice in its own terms, such as the name of an option. */
typedef enum {
    BWE_CAUSE_OTHER,

    /* Audio */
    BWE_CAUSE_TEXT_AS_AUDIO,
    BWE_CAUSE_UNKNOWN_AUDIO,
    BWE_CAUSE_NO_SUCH_CHANNEL,
    BWE_CAUSE_CHANNELS_DIFFER,
    BWE_CAUSE_NO_UPPER_BAND,
    BWE_CAUSE_RATE_TOO_LOW,

    /* Features in other programs' formats */
    BWE_CAUSE_WIDTH_UNKNOWN,
    BWE_CAUSE_WIDTH_WRONG,
    BWE_CAUSE_SPLIT_UNKNOWN,
    BWE_CAUSE_FLOAT32,
    BWE_CAUSE_FLOAT64,
    BWE_CAUSE_LIST_AS_ARCHIVE,
    BWE_CAUSE_COLUMN_RANGE,
    BWE_CAUSE_ONE_UTTERANCE_ONLY,
    BWE_CAUSE_LSFS_UNDECLARED,
    BWE_CAUSE_LSFS_IN_RADIANS,
    BWE_CAUSE_LSFS_IN_HZ,
    BWE_CAUSE_LSF_RATE,

    /* Inputs that do not suit the job, or each other */
    BWE_CAUSE_SAMPLED_FRAMES,
    BWE_CAUSE_DISTORTION_NEEDS_LSFS,
    BWE_CAUSE_WEIGHTS_NEED_LSFS,
    BWE_CAUSE_MODEL_MISSING,
    BWE_CAUSE_MODEL_UNWANTED,
    BWE_CAUSE_NOT_A_RESIDUAL,
    BWE_CAUSE_WRONG_ID,
    BWE_CAUSE_X_MISSING,
    BWE_CAUSE_TEXT_AS_BITS,
    BWE_CAUSE_UTTERANCES_UNKNOWN,

    BWE_CAUSE_COUNT,
} bwe_cause;

typedef struct {
    char message[2048];
    bwe_cause cause;
} bwe_error;

/* What a frame [x | y] holds. x is what the decoder has; y is what is predicted or sent.
 * Streams, models and codebooks all carry a layout, stored exactly as these structures. */

typedef enum {
    BWE_KIND_FOREIGN, /* from another program: nothing is known but the width */
    BWE_KIND_LOWER_MFCC,
    BWE_KIND_UPPER_MFCC,
    BWE_KIND_LSF, /* always in radians */
    BWE_KIND_COUNT,
} bwe_kind;

/* One half of a frame. An empty side is all zeros, and 0 in any other field means unknown. */
typedef struct {
    uint32_t kind;   /* a bwe_kind */
    uint32_t dim;    /* columns present */
    uint32_t first;  /* they are columns first .. first + dim - 1 of the analysis */
    uint32_t whole;  /* columns that the analysis made */
    uint32_t rate;   /* of the analysis, in Hz */
    uint32_t window; /* in samples at that rate */
} bwe_side;

typedef struct {
    bwe_side x, y;
    double hop_ms;
    uint32_t sampled;     /* 1 if frames were drawn at random, so that their order means nothing */
    uint32_t residual_of; /* the id of the model whose prediction was taken from y, or 0 */
} bwe_layout;

/* What a job reads, and so what must match. */
enum {
    BWE_USES_X = 1,
    BWE_USES_Y = 2,
    BWE_USES_TIME = 4, /* the hop, and frames in their true order */
};

typedef struct {
    char text[256];
} bwe_string;

static inline size_t bwe_layout_width(const bwe_layout *layout)
{
    return (size_t)layout->x.dim + layout->y.dim;
}

bwe_layout bwe_layout_foreign(size_t x_dim, size_t y_dim);

/* The layout of a stream that holds y alone, such as an estimate. */
bwe_layout bwe_layout_only_y(const bwe_layout *layout);

/* Whether y is a whole vector of LSFs, and no residual: only then do weights and order apply. */
bool bwe_layout_is_lsf(const bwe_layout *layout);

bool bwe_layout_equal(const bwe_layout *a, const bwe_layout *b);

/* For messages: "[15 lower-band MFCCs | 5 upper-band MFCCs], window 20 ms, hop 20 ms". */
bwe_string bwe_layout_describe(const bwe_layout *layout);

/* Checks a layout that came from the file `name` against the limits. */
BWE_MUST_USE bwe_status bwe_layout_validate(const bwe_layout *layout, const char *name,
                                            bwe_error *err);

/* Fails with BWE_EMISMATCH, naming both, unless `have` agrees with `want` in what `uses` lists.
 * Unknown settings agree with any, but LSFs agree only with LSFs, since their unit matters.
 * BWE_USES_Y includes whether y is a residual, and of which model. */
BWE_MUST_USE bwe_status bwe_layout_match(const bwe_layout *have, const char *have_name,
                                         const bwe_layout *want, const char *want_name,
                                         unsigned uses, bwe_error *err);

/* The one file format of models, codebooks and checkpoints: a type, the layout of the features
 * that it belongs to, the settings that made it, and named arrays, under a checksum.
 * Trainers make containers; models and quantizers are opened from them. */

typedef struct bwe_container bwe_container;

typedef enum { BWE_BYTE, BWE_INT32, BWE_FLOAT32, BWE_FLOAT64, BWE_ELEMENT_COUNT } bwe_element;

/* Row-major. The pointers of an array in a container are valid until the next is added. */
typedef struct {
    const char *name; /* up to 31 lower-case letters, digits and underscores */
    bwe_element element;
    size_t rows, columns;
    const void *values;
} bwe_array;

/* type is a name of up to 15 characters, such as "gmm". settings is a line of text, or NULL. */
BWE_MUST_USE bwe_status bwe_container_create(bwe_container **out, const char *type,
                                             const bwe_layout *layout, const char *settings,
                                             bwe_error *err);

/* Creates a container and adds arrays[count] to it. */
BWE_MUST_USE bwe_status bwe_container_build(bwe_container **out, const char *type,
                                            const bwe_layout *layout, const char *settings,
                                            const bwe_array *arrays, size_t count, bwe_error *err);

/* Opens a copy of a container file that is in memory. name stands for it in messages. Checks the
 * version, the checksum, every size, and that every float is finite. */
BWE_MUST_USE bwe_status bwe_container_open(bwe_container **out, const void *bytes, size_t size,
                                           const char *name, bwe_error *err);
void bwe_container_destroy(bwe_container *container);

/* Copies the array in. Refuses floats that are not finite. */
BWE_MUST_USE bwe_status bwe_container_add(bwe_container *container, bwe_array array,
                                          bwe_error *err);

const char *bwe_container_type(const bwe_container *container);
const char *bwe_container_settings(const bwe_container *container);
const bwe_layout *bwe_container_layout(const bwe_container *container);

/* The file that it came from, or else its type, for messages. */
const char *bwe_container_name(const bwe_container *container);

/* Derived from the checksum, and never 0. Other files record it to say which one they need. */
uint32_t bwe_container_id(const bwe_container *container);

size_t bwe_container_arrays(const bwe_container *container);
bwe_array bwe_container_array(const bwe_container *container, size_t index);
bool bwe_container_has(const bwe_container *container, const char *name);

/* Completes *array, given its name and element, and its rows and columns where these are not 0.
 * Fails with BWE_EDATA if there is no such array, or it is empty. */
BWE_MUST_USE bwe_status bwe_container_get(const bwe_container *container, bwe_array *array,
                                          bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
