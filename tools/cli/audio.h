/* What the tools that read audio share. */
#ifndef BWEKIT_CLI_AUDIO_H
#define BWEKIT_CLI_AUDIO_H

#include "bwekit/audio.h"
#include "cli/cli.h"

/* -C, -R and -D, and after parsing what they say. */
extern const cli_option cli_audio_options[];
bwe_audio_options cli_audio_settings(void);

/* -L and -k, and after parsing the recordings of the operands and of -L. */
extern const cli_option cli_corpus_options[];
bwe_corpus *cli_corpus(bool all_channels);

/* With -k, what names a file that is skipped, and otherwise NULL. */
typedef void cli_skip(void *user, const bwe_error *error);
cli_skip *cli_skip_callback(void);

void cli_file_progress(size_t done, const bwe_corpus *corpus);

/* -w and -p, with -L and -k. A tool sets its default window before parsing. */
extern const cli_option cli_extract_options[];
extern double cli_window_ms, cli_hop_ms;

/* Writes the features of the operands and of -L, finishes the output, and prints a summary. */
void cli_extract(const bwe_analyser *analyser);

#endif
