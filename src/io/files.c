/* Reads files and directories as one stream. Feature files may be in different formats, and their
 * values are checked on the way. The files of a bitstream must all have the same header. */
#include "core/container.h"
#include "io/external/lsf.h"
#include "io/external/matrix.h"
#include "io/formats.h"
#include "io/identify.h"
#include "io/native/records.h"
#include "io/tree.h"

#include <math.h>

/* reader.input is the current file, and reader.source is the reader of that file's format. */
typedef struct {
    bwe_reader reader;
    bwe_file_list list; /* empty if there is one input, which belongs to the caller */
    size_t opened;
    bool is_bitstream, may_be_array; /* the second: its first file may show it to be .npy instead */

    /* For a bitstream: what its first file says. */
    bwe_code code;
    bwe_stream_header header;

    /* For features. A foreign file leaves most settings unknown, so each file is compared with all
     * that the files before it have made known. */
    bwe_foreign foreign;
    bwe_layout known;
    const char *known_name; /* the last file that added to `known` */
    bwe_lsf_columns lsf_columns;
    const char *utterance;
    uint64_t frame; /* within the utterance */
} files_reader;

static void close_file(files_reader *self)
{
    bwe_reader_destroy(self->reader.source);
    self->reader.source = NULL;
    if (self->list.count)
        bwe_input_destroy(self->reader.input);
}

static void files_release(bwe_reader *reader)
{
    close_file((files_reader *)reader);
    bwe_file_list_release(&((files_reader *)reader)->list);
}

static bwe_status match_earlier_files(files_reader *self, const bwe_layout *layout, bwe_error *err)
{
    const bwe_layout before = self->known;
    const char *name = self->reader.input->name;
    BWE_TRY(bwe_layout_may_follow(layout, name, &before, self->known_name, err));
    self->known.x = layout->x.window ? layout->x : before.x;
    self->known.y = layout->y.window ? layout->y : before.y;
    if (layout->hop_ms > 0 && (before.hop_ms == 0 || layout->x.window || layout->y.window))
        self->known.hop_ms = layout->hop_ms;
    if (!bwe_layout_equal(&self->known, &before))
        self->known_name = name;
    return BWE_OK;
}

static bwe_status start_features(files_reader *self, bwe_error *err)
{
    bwe_input *input = self->reader.input;
    BWE_TRY(bwe_any_format_open(&self->reader.source, input, &self->foreign, err));
    const bwe_side y = self->reader.source->layout.y;
    if (self->foreign.lsf && y.dim && y.kind == BWE_KIND_FOREIGN)
        BWE_TRY(bwe_lsf_reader_wrap(&self->reader.source, &self->foreign, &self->lsf_columns, err));
    self->lsf_columns.decided = true;
    bwe_reader_use_pool(self->reader.source, self->reader.pool);
    const bwe_layout layout = self->reader.source->layout;
    BWE_TRY(bwe_layout_validate(&layout, input->name, err));
    if (self->opened++)
        return match_earlier_files(self, &layout, err);
    self->reader.layout = self->known = layout;
    self->known_name = input->name;
    return BWE_OK;
}

static bwe_status start_bitstream(files_reader *self, bwe_error *err)
{
    BWE_TRY(bwe_bits_reader_on(&self->reader.source, self->reader.input, &self->code, err));
    const bwe_record_reader *file = (const bwe_record_reader *)self->reader.source;
    if (self->opened++)
        return bwe_records_match(&self->header, &file->header, self->reader.input->name, err);
    self->reader.layout = file->reader.layout;
    self->header = file->header;
    return BWE_OK;
}

static bwe_status open_next_file(files_reader *self, bwe_error *err)
{
    bwe_input *input;
    BWE_TRY(bwe_input_open(&input, self->list.files[self->opened].path, err));
    close_file(self);
    self->reader.input = input;
    if (self->may_be_array && !self->opened) {
        bwe_content content;
        BWE_TRY(bwe_input_identify(input, &content, err));
        self->is_bitstream = content != BWE_CONTENT_NPY;
    }
    return self->is_bitstream ? start_bitstream(self, err) : start_features(self, err);
}

static bwe_status files_next(bwe_reader *reader, const char **name, bwe_error *err)
{
    files_reader *self = (files_reader *)reader;
    BWE_TRY(bwe_reader_next(reader->source, name, err));
    while (!*name && self->opened < self->list.count) {
        BWE_TRY(open_next_file(self, err));
        BWE_TRY(bwe_reader_next(reader->source, name, err));
    }
    if (*name && self->list.count && bwe_reader_is_named_by_file(reader))
        *name += self->list.files[self->opened - 1].root;
    self->utterance = *name;
    self->frame = 0;
    return BWE_OK;
}

