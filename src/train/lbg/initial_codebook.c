/* Reading the codebook that training starts from, which may be given as plain vectors, and in
 * several files. */
#include "bwekit/lbg.h"

#include "io/external/lsf.h"
#include "io/magic.h"
#include "io/native/container_file.h"
#include "io/source.h"
#include "vq/codebook.h"

#include <string.h>

bwe_weighting bwe_default_weighting(const bwe_layout *layout)
{
    return bwe_layout_is_lsf(layout) ? BWE_WEIGHTS_SD : BWE_WEIGHTS_NONE;
}

static bwe_status store_vectors(bwe_container **out, const bwe_dataset *codewords, const char *name,
                                bwe_error *err)
{
    if (codewords->frames > 1 << BWE_MAX_BITS)
        return bwe_fail(err, BWE_EDATA, "%s: holds %zu vectors, and a codebook at most %d", name,
                        codewords->frames, 1 << BWE_MAX_BITS);
    const size_t dim = codewords->layout.y.dim;
    const bwe_codebook codebook = {
        BWE_FULL, dim, 1, 1, {{codewords->frames, 0, dim, codewords->values}}};
    const float *mean = codewords->values; /* a placeholder: training computes the true mean */
    return bwe_codebook_store(out, &codebook, &codewords->layout,
                              bwe_default_weighting(&codewords->layout), mean, NULL, err);
}

static bwe_status read_vectors(bwe_container **out, bwe_input *input, const bwe_foreign *foreign,
                               const bwe_layout *layout, bwe_error *err)
{
    bwe_foreign declared = foreign ? *foreign : (bwe_foreign){0};
    declared.codebook_of = layout;
    bwe_reader *reader;
    bwe_dataset *codewords;
    BWE_TRY(bwe_reader_on(&reader, input, &declared, err));
    bwe_status status = bwe_dataset_load(&codewords, reader, false, err);
    /* A foreign file cannot say that it holds residuals, so it takes that from the data. */
    if (status == BWE_OK && !codewords->layout.residual_of && !codewords->layout.y.rate)
        codewords->layout.residual_of = layout->residual_of;
    if (status == BWE_OK)
        status = store_vectors(out, codewords, input->name, err);
    bwe_dataset_destroy(codewords);
    bwe_reader_destroy(reader);
    return status;
}

static bwe_status read_start(bwe_container **out, bwe_input *input, const bwe_foreign *foreign,
                             const bwe_layout *layout, bwe_error *err)
{
    bwe_content content;
    BWE_TRY(bwe_input_identify(input, &content, err));
    BWE_TRY(content == BWE_CONTENT_CONTAINER ? bwe_container_read(out, input, err)
                                             : read_vectors(out, input, foreign, layout, err));
    bwe_quantizer *quantizer; /* opened only to check that this is a valid codebook */
    BWE_TRY(bwe_quantizer_open(&quantizer, *out, err));
    bwe_quantizer_destroy(quantizer);
    return bwe_layout_match(bwe_container_layout(*out), input->name, layout, "the training data",
                            BWE_USES_Y, err);
}

bwe_status bwe_lbg_load_start(bwe_container **out, const char *path, const bwe_foreign *foreign,
                              const bwe_layout *layout, bwe_error *err)
{
    *out = NULL;
    bwe_input *input;
    BWE_TRY(bwe_input_open(&input, path, err));
    const bwe_status status = read_start(out, input, foreign, layout, err);
    bwe_input_destroy(input);
    return bwe_container_keep_if_ok(out, status);
}

/* A codebook that is being put together from several files. */
typedef struct {
    const bwe_layout *layout;
    bwe_foreign foreign;
    bwe_split_order order;
    bwe_codebook codebook;
    size_t stage_start; /* the first part of the unfinished stage */
    size_t covered;     /* the columns that this stage has so far */
    bwe_arena *arena;
} assembly;

