/* The types that every other header of bwekit uses: errors, the layout of a frame, and the
 * container in which models and codebooks are stored. Nothing here opens a file.
 *
 * Ownership is the same in every header. A call whose first parameter is `T **out` makes an object
 * that the caller destroys, and leaves *out NULL if it fails. Destructors accept NULL. Other
 * arguments are only borrowed for the call, unless its comment says otherwise. */
#ifndef BWEKIT_CORE_H
#define BWEKIT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ----
 *
 * The library never prints or exits. A call that can fail returns BWE_OK or a negative status, and
 * describes the failure in one line in *err, unless err is NULL. */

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
    BWE_CAUSE_DELAY_UNKNOWN,

    /* Features in other programs' formats */
    BWE_CAUSE_WIDTH_UNKNOWN,      /* headerless input, whose width was not declared */
    BWE_CAUSE_WIDTH_WRONG,        /* the declared width does not fit the data */
    BWE_CAUSE_SPLIT_UNKNOWN,      /* frames that were read as all y seem to be [x | y] */
    BWE_CAUSE_FLOAT32,            /* input that was declared float64 seems to be float32 */
    BWE_CAUSE_FLOAT64,            /* input seems to be float64, but was not declared so */
    BWE_CAUSE_MAY_BE_FLOAT64,     /* input that was taken for float32 is valid as either */
    BWE_CAUSE_MAY_BE_CODEC2,      /* text is valid as a table and as a Codec 2 codebook */
    BWE_CAUSE_LIST_AS_ARCHIVE,    /* a Kaldi archive may really be a script file */
    BWE_CAUSE_COLUMN_RANGE,       /* a script file has a range that is not one of rows */
    BWE_CAUSE_ONE_UTTERANCE_ONLY, /* the output's format holds no second utterance */
    BWE_CAUSE_INVALID_FRAME,      /* a frame is not finite, or its LSFs are out of order or range */
    BWE_CAUSE_NOT_LSFS,           /* the columns that were declared as LSFs are something else */
    /* These come with bwe_error.lsf. */
    BWE_CAUSE_LSFS_UNDECLARED, /* foreign vectors stand where LSFs are needed */
    BWE_CAUSE_LSF_UNIT,        /* LSFs seem to have another unit or rate than was declared */
    BWE_CAUSE_LSF_RATE,        /* LSFs were declared with another rate than those they meet */
    BWE_CAUSE_GAIN_FIRST,      /* y seems to be a gain and then LSFs */
    BWE_CAUSE_GAIN_LAST,       /* y seems to be LSFs and then a gain */

    /* Inputs that do not suit the job, or each other */
    BWE_CAUSE_SAMPLED_FRAMES, /* the job needs frames in time order */
    BWE_CAUSE_NAMES_DIFFER,   /* utterances that are paired have different names */
    BWE_CAUSE_NOT_A_DENSITY,  /* a GMM that was trained for prediction has no likelihood */
    BWE_CAUSE_DISTORTION_NEEDS_LSFS,
    BWE_CAUSE_WEIGHTS_NEED_LSFS,
    BWE_CAUSE_UTTERANCE_NOT_LISTED, /* no group or transcription has the name of an utterance */
    BWE_CAUSE_MODEL_MISSING,        /* a codebook of residuals was given without its model */
    BWE_CAUSE_MODEL_UNWANTED,       /* a model was given with a coder that has its own predictor */
    BWE_CAUSE_NOT_A_RESIDUAL,       /* a model was given with a codebook of plain y */
    BWE_CAUSE_WRONG_ID,             /* a file needs another model or codebook than the one given */
    BWE_CAUSE_X_MISSING,            /* the decoder predicts from x, and was given none */
    BWE_CAUSE_TEXT_AS_BITS,         /* text stands where a bitstream belongs */
    BWE_CAUSE_UTTERANCES_UNKNOWN,   /* a decoder with memory cannot tell where utterances end */
    BWE_CAUSE_SPLIT_AMBIGUOUS, /* the parts of a split may lie side by side or be interleaved */

    BWE_CAUSE_NO_TEMPORARY_SPACE, /* data fits neither in memory nor in a temporary file */

    BWE_CAUSE_COUNT,
} bwe_cause;

/* The units in which programs keep LSFs. Cycles are per sample, so they run from 0 to 0.5. */
typedef enum { BWE_RADIANS, BWE_HZ, BWE_CYCLES, BWE_KHZ, BWE_LSF_UNIT_COUNT } bwe_lsf_unit;

typedef struct {
    bwe_lsf_unit unit;
    uint32_t rate; /* of the speech in Hz, or 0 if unknown */
    uint32_t order;
} bwe_lsf_form;

typedef struct {
    char message[2048];
    bwe_cause cause;
    bwe_lsf_form lsf; /* for the causes that say so: what the LSFs seem to be */
} bwe_error;

