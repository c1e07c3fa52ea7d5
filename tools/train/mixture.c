/* Training a GMM or an HMM, once its tool has found the shape. */
#include "train.h"

#include <inttypes.h>
#include <stdio.h>

void cli_train_mixture(bwe_mixture_shape shape, const bwe_container *start)
{
    const cli_corpus corpus = cli_load_corpus(CLI_OVER_RANKS);
    if (shape.states)
        cli_check_held_out(&corpus, BWE_USES_TIME, "the HMM's training data");
    const bwe_training *training = cli_start_training(&corpus, start);
    bwe_container *model;
    bwe_em_result result;
    cli_check(bwe_mixture_train(&model, corpus.data, shape, start, training, &result, &cli_error));
    char held_out[64] = "";
    if (corpus.held_out) {
        double score;
        cli_check(bwe_mixture_score(model, corpus.held_out, cli_pool(), &score, &cli_error));
        snprintf(held_out, sizeof held_out, " held_out_log_likelihood %.9g", score);
    }
    cli_save(model);
    cli_warn_of_outliers(result.outliers, result.first_outlier);
    cli_note("frames %" PRIu64 " iterations %d reseeded %zu log_likelihood %.9g%s",
             corpus.frames - result.outliers, result.iterations, result.reseeded,
             result.log_likelihood, held_out);
}