static bwe_status finish_stage(assembly *self, const char *name, bwe_error *err)
{
    bwe_part *parts = &self->codebook.part[self->stage_start], interleaved[BWE_MAX_PARTS];
    const size_t count = self->codebook.parts - self->stage_start, dim = self->codebook.dim;
    memcpy(interleaved, parts, count * sizeof *parts);
    bwe_stage_place(interleaved, count, dim, true);
    bool may_interleave = true;
    for (size_t k = 0; k < count; k++)
        may_interleave &= interleaved[k].width == parts[k].width;
    if (self->order == BWE_INTERLEAVED && !may_interleave)
        return bwe_fail(
            err, BWE_EMISMATCH,
            "%s: ends a split whose %zu parts do not have the widths of interleaved ones", name,
            count);
    if (self->order == BWE_ORDER_UNKNOWN && may_interleave && count > 1 && count < dim)
        return bwe_fail_because(
            err, BWE_EINVAL, BWE_CAUSE_SPLIT_AMBIGUOUS,
            "%s: ends a split whose %zu parts may lie side by side, or take the columns in turn",
            name, count);
    bwe_stage_place(parts, count, dim, self->order == BWE_INTERLEAVED);
    self->stage_start = self->codebook.parts;
    self->covered = 0;
    return BWE_OK;
}

static bwe_status check_room(const assembly *self, size_t width, const char *name, bwe_error *err)
{
    if (self->codebook.parts == BWE_MAX_PARTS)
        return bwe_fail(err, BWE_EINVAL, "%s: a codebook has at most %d parts", name,
                        BWE_MAX_PARTS);
    if (self->covered + width > self->codebook.dim)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: has %zu columns, but its stage has only %zu of the %zu in y left",
                        name, width, self->codebook.dim - self->covered, self->codebook.dim);
    return BWE_OK;
}

static bwe_status add_part(assembly *self, const bwe_part *part, double scale, const char *name,
                           bwe_error *err)
{
    BWE_TRY(check_room(self, part->width, name, err));
    float *codewords = BWE_NEW(self->arena, part->size * part->width, float);
    BWE_TRY(bwe_arena_check(self->arena, err));
    for (size_t i = 0; i < part->size * part->width; i++)
        codewords[i] = (float)(part->codewords[i] * scale);
    self->codebook.part[self->codebook.parts++] = (bwe_part){part->size, 0, part->width, codewords};
    self->covered += part->width;
    return self->covered == self->codebook.dim ? finish_stage(self, name, err) : BWE_OK;
}

/* The layout of the columns that the next part has. An interleaved part counts as the run of
 * columns that ends where it does, since the last LSF is what shows their unit. */
static bwe_layout next_columns(const assembly *self, size_t width)
{
    bwe_layout layout = bwe_layout_only_y(self->layout);
    layout.y.first += self->order == BWE_INTERLEAVED ? layout.y.dim - width : self->covered;
    layout.y.dim = (uint32_t)width;
    return layout;
}

/* Only the first stage holds values like y. Later ones hold differences, which have no layout. */
static bwe_status check_first_stage(const assembly *self, bwe_layout given, const char *name,
                                    bwe_error *err)
{
    if (self->stage_start)
        return BWE_OK;
    BWE_TRY(check_room(self, given.y.dim, name, err));
    const bwe_layout wanted = next_columns(self, given.y.dim);
    if (!given.residual_of && !given.y.rate)
        given.residual_of = wanted.residual_of;
    return bwe_layout_match(&given, name, &wanted, "the training data", BWE_USES_Y, err);
}

static bwe_status add_codebook(assembly *self, bwe_input *input, bwe_error *err)
{
    bwe_container *container;
    bwe_quantizer *quantizer;
    BWE_TRY(bwe_container_read(&container, input, err));
    bwe_status status = bwe_quantizer_open(&quantizer, container, err);
    if (status == BWE_OK)
        status = check_first_stage(self, *bwe_container_layout(container), input->name, err);
    for (size_t p = 0; status == BWE_OK && p < bwe_quantizer_codebook(quantizer)->parts; p++)
        status = add_part(self, &bwe_quantizer_codebook(quantizer)->part[p], 1, input->name, err);
    bwe_quantizer_destroy(quantizer);
    bwe_container_destroy(container);
    return status;
}

