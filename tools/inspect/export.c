#include "inspect/export.h"

#include "bwekit/quantizer.h"
#include "core/container.h"
#include "io/external/decimal.h"
#include "io/external/lsf.h"
#include "io/formats.h"
#include "vq/codebook.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Lines are kept short: Codec 2 reads them into a small buffer, and C source is read by people. */
enum { CODEC2_LINE_VALUES = 16, C_LINE_VALUES = 6, C_LINE_BYTES = 16, MAX_PREFIX = 63 };

typedef struct {
    const bwe_container *container;
    const bwe_quantizer *quantizer; /* NULL unless it is a codebook */
    bwe_export_options options;
    bwe_output *output;
    bwe_array *arrays;
    size_t count;
} exporter;

/* A failure to write is reported when the output is committed. */
#define PRINT(...) bwe_output_print(self->output, NULL, __VA_ARGS__)

/* What the search and the packing need at a variable rate. */
static bwe_status gather_rate(exporter *self, bwe_arena *arena, bwe_error *err)
{
    const bwe_codebook *codebook = bwe_quantizer_codebook(self->quantizer);
    if (self->options.format == BWE_EXPORT_CODEC2 || self->options.lsf_unit != BWE_RADIANS)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: has a variable rate, so it has no form for Codec 2 or in another unit",
                        bwe_container_name(self->container));
    bwe_string *names = BWE_NEW(arena, codebook->parts, bwe_string);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t p = 0; p < codebook->parts; p++) {
        names[p] = bwe_lengths_array_name(p);
        self->arrays[self->count++] = (bwe_array){names[p].text, BWE_BYTE, codebook->part[p].size,
                                                  1, codebook->part[p].lengths};
    }
    self->arrays[self->count++] = (bwe_array){"lambda", BWE_FLOAT32, 1, 1, &codebook->lambda};
    return BWE_OK;
}

static bwe_status gather_parts(exporter *self, bwe_arena *arena, bwe_error *err)
{
    const bwe_codebook *codebook = bwe_quantizer_codebook(self->quantizer);
    const uint32_t rate = bwe_container_layout(self->container)->y.rate;
    const double scale = bwe_lsf_nyquist(self->options.lsf_unit, rate) / M_PI;
    self->arrays = BWE_NEW(arena, 2 * codebook->parts + 1, bwe_array);
    for (const bwe_part *part = codebook->part; part < codebook->part + codebook->parts; part++) {
        bwe_string *name = BWE_NEW(arena, 1, bwe_string);
        float *codewords = bwe_arena_take(arena, part->size * part->width, sizeof *codewords);
        BWE_TRY(bwe_arena_check(arena, err));
        for (size_t i = 0; i < part->size * part->width; i++)
            codewords[i] = (float)(part->codewords[i] * scale);
        snprintf(name->text, sizeof name->text, "part%zu", self->count + 1);
        self->arrays[self->count++] =
            (bwe_array){name->text, BWE_FLOAT32, part->size, part->width, codewords};
    }
    return bwe_is_variable_rate(codebook) ? gather_rate(self, arena, err) : BWE_OK;
}

static bwe_status gather_arrays(exporter *self, bwe_arena *arena, bwe_error *err)
{
    const size_t stored = bwe_container_arrays(self->container);
    self->arrays = BWE_NEW(arena, stored, bwe_array);
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t i = 0; i < stored; i++) {
        const bwe_array array = bwe_container_array(self->container, i);
        if (array.rows && array.columns)
            self->arrays[self->count++] = array;
    }
    return BWE_OK;
}

/* Narrows the arrays to the one that was asked for. If that cannot be done, the error lists
 * them. */
