/* Reads a list of files, in any of our formats, as one stream of checked frames. */
#include "bwekit/limits.h"
#include "io/magic.h"
#include "io/source.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    bwe_reader reader;
    const char *const *paths;
    size_t count, opened;
    bwe_foreign foreign;
    bwe_layout known;             /* what the files so far have told: a foreign one tells little */
    const char *known_name;       /* of the last file that added to that */
    bwe_input *input, *own_input; /* the same, unless the input is borrowed */
    bwe_reader *file;
    bwe_layout layout; /* of the current file, with -K applied */
    bool foreign_lsfs; /* the current file holds LSFs that we did not make */
    const char *utterance;
    uint64_t frame;
} files_reader;

static void close_file(bwe_reader *reader)
{
    files_reader *self = (files_reader *)reader;
    bwe_reader_destroy(self->file);
    bwe_input_destroy(self->own_input);
    self->file = NULL;
    self->input = self->own_input = NULL;
}

static bwe_status choose_format(files_reader *self, bwe_format *format, bwe_error *err)
{
    static const bwe_format formats[] = {
        [BWE_CONTENT_NPY] = BWE_FORMAT_NPY,   [BWE_CONTENT_ARK] = BWE_FORMAT_ARK,
        [BWE_CONTENT_SCP] = BWE_FORMAT_SCP,   [BWE_CONTENT_HTK] = BWE_FORMAT_HTK,
        [BWE_CONTENT_TEXT] = BWE_FORMAT_TEXT, [BWE_CONTENT_UNKNOWN] = BWE_FORMAT_RAW,
    };
    bwe_content content;
    BWE_TRY(bwe_input_identify(self->input, &content, err));
    const bool declared = self->foreign.format && content >= BWE_CONTENT_SCP;
    *format = declared ? self->foreign.format : formats[content];
    if (*format == BWE_FORMAT_NPY)
        return bwe_input_expect(self->input, BWE_CONTENT_NPY, err);
    if (*format == BWE_FORMAT_FEAT && content == BWE_CONTENT_FLOAT64)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_FLOAT64,
                                "%s: seems to be headerless float64", self->input->name);
    return *format ? BWE_OK : bwe_input_expect(self->input, BWE_CONTENT_FEATURES, err);
}

static bwe_status open_format(files_reader *self, bwe_error *err)
{
    static bwe_reader_opener *const openers[] = {
        [BWE_FORMAT_FEAT] = bwe_feat_reader_open, [BWE_FORMAT_RAW] = bwe_raw_reader_open,
        [BWE_FORMAT_F64] = bwe_raw_reader_open,   [BWE_FORMAT_TEXT] = bwe_text_reader_open,
        [BWE_FORMAT_NPY] = bwe_npy_reader_open,   [BWE_FORMAT_HTK] = bwe_htk_reader_open,
        [BWE_FORMAT_ARK] = bwe_ark_reader_open,   [BWE_FORMAT_SCP] = bwe_scp_reader_open,
    };
    bwe_format format;
    BWE_TRY(choose_format(self, &format, err));
    return openers[format](&self->file, self->input, &self->foreign, err);
}

static bwe_status declare_lsfs(files_reader *self, bwe_error *err)
{
    self->layout = self->file->layout;
    bwe_side *y = &self->layout.y;
    self->foreign_lsfs = self->foreign.lsf && y->kind == BWE_KIND_FOREIGN;
    if (!self->foreign_lsfs)
        return BWE_OK;
    if (y->dim < BWE_MIN_LSF_ORDER || y->dim > BWE_MAX_LSF_ORDER)
        return bwe_fail(err, BWE_EDATA, "%s: y has %u columns, but LSFs have an order of %d to %d",
                        self->input->name, y->dim, BWE_MIN_LSF_ORDER, BWE_MAX_LSF_ORDER);
    *y = (bwe_side){BWE_KIND_LSF, .dim = y->dim, .whole = y->dim, .rate = self->foreign.lsf_rate};
    return BWE_OK;
}

static bwe_status match_earlier_files(files_reader *self, bwe_error *err)
{
    const bwe_layout *layout = &self->layout, before = self->known;
    const char *name = self->input->name;
    BWE_TRY(
        bwe_layout_match(layout, name, &before, self->known_name, BWE_USES_X | BWE_USES_Y, err));
    if (layout->sampled != before.sampled ||
        (layout->hop_ms > 0 && before.hop_ms > 0 && layout->hop_ms != before.hop_ms))
        return bwe_fail(err, BWE_EMISMATCH, "%s (%s) does not match %s (%s)", name,
                        bwe_layout_describe(layout).text, self->known_name,
                        bwe_layout_describe(&before).text);
    self->known.x = layout->x.window ? layout->x : before.x;
    self->known.y = layout->y.window ? layout->y : before.y;
    self->known.hop_ms = fmax(layout->hop_ms, before.hop_ms);
    if (!bwe_layout_equal(&self->known, &before))
        self->known_name = name;
    return BWE_OK;
}

