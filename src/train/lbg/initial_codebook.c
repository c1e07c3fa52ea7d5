/* Reading the codebook that training starts from, which may be given as plain vectors. */
#include "bwekit/lbg.h"

#include "io/magic.h"
#include "io/native/container_file.h"
#include "io/source.h"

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