static bwe_status choose_part(exporter *self, bwe_error *err)
{
    const char *part = self->options.part;
    if (!part && (self->count == 1 || self->options.format == BWE_EXPORT_C))
        return BWE_OK;
    char names[1024] = "", number[24];
    for (size_t i = 0; i < self->count; i++) {
        snprintf(number, sizeof number, "%zu", i + 1);
        if (part && (strcmp(part, self->arrays[i].name) == 0 || strcmp(part, number) == 0)) {
            self->arrays += i;
            self->count = 1;
            return BWE_OK;
        }
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", self->arrays[i].name);
    }
    return bwe_fail(err, BWE_EINVAL, "%s: -P must choose one of its arrays: %s",
                    bwe_container_name(self->container), names);
}

static void write_value(const exporter *self, bwe_array array, size_t i)
{
    if (array.element == BWE_BYTE) {
        PRINT("%u", ((const unsigned char *)array.values)[i]);
    } else if (array.element == BWE_INT32) {
        PRINT("%d", ((const int32_t *)array.values)[i]);
    } else if (array.element == BWE_FLOAT64) {
        PRINT("%.17g", ((const double *)array.values)[i]);
    } else {
        char text[BWE_DECIMAL_BYTES];
        bwe_decimal_write(text, ((const float *)array.values)[i]);
        /* Rows of two integers would look just like the header of a Codec 2 codebook. */
        const bool is_c = self->options.format == BWE_EXPORT_C;
        const bool needs_mark =
            is_c || (self->options.format == BWE_EXPORT_CODEC2 && array.columns == 2);
        PRINT("%s%s%s", text, needs_mark && !strpbrk(text, ".e") ? ".0" : "", is_c ? "f" : "");
    }
}

/* The text around the values of a row. line_break replaces the gap after every line_values. */
typedef struct {
    const char *row_start, *gap, *line_break, *row_end;
    size_t line_values;
} row_format;

static void write_rows(const exporter *self, bwe_array array, row_format format)
{
    for (size_t row = 0; row < array.rows; row++) {
        for (size_t column = 0; column < array.columns; column++) {
            const char *gap = column % format.line_values ? format.gap : format.line_break;
            PRINT("%s", column ? gap : format.row_start);
            write_value(self, array, row * array.columns + column);
        }
        PRINT("%s", format.row_end);
    }
}

static void write_c_comment(const exporter *self)
{
    const bwe_layout *layout = bwe_container_layout(self->container);
    bwe_string settings;
    char safe[3 * sizeof settings.text];
    snprintf(settings.text, sizeof settings.text, "%s", bwe_container_settings(self->container));
    /* These characters could end the comment, form a trigraph, or continue the line. */
    bwe_percent_encode(safe, settings.text, "*?\\");
    PRINT("/* bwekit %s %08x for %s.\n * Made by: %s\n", bwe_container_type(self->container),
          bwe_container_id(self->container), bwe_layout_describe(layout).text, safe);
    if (self->quantizer) {
        const bwe_codebook *codebook = bwe_quantizer_codebook(self->quantizer);
        const bool is_lsf = layout->y.kind == BWE_KIND_LSF;
        PRINT(" * Structure: %s; weights: %s; survivors: %zu%s%s.\n",
              bwe_structure_name(codebook->structure),
              bwe_weighting_names[bwe_quantizer_weighting(self->quantizer)], codebook->survivors,
              is_lsf ? "; in " : "", is_lsf ? bwe_lsf_unit_names[self->options.lsf_unit] : "");
        for (size_t p = 0; p < codebook->parts; p++)
            if (codebook->part[p].width < codebook->dim)
                PRINT(" * Column j of part%zu is column %zu + %zu j of y.\n", p + 1,
                      codebook->part[p].first, codebook->part[p].gap + 1);
    }
    PRINT(" */\n");
}

static bwe_status check_prefix(const char *prefix, bwe_error *err)
{
    const size_t length = strlen(prefix);
    bool valid = length > 0 && length <= MAX_PREFIX && !isdigit((unsigned char)*prefix);
    for (size_t i = 0; i < length; i++)
        valid &= prefix[i] == '_' || isalnum((unsigned char)prefix[i]);
    if (!valid)
        return bwe_fail(err, BWE_EINVAL, "-p %s: takes a C name of up to %d characters", prefix,
                        MAX_PREFIX);
    return BWE_OK;
}