static bwe_status start_file(files_reader *self, bwe_input *input, bwe_error *err)
{
    self->reader.input = self->input = input;
    self->opened++;
    BWE_TRY(open_format(self, err));
    BWE_TRY(declare_lsfs(self, err));
    const bwe_layout *layout = &self->layout;
    BWE_TRY(bwe_layout_validate(layout, self->input->name, err));
    if (self->opened > 1)
        return match_earlier_files(self, err);
    self->reader.layout = self->known = *layout;
    self->known_name = self->input->name;
    return BWE_OK;
}

static bwe_status open_next_file(files_reader *self, bwe_error *err)
{
    close_file(&self->reader);
    BWE_TRY(bwe_input_open(&self->own_input, self->paths[self->opened], err));
    return start_file(self, self->own_input, err);
}

static bwe_status files_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    files_reader *self = (files_reader *)reader;
    BWE_TRY(bwe_reader_next(self->file, name, err));
    while (!*name && self->opened < self->count) {
        BWE_TRY(open_next_file(self, err));
        BWE_TRY(bwe_reader_next(self->file, name, err));
    }
    self->utterance = *name;
    self->frame = 0;
    return BWE_OK;
}

static bwe_status refuse_frame(const files_reader *self, size_t frame, bwe_cause cause,
                               const char *reason, bwe_error *err)
{
    return bwe_fail_because(err, BWE_EDATA, cause, "%s: utterance '%s', frame %" PRIu64 ": %s",
                            self->input->name, self->utterance, self->frame + frame, reason);
}

static bwe_status check_values(const files_reader *self, const float *frames, size_t count,
                               bwe_error *err)
{
    const size_t width = bwe_layout_width(&self->reader.layout);
    int all_fit = 1; /* no early exit, so that the loop is vectorized */
    for (size_t i = 0; i < count * width; i++)
        all_fit &= fabsf(frames[i]) <= BWE_MAX_VALUE;
    for (size_t i = 0; !all_fit; i++)
        if (!(fabsf(frames[i]) <= BWE_MAX_VALUE))
            return refuse_frame(self, i / width, BWE_CAUSE_OTHER,
                                isfinite(frames[i]) ? "a value is over 1e15; check the file's "
                                                      "number type and byte order"
                                                    : "a value is NaN or infinite",
                                err);
    return BWE_OK;
}

/* Brings foreign LSFs to radians. Checking their range catches a wrong unit or width. */
static bwe_status adopt_lsfs(const files_reader *self, float *frames, size_t count, bwe_error *err)
{
    const bwe_layout *layout = &self->reader.layout;
    const bool in_hz = self->foreign.lsf_in_hz;
    const double scale = in_hz ? 2 * M_PI / layout->y.rate : 1;
    for (size_t t = 0; t < count; t++) {
        float *lsf = frames + t * bwe_layout_width(layout) + layout->x.dim;
        if (in_hz && lsf[layout->y.dim - 1] <= M_PI)
            return refuse_frame(self, t, BWE_CAUSE_LSFS_IN_RADIANS,
                                "the LSFs seem to be in radians", err);
        for (size_t i = 0; i < layout->y.dim; i++) {
            lsf[i] = (float)(lsf[i] * scale);
            if (!(lsf[i] > 0 && lsf[i] < M_PI))
                return refuse_frame(self, t, in_hz ? BWE_CAUSE_LSF_RATE : BWE_CAUSE_LSFS_IN_HZ,
                                    in_hz ? "an LSF is not between 0 and half the rate"
                                          : "an LSF is outside (0, pi)",
                                    err);
            if (i > 0 && lsf[i] < lsf[i - 1])
                return refuse_frame(self, t, BWE_CAUSE_WIDTH_WRONG,
                                    "the LSFs are not in rising order", err);
        }
    }
    return BWE_OK;
}

static bwe_status files_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                             bwe_error *err)
{
    files_reader *self = (files_reader *)reader;
    BWE_TRY(bwe_reader_read(self->file, frames, max, got, err));
    BWE_TRY(check_values(self, frames, *got, err));
    if (self->foreign_lsfs)
        BWE_TRY(adopt_lsfs(self, frames, *got, err));
    self->frame += *got;
    return BWE_OK;
}

static bwe_status new_reader(bwe_reader **out, const char *const *paths, size_t count,
                             const bwe_foreign *foreign, bwe_error *err)
{
    static const char *const standard_input[] = {"-"};
    BWE_TRY(bwe_reader_new(out, sizeof(files_reader), NULL, err));
    files_reader *self = (files_reader *)*out;
    self->paths = count ? paths : standard_input;
    self->count = bwe_max(count, 1);
    self->foreign = foreign ? *foreign : (bwe_foreign){0};
    self->reader.next = files_next;
    self->reader.read = files_read;
    self->reader.release = close_file;
    return BWE_OK;
}

bwe_status bwe_reader_open(bwe_reader **out, const char *const *paths, size_t count,
                           const bwe_foreign *foreign, bwe_error *err)
{
    BWE_TRY(new_reader(out, paths, count, foreign, err));
    return bwe_reader_keep_if_ok(out, open_next_file((files_reader *)*out, err));
}

bwe_status bwe_reader_on(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                         bwe_error *err)
{
    BWE_TRY(new_reader(out, NULL, 0, foreign, err));
    return bwe_reader_keep_if_ok(out, start_file((files_reader *)*out, input, err));
}
