#include "cli/coder.h"

static const char *codebook_path, *model_path;

const cli_option cli_coder_options[] = {
    {'c', "CODEBOOK", "a codebook, or a coder from pvq-train", .path = &codebook_path,
     .required = true},
    {'m', "MODEL", "the predictor whose residual the codebook was trained on", .path = &model_path},
    {0},
};

const char *const cli_index_formats[] = {[CLI_INDICES_AS_BITS] = "bits",
                                         [CLI_INDICES_AS_TEXT] = "text",
                                         [CLI_INDICES_AS_NPY] = "npy",
                                         NULL};

const bwe_coder *cli_open_coder(void)
{
    const bwe_container *codebook = cli_load(codebook_path);
    bwe_coder *coder;
    cli_check(bwe_coder_open(&coder, codebook, cli_load(model_path), &cli_error));
    return coder;
}