static bwe_status add_vectors(assembly *self, bwe_input *input, bool is_headerless, bwe_error *err)
{
    /* The declared widths are those of the data, so they serve only where nothing else does. */
    bwe_foreign plain = self->foreign, lsfs = self->foreign;
    plain.lsf = false;
    plain.x_dim = 0;
    plain.y_dim = is_headerless ? plain.y_dim : 0;
    plain.codebook_of = self->layout;
    BWE_SCOPED_READER *reader = NULL;
    BWE_TRY(bwe_reader_on(&reader, input, &plain, err));
    const size_t width = reader->layout.y.dim;
    BWE_TRY(check_room(self, width, input->name, err));
    const bwe_layout columns = next_columns(self, width);
    const bool has_unit = lsfs.lsf && reader->layout.y.kind == BWE_KIND_FOREIGN;
    double scale = 1;
    if (has_unit && self->stage_start) {
        scale = M_PI / bwe_lsf_nyquist(lsfs.lsf_unit, lsfs.lsf_rate);
    } else if (has_unit) {
        /* Codewords that later stages correct need not be valid LSFs on their own. */
        lsfs.pass_invalid = true;
        lsfs.codebook_of = &columns;
        BWE_TRY(bwe_lsf_reader_wrap(&reader, &lsfs, &(bwe_lsf_columns){.decided = true}, err));
    }
    BWE_TRY(check_first_stage(self, reader->layout, input->name, err));
    bwe_dataset *vectors;
    BWE_TRY(bwe_dataset_load(&vectors, reader, false, err));
    const bwe_part part = {vectors->frames, 0, width, vectors->values};
    const bwe_status status = add_part(self, &part, scale, input->name, err);
    bwe_dataset_destroy(vectors);
    return status;
}

static bwe_status add_file(assembly *self, const char *path, bwe_error *err)
{
    bwe_input *input;
    bwe_content content;
    BWE_TRY(bwe_input_open(&input, path, err));
    bwe_status status = bwe_input_identify(input, &content, err);
    if (status == BWE_OK)
        status = content == BWE_CONTENT_CONTAINER
                     ? add_codebook(self, input, err)
                     : add_vectors(self, input, content == BWE_CONTENT_UNKNOWN, err);
    bwe_input_destroy(input);
    return status;
}

bwe_status bwe_lbg_load_parts(bwe_container **out, const char *const *paths, size_t count,
                              bwe_split_order order, const bwe_foreign *foreign,
                              const bwe_layout *layout, bwe_error *err)
{
    if (count == 1)
        return bwe_lbg_load_start(out, *paths, foreign, layout, err);
    *out = NULL;
    BWE_SCRATCH(arena);
    assembly self = {layout,
                     foreign ? *foreign : (bwe_foreign){0},
                     order,
                     {.dim = layout->y.dim},
                     .arena = &arena};
    bwe_codebook *codebook = &self.codebook;
    for (size_t i = 0; i < count; i++)
        BWE_TRY(add_file(&self, paths[i], err));
    if (self.covered)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: is the last part, but its stage has only %zu of the %zu columns of y",
                        paths[count - 1], self.covered, codebook->dim);
    codebook->structure =
        bwe_stage_parts(codebook, 0) < codebook->parts ? BWE_MULTISTAGE : BWE_SPLIT;
    codebook->survivors = bwe_default_survivors(codebook);
    const char *reason = bwe_codebook_validate(codebook);
    if (reason)
        return bwe_fail(err, BWE_EINVAL, "these files make no codebook: %s", reason);
    const float *mean = BWE_NEW(&arena, codebook->dim, float); /* training computes the true one */
    BWE_TRY(bwe_arena_check(&arena, err));
    return bwe_codebook_store(out, codebook, layout, bwe_default_weighting(layout), mean, NULL,
                              err);
}
