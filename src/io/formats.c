/* The table of feature formats, and the choice of one for an input or an output. */
#include "io/formats.h"

#include "core/container.h"
#include "io/identify.h"

static const struct {
    bwe_reader_opener *open_reader;
    bwe_frame_serializer *write_frames;
    bwe_matrix_serializer *write_matrix;
    bwe_grouping grouping;
} formats[] = {
    [BWE_FORMAT_FEAT] = {bwe_feat_reader_open},
    [BWE_FORMAT_RAW] = {bwe_raw_reader_open, bwe_raw_write_frames},
    [BWE_FORMAT_F64] = {bwe_raw_reader_open, bwe_f64_write_frames},
    [BWE_FORMAT_TEXT] = {bwe_text_reader_open, bwe_text_write_frames},
    [BWE_FORMAT_NPY] = {bwe_npy_reader_open, NULL, bwe_npy_write_matrix, BWE_MATRIX_OF_ALL_FRAMES},
    [BWE_FORMAT_HTK] = {bwe_htk_reader_open, NULL, bwe_htk_write_matrix,
                        BWE_MATRIX_OF_ONE_UTTERANCE},
    [BWE_FORMAT_ARK] = {bwe_kaldi_table_open, NULL, bwe_ark_write_matrix, BWE_MATRIX_PER_UTTERANCE},
    [BWE_FORMAT_SCP] = {bwe_kaldi_table_open},
    [BWE_FORMAT_CODEC2] = {bwe_text_reader_open},
    [BWE_FORMAT_NPY_INT32] = {bwe_npy_reader_open, NULL, bwe_npy_write_integers,
                              BWE_MATRIX_OF_ALL_FRAMES},
};

/* *format comes in as the caller's declaration. That overrides a guess, but not a magic number. */
static bwe_status choose_format(bwe_input *input, bwe_format *format, bwe_error *err)
{
    /* Whatever is not listed gives BWE_FORMAT_FEAT, and is refused below unless it is that. */
    static const bwe_format by_content[] = {
        [BWE_CONTENT_NPY] = BWE_FORMAT_NPY,   [BWE_CONTENT_ARK] = BWE_FORMAT_ARK,
        [BWE_CONTENT_SCP] = BWE_FORMAT_SCP,   [BWE_CONTENT_HTK] = BWE_FORMAT_HTK,
        [BWE_CONTENT_TEXT] = BWE_FORMAT_TEXT, [BWE_CONTENT_UNKNOWN] = BWE_FORMAT_RAW,
    };
    bool is_text = false;
    if (!input->is_file)
        BWE_TRY(bwe_input_starts_with_row(input, *format == BWE_FORMAT_TEXT, &is_text, err));
    bwe_content content = BWE_CONTENT_TEXT;
    if (!is_text)
        BWE_TRY(bwe_input_identify(input, &content, err));
    if (*format == BWE_FORMAT_FEAT || content < BWE_CONTENT_SCP)
        *format = by_content[content];
    if (*format == BWE_FORMAT_NPY || *format == BWE_FORMAT_NPY_INT32)
        return bwe_input_expect(input, BWE_CONTENT_NPY, err);
    if (*format == BWE_FORMAT_FEAT && content == BWE_CONTENT_FLOAT64)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_FLOAT64,
                                "%s: seems to be headerless float64", input->name);
    return *format == BWE_FORMAT_FEAT ? bwe_input_expect(input, BWE_CONTENT_FEATURES, err) : BWE_OK;
}

bwe_status bwe_any_format_open(bwe_reader **out, bwe_input *input, const bwe_foreign *foreign,
                               bwe_error *err)
{
    bwe_format format = foreign->format;
    BWE_TRY(choose_format(input, &format, err));
    bwe_foreign chosen = *foreign;
    if (format != BWE_FORMAT_TEXT && format != BWE_FORMAT_RAW)
        chosen.format = format;
    return formats[format].open_reader(out, input, &chosen, err);
}

bwe_status bwe_writer_open(bwe_writer **out, bwe_output *output, bwe_format format,
                           const bwe_layout *layout, bwe_error *err)
{
    *out = NULL;
    if (format == BWE_FORMAT_SCP || format == BWE_FORMAT_CODEC2 || format >= BWE_COUNT(formats))
        return bwe_fail(err, BWE_EINVAL, "that format can only be read");
    BWE_TRY(bwe_layout_validate(layout, bwe_output_name(output), err));
    if (format == BWE_FORMAT_FEAT)
        return bwe_writer_keep_if_ok(out, bwe_feat_writer_open(out, output, layout, err));
    if (formats[format].write_matrix)
        return bwe_matrix_writer_open(out, output, layout, formats[format].grouping,
                                      formats[format].write_matrix, err);
    BWE_TRY(bwe_writer_new(out, sizeof(bwe_writer), output, layout, err));
    (*out)->write = formats[format].write_frames;
    return BWE_OK;
}
