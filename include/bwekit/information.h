/* The mutual information of x and y under a GMM of both. */
#ifndef BWEKIT_INFORMATION_H
#define BWEKIT_INFORMATION_H

#include "bwekit/container.h"
#include "bwekit/evaluate.h"

/* Reports one figure: the mean over frames of log2 p(x, y) / (p(x) p(y)), in bits. */
BWE_MUST_USE bwe_status bwe_evaluate_information(const bwe_container *gmm, bwe_reader *reader,
                                                 bwe_team *team, const bwe_report *report,
                                                 bwe_error *err);

#endif
