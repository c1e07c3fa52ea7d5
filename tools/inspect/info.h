/* What a file holds, as text for people and scripts. */
#ifndef BWEKIT_INSPECT_INFO_H
#define BWEKIT_INSPECT_INFO_H

#include <stdbool.h>

/* Prints lines of name<TAB>value about a stream, bitstream, model, codebook, coder or checkpoint,
 * or with list_utterances, lines of utterance<TAB>frames. It reads the whole file once and in
 * order, so it works on a pipe, and damage anywhere in the file is an error. */
void cli_describe_file(const char *path, bool list_utterances);

#endif