/* ---- The layout of a frame ----
 *
 * A frame is a vector [x | y]. x is what the decoder already has, such as the lower band, and y is
 * what is predicted or sent. Every stream, model and codebook carries a layout that says what its
 * x and y are. Files store it exactly as these structures. */

typedef enum {
    BWE_KIND_FOREIGN, /* from another program: nothing is known but the width */
    BWE_KIND_LOWER_MFCC,
    BWE_KIND_UPPER_MFCC,
    BWE_KIND_LSF, /* always in radians */
    BWE_KIND_COUNT,
} bwe_kind;

/* A side is the x or the y of a frame. An empty side is all zeros. In a side that has columns, a
 * rate or a window of 0 means unknown. Only MFCCs have band edges. */
typedef struct {
    uint32_t kind;            /* a bwe_kind */
    uint32_t dim;             /* columns present */
    uint16_t first;           /* they are columns first .. first + dim - 1 of the analysis */
    uint16_t whole;           /* columns that the analysis made */
    uint16_t low_hz, high_hz; /* the edges of the band */
    uint32_t rate;            /* of the analysis, in Hz */
    uint32_t window;          /* in samples at that rate */
} bwe_side;

typedef struct {
    bwe_side x, y;
    double hop_ms;        /* the frame period, or 0 if unknown */
    uint32_t sampled;     /* 1 if frames were drawn at random, so that their order means nothing */
    uint32_t residual_of; /* the id of the model whose prediction was subtracted from y, or 0 */
} bwe_layout;

/* The parts of a layout that a job depends on, and that must therefore match. */
enum {
    BWE_USES_X = 1,
    BWE_USES_Y = 2,
    BWE_USES_TIME = 4, /* the hop, and frames in their true order */
    BWE_USES_HOP = 8,  /* the hop alone */
};

/* A short text that is returned by value. */
typedef struct {
    char text[256];
} bwe_string;

static inline size_t bwe_layout_width(const bwe_layout *layout)
{
    return (size_t)layout->x.dim + layout->y.dim;
}

/* The layout of vectors of which only the widths are known. */
bwe_layout bwe_layout_foreign(size_t x_dim, size_t y_dim);

/* The layout of a stream that holds y alone, such as an estimate. */
bwe_layout bwe_layout_only_y(const bwe_layout *layout);

/* Whether y is a complete vector of LSFs, and not a residual. Only then can a quantizer use LSF
 * weights, and a decoder put its output in rising order. */
bool bwe_layout_is_lsf(const bwe_layout *layout);

bool bwe_layout_equal(const bwe_layout *a, const bwe_layout *b);

/* For messages: "[15 lower-band MFCCs | 5 upper-band MFCCs], window 20 ms, hop 20 ms". */
bwe_string bwe_layout_describe(const bwe_layout *layout);

/* Fails with BWE_EMISMATCH, naming both, unless `have` agrees with `want` in what `uses` lists.
 * Unknown settings agree with any, but LSFs agree only with LSFs, since their unit matters.
 * BWE_USES_Y includes whether y is a residual, and of which model. Other programs round the hop,
 * so two hops agree if they are within 100 ns and half a sample. */
BWE_MUST_USE bwe_status bwe_layout_match(const bwe_layout *have, const char *have_name,
                                         const bwe_layout *want, const char *want_name,
                                         unsigned uses, bwe_error *err);

/* ---- Containers ----
 *
 * Models, codebooks and checkpoints share one file format. A container has a type, the layout of
 * the features that it belongs to, the settings that made it, named arrays, and a checksum.
 * Trainers make containers, and models, quantizers and coders are opened from them. */

typedef struct bwe_container bwe_container;

typedef enum { BWE_BYTE, BWE_INT32, BWE_FLOAT32, BWE_FLOAT64, BWE_ELEMENT_COUNT } bwe_element;

/* A matrix, stored row by row. If it belongs to a container, its pointers are valid until another
 * array is added to that container. */
typedef struct {
    const char *name; /* up to 31 lower-case letters, digits and underscores */
    bwe_element element;
    size_t rows, columns;
    const void *values;
} bwe_array;

/* Creates a container without arrays. type is a name of up to 15 characters, such as "gmm", and
 * settings is a line of text, or NULL. */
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

/* The number of arrays, one of them by its index from 0, and whether one has this name. */
size_t bwe_container_arrays(const bwe_container *container);
bwe_array bwe_container_array(const bwe_container *container, size_t index);
bool bwe_container_has(const bwe_container *container, const char *name);

/* Finds an array. The caller sets the name and the element type in *array, and the rows and columns
 * that it requires, or 0 for any. The call fills in the rest. It fails with BWE_EDATA if there is
 * no such array, or if it is empty. */
BWE_MUST_USE bwe_status bwe_container_get(const bwe_container *container, bwe_array *array,
                                          bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
