/* What pvq-encode and pvq-decode share. */
#ifndef BWEKIT_CLI_CODER_H
#define BWEKIT_CLI_CODER_H

#include "bwekit/coding.h"
#include "cli/cli.h"

/* -c and -m, and the coder that they make. */
extern const cli_option cli_coder_options[];
const bwe_coder *cli_open_coder(void);

enum { CLI_INDICES_AS_BITS, CLI_INDICES_AS_TEXT, CLI_INDICES_AS_NPY };
extern const char *const cli_index_formats[];

#endif
