#include "cli/coder.h"
#include "io/tree.h"

#include <inttypes.h>

static const char *const damages[] = {"repeat", "mute", NULL}; /* as they follow BWE_X_INTACT */
static const char *x_path, *original_path;
static int format = CLI_INDICES_AS_BITS, damage = -1;
static bwe_decoder_input received = {.channel.seed = 1};

static const cli_option options[] = {
    {'x', "FILE", "the stream that holds x; it also gives text and npy their utterances",
     .path = &x_path},
    {'r', "FILE", "write the residual: this stream's y less the decoded y; it can stand in for -x",
     .path = &original_path},
    {'T', "FORMAT",
     "of the input, though npy is known by itself; in text and npy, -1 marks a lost frame",
     .choice = &format, .choices = cli_index_formats},
    {'1', NULL, "each file of text or npy is one utterance, as in a directory",
     .flag = &received.whole_utterances},
    {'E', "RATE", "lose this share of the frames", .real = &received.channel.loss_rate, .max = 1},
    {'X', "HOW", "a lost frame loses x too, and takes that of the last good frame or of silence",
     .choice = &damage, .choices = damages},
    {'B', "RATE", "flip this share of the bits", .real = &received.channel.bit_error_rate,
     .max = 1},
    {'s', "SEED", "seed of -E and -B", .count = &received.channel.seed, .max = UINT32_MAX},
    {0},
};

static const cli_tool tool = {
    .name = "pvq-decode",
    .summary = "turn a bitstream back into y",
    .operands = "[BITS...]",
    .description =
        "Writes a stream that holds the quantized y. It needs the encoder's codebook and model, "
        "and x if they predict from it; -l and -K describe that x, and the stream of -r. A lost "
        "frame takes the "
        "prediction, or without one the codebook's mean, and so does a frame whose index bit "
        "errors have put out of range. LSFs come out ordered.\n"
        "Utterances of x and of the bitstream are paired by position. If there are several, a pair "
        "must have the same name after its last slash. "
        "Text and npy do not say where utterances end, so a coder with memory needs -x or -1.",
    .example = "pvq-decode -m g64.model -c g64.cb -x test.feat test.bits | eval-pg test.feat\n"
               "pvq-decode -c lsf.cb -E 0.05 lsf.bits | eval-sd test.lsf",
    .options = {cli_coder_options, options, cli_pairing_options, cli_feature_options},
};

static void open_indices(void)
{
    static const bwe_format formats[] = {[CLI_INDICES_AS_BITS] = BWE_FORMAT_FEAT,
                                         [CLI_INDICES_AS_TEXT] = BWE_FORMAT_TEXT,
                                         [CLI_INDICES_AS_NPY] = BWE_FORMAT_NPY};
    const bwe_foreign declared = {formats[format], .may_read = cli.foreign.may_read,
                                  .report_unread = cli.foreign.report_unread};
    cli_check(bwe_indices_reader_open(&received.indices, cli.operands, cli.operand_count, &declared,
                                      &received.code, &cli_error));
    bwe_reader_use_pool(received.indices, cli_pool());
    if (received.whole_utterances && (received.code || x_path || original_path))
        cli_usage_error("-1 is for -T text or npy, without -x or -r");
    bool all_directories = true;
    for (size_t i = 0; i == 0 || i < cli.operand_count; i++)
        all_directories &= bwe_is_directory(*cli_operand(i));
    received.whole_utterances |= all_directories;
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    received.channel.lost_x = (bwe_lost_x)(BWE_X_REPEATED + damage);
    received.by_order = cli.by_order;
    const bwe_coder *coder = cli_open_coder();
    cli_claim_operands();
    received.x = x_path ? cli_read_file(&x_path) : NULL;
    received.original = original_path ? cli_read_file(&original_path) : NULL;
    open_indices();
    bwe_layout layout;
    cli_check(bwe_decoding_layout(coder, &received, &layout, &cli_error));
    bwe_writer *writer = cli_write_features(BWE_FORMAT_FEAT, &layout);
    bwe_decoding_counts counts;
    cli_check(bwe_decode_stream(coder, &received, writer, cli_pool(), &counts, &cli_error));
    cli_finish();
    cli_note("%" PRIu64 " frames, %" PRIu64 " lost, %" PRIu64 " bits flipped", counts.frames,
             counts.lost, counts.flipped_bits);
    return 0;
}
