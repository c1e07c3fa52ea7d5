/* What gmm-train and hmm-train share. */
#ifndef BWEKIT_TOOLS_MIXTURE_H
#define BWEKIT_TOOLS_MIXTURE_H

#include "train.h"

/* Loads the features, trains, saves, and prints the summary. start may be NULL. */
void cli_train_mixture(bwe_mixture_shape shape, const bwe_container *start);

#endif
