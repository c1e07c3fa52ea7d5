/* Reading the code words that training starts from. */
#include "bwekit/lbg.h"

#include "io/container.h"
#include "io/magic.h"
#include "io/source.h"

bwe_weighting bwe_default_weighting(const bwe_layout *layout)
{
    return bwe_layout_is_lsf(layout) ? BWE_WEIGHTS_SD : BWE_WEIGHTS_NONE;
}

static bwe_status store_vectors(bwe_container **out, const bwe_dataset *words, const char *name,
                                bwe_error *err)
{
    if (words->frames > 1 << BWE_MAX_BITS)
        return bwe_fail(err, BWE_EDATA, "%s: holds %zu vectors, and a codebook at most %d", name,
                        words->frames, 1 << BWE_MAX_BITS);
    const size_t dim = words->layout.y.dim;
    const bwe_codebook book = {BWE_FULL, dim, 1, 1, {{words->frames, 0, dim, words->values}}};
    const float *mean = words->values; /* any will do: training finds its own */
    return bwe_codebook_store(out, &book, &words->layout, bwe_default_weighting(&words->layout),
                              mean, NULL, err);
}

static bwe_status read_vectors(bwe_container **out, bwe_input *input, const bwe_foreign *foreign,
                               bwe_error *err)
{
    bwe_reader *reader;
    bwe_dataset *words;
    BWE_TRY(bwe_reader_on(&reader, input, foreign, err));
    bwe_status status = bwe_dataset_load(&words, reader, false, err);
    if (status == BWE_OK)
        status = store_vectors(out, words, input->name, err);
    bwe_dataset_destroy(words);
    bwe_reader_destroy(reader);
    return status;
}

static bwe_status read_start(bwe_container **out, bwe_input *input, const bwe_foreign *foreign,
                             const bwe_layout *layout, bwe_error *err)
{
    bwe_content content;
    BWE_TRY(bwe_input_identify(input, &content, err));
    BWE_TRY(content == BWE_CONTENT_CONTAINER ? bwe_container_read(out, input, err)
                                             : read_vectors(out, input, foreign, err));
    bwe_quantizer *sound;
    BWE_TRY(bwe_quantizer_open(&sound, *out, err));
    bwe_quantizer_destroy(sound);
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
    if (status != BWE_OK) {
        bwe_container_destroy(*out);
        *out = NULL;
    }
    return status;
}