static bwe_place next_place(const files_reader *self)
{
    return (bwe_place){self->reader.input->name, self->utterance, self->frame};
}

/* This covers our own files too, since a predictor does not sort its estimates. */
static void mark_invalid_lsfs(const bwe_layout *layout, float *frames, size_t count)
{
    for (size_t t = 0; t < count; t++) {
        float *lsf = frames + t * bwe_layout_width(layout) + layout->x.dim;
        const bool is_valid = bwe_lsfs_are_valid(lsf, layout->y.dim);
        for (size_t i = 0; !is_valid && i < layout->y.dim; i++)
            lsf[i] = NAN;
    }
}

static bwe_status files_read(bwe_reader *reader, float *frames, size_t max, size_t *got,
                             bwe_error *err)
{
    files_reader *self = (files_reader *)reader;
    BWE_TRY(bwe_reader_read(reader->source, frames, max, got, err));
    if (!self->is_bitstream && !self->foreign.pass_invalid)
        BWE_TRY(bwe_check_frames(frames, *got, bwe_layout_width(&reader->layout), next_place(self),
                                 err));
    if (self->foreign.pass_invalid && bwe_layout_is_lsf(&reader->layout))
        mark_invalid_lsfs(&reader->layout, frames, *got);
    self->frame += *got;
    return BWE_OK;
}

static bwe_status files_locate(bwe_reader *reader, size_t max, bwe_extent *extent, bwe_error *err)
{
    files_reader *self = (files_reader *)reader;
    if (!reader->source->locate || self->foreign.pass_invalid)
        return BWE_OK;
    BWE_TRY(reader->source->locate(reader->source, max, extent, err));
    extent->place = next_place(self);
    self->frame += extent->frames;
    return BWE_OK;
}

static bwe_status new_reader(bwe_reader **out, const bwe_foreign *foreign, bwe_error *err)
{
    BWE_TRY(bwe_reader_new(out, sizeof(files_reader), NULL, err));
    files_reader *self = (files_reader *)*out;
    self->foreign = foreign ? *foreign : (bwe_foreign){0};
    self->reader.next = files_next;
    self->reader.read = files_read;
    self->reader.locate = files_locate;
    self->reader.release = files_release;
    return BWE_OK;
}

static bwe_status open_paths(files_reader *self, const char *const *paths, size_t count,
                             bwe_error *err)
{
    for (size_t i = 0; i < bwe_max(count, 1); i++)
        BWE_TRY(bwe_list_features(&self->list, count ? paths[i] : "-",
                                  self->is_bitstream ? NULL : &self->foreign, err));
    return open_next_file(self, err);
}

bwe_status bwe_reader_open(bwe_reader **out, const char *const *paths, size_t count,
                           const bwe_foreign *foreign, bwe_error *err)
{
    BWE_TRY(new_reader(out, foreign, err));
    return bwe_reader_keep_if_ok(out, open_paths((files_reader *)*out, paths, count, err));
}

bwe_status bwe_reader_on(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                         bwe_error *err)
{
    BWE_TRY(new_reader(out, foreign, err));
    (*out)->input = input;
    return bwe_reader_keep_if_ok(out, start_features((files_reader *)*out, err));
}

bwe_status bwe_bits_reader_open(bwe_reader **out, const char *const *paths, size_t count,
                                bwe_code *code, bwe_error *err)
{
    BWE_TRY(new_reader(out, NULL, err));
    files_reader *self = (files_reader *)*out;
    self->is_bitstream = true;
    const bwe_status status = open_paths(self, paths, count, err);
    *code = self->code;
    return bwe_reader_keep_if_ok(out, status);
}

bwe_status bwe_indices_reader_open(bwe_reader **out, const char *const *paths, size_t count,
                                   const bwe_foreign *foreign, const bwe_code **code,
                                   bwe_error *err)
{
    BWE_TRY(new_reader(out, foreign, err));
    files_reader *self = (files_reader *)*out;
    self->may_be_array =
        self->foreign.format == BWE_FORMAT_FEAT && !(count && bwe_is_directory(paths[0]));
    const bwe_status status = open_paths(self, paths, count, err);
    *code = status == BWE_OK && self->is_bitstream ? &self->code : NULL;
    return bwe_reader_keep_if_ok(out, status);
}