static bwe_status write_bytes(const exporter *self, bwe_error *err)
{
    BWE_TRY(check_prefix(self->options.prefix, err));
    size_t size;
    uint32_t checksum;
    const unsigned char *image = bwe_container_image(self->container, &size, &checksum);
    write_c_comment(self);
    PRINT("\nstatic const unsigned char %s_bytes[%zu] = {", self->options.prefix,
          size + sizeof checksum);
    for (size_t i = 0; i < size + sizeof checksum; i++)
        PRINT("%s0x%02x,", i % C_LINE_BYTES ? " " : "\n    ",
              i < size ? image[i] : checksum >> 8 * (i - size) & 0xff);
    PRINT("\n};\n");
    return BWE_OK;
}

static bwe_status write_c(const exporter *self, bwe_error *err)
{
    static const char *const types[BWE_ELEMENT_COUNT] = {"unsigned char", "int", "float", "double"};
    const char *prefix = self->options.prefix;
    BWE_TRY(check_prefix(prefix, err));
    write_c_comment(self);
    for (const bwe_array *array = self->arrays; array < self->arrays + self->count; array++) {
        bwe_string name;
        snprintf(name.text, sizeof name.text, "%s_%s", prefix, array->name);
        PRINT("\nenum { %s_rows = %zu, %s_columns = %zu };\n", name.text, array->rows, name.text,
              array->columns);
        PRINT("static const %s %s[%zu][%zu] = {\n", types[array->element], name.text, array->rows,
              array->columns);
        write_rows(self, *array, (row_format){"    {", ", ", ",\n     ", "},\n", C_LINE_VALUES});
        PRINT("};\n");
    }
    return BWE_OK;
}

static bwe_status write_export(exporter *self, bwe_error *err)
{
    if (self->options.format == BWE_EXPORT_BYTES)
        return write_bytes(self, err);
    BWE_SCRATCH(arena);
    BWE_TRY((self->quantizer ? gather_parts : gather_arrays)(self, &arena, err));
    BWE_TRY(choose_part(self, err));
    if (self->options.format == BWE_EXPORT_C)
        return write_c(self, err);
    const bwe_array array = self->arrays[0];
    if (self->options.format == BWE_EXPORT_NPY)
        return bwe_npy_write(self->output, array, err);
    const bool codec2 = self->options.format == BWE_EXPORT_CODEC2;
    if (codec2)
        PRINT("%zu %zu\n", array.columns, array.rows);
    write_rows(self, array,
               (row_format){"", " ", "\n", "\n", codec2 ? CODEC2_LINE_VALUES : SIZE_MAX});
    return BWE_OK;
}

bwe_status bwe_export(const bwe_container *container, bwe_export_options options,
                      bwe_output *output, bwe_error *err)
{
    const char *name = bwe_container_name(container), *type = bwe_container_type(container);
    const bwe_layout *layout = bwe_container_layout(container);
    bwe_quantizer *quantizer = NULL;
    const bool is_codebook = bwe_is_quantizer(container);
    if (options.format == BWE_EXPORT_CODEC2 && !is_codebook)
        return bwe_fail(err, BWE_EMISMATCH, "%s: is of type %s, but Codec 2 takes a codebook", name,
                        type);
    if (options.lsf_unit != BWE_RADIANS && !(is_codebook && layout->y.kind == BWE_KIND_LSF))
        return bwe_fail(
            err, BWE_EMISMATCH, "%s (%s for %s) is no codebook of LSFs, so it has no form in %s",
            name, type, bwe_layout_describe(layout).text, bwe_lsf_unit_names[options.lsf_unit]);
    if (is_codebook)
        BWE_TRY(bwe_quantizer_open(&quantizer, container, err));
    const bwe_status status = write_export(&(exporter){container, quantizer, options, output}, err);
    bwe_quantizer_destroy(quantizer);
    return status;
}
