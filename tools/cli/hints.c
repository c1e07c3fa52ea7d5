/* The library knows nothing of options or tools. This file adds the advice that names them to its
 * error messages, by the error's cause. */
#include "cli/internal.h"

#include <stdio.h>
#include <string.h>

static const char *const hints[BWE_CAUSE_COUNT] = {
    [BWE_CAUSE_OTHER] = "",

    [BWE_CAUSE_TEXT_AS_AUDIO] = "; a list of files goes after -L",
    [BWE_CAUSE_UNKNOWN_AUDIO] =
        "; convert it to WAV, or if it has no header give -R RATE or -R RATE:ulaw|alaw|gsm",
    [BWE_CAUSE_NO_SUCH_CHANNEL] = "; change -C",
    [BWE_CAUSE_CHANNELS_DIFFER] = "; choose one with -C",
    [BWE_CAUSE_NO_UPPER_BAND] = "; give -x for the lower band alone, or lower edges with -B",
    [BWE_CAUSE_RATE_TOO_LOW] = "; lower -r",
    [BWE_CAUSE_DELAY_UNKNOWN] = "; if they do belong together, give the delay with -D",

    [BWE_CAUSE_WIDTH_UNKNOWN] = "; if so, give its widths with -l",
    [BWE_CAUSE_WIDTH_WRONG] = "; check -l",
    [BWE_CAUSE_SPLIT_UNKNOWN] = "; say where foreign frames split with -l X+Y",
    [BWE_CAUSE_FLOAT32] = "; use -T raw",
    [BWE_CAUSE_FLOAT64] = "; convert it with feat-copy -T f64 -l WIDTH",
    [BWE_CAUSE_MAY_BE_FLOAT64] = "; convert it with feat-copy -T f64 or -T raw",
    [BWE_CAUSE_MAY_BE_CODEC2] = "; or convert it with feat-copy -T codec2 or -T text",
    [BWE_CAUSE_LIST_AS_ARCHIVE] = "; for a list, use -T scp",
    [BWE_CAUSE_COLUMN_RANGE] = "; choose columns with feat-copy -d",
    [BWE_CAUSE_ONE_UTTERANCE_ONLY] = "; for a file each, use -o DIRECTORY/",
    [BWE_CAUSE_NOT_LSFS] = "; check -l and -K, or choose the columns of the LSFs with feat-copy -d",

    [BWE_CAUSE_SAMPLED_FRAMES] = "; sample whole utterances (feat-copy -N)",
    [BWE_CAUSE_NAMES_DIFFER] = "; make both from the same list, or give -O if only names differ",
    [BWE_CAUSE_NOT_A_DENSITY] = "; use a model from gmm-train without -P",
    [BWE_CAUSE_DISTORTION_NEEDS_LSFS] = "; eval-pg compares any y",
    [BWE_CAUSE_WEIGHTS_NEED_LSFS] = "; use -W none, or declare foreign LSFs with -K lsf",
    [BWE_CAUSE_UTTERANCE_NOT_LISTED] = "; bwe-info -u lists the names in a stream",
    [BWE_CAUSE_MODEL_MISSING] = "; give that model with -m",
    [BWE_CAUSE_MODEL_UNWANTED] = "; leave out -m",
    [BWE_CAUSE_NOT_A_RESIDUAL] = "; leave out -m, or train it on the output of bwe-predict -r",
    [BWE_CAUSE_WRONG_ID] = "; bwe-info shows a file's id",
    [BWE_CAUSE_X_MISSING] = "; give the stream that holds x with -x",
    [BWE_CAUSE_TEXT_AS_BITS] = "; for indices, use -T text",
    [BWE_CAUSE_SPLIT_AMBIGUOUS] = "; give -d with their widths, or -d interleaved as for Codec 2",
    [BWE_CAUSE_UTTERANCES_UNKNOWN] =
        "; give a stream of the same lengths with -x, or -1 if each file is one utterance",

    [BWE_CAUSE_NO_TEMPORARY_SPACE] = "; set TMPDIR to a directory on a disk with more room",
};

static _Thread_local bwe_string composed;
#define COMPOSE(...) (snprintf(composed.text, sizeof composed.text, __VA_ARGS__), composed.text)

/* The end of -K that gives this rate, which is nothing for the default. */
static bwe_string rate_suffix(uint32_t rate)
{
    bwe_string suffix = {""};
    if (rate && rate != CLI_DEFAULT_LSF_RATE)
        snprintf(suffix.text, sizeof suffix.text, ":%u", rate);
    return suffix;
}

/* LSFs are checked only if they are declared, so the advice repeats -K. */
static const char *invalid_frame_hint(void)
{
    bool compares = false;
    for (const cli_option *option = cli_options; option->letter; option++)
        compares |= option->flag == &cli.foreign.pass_invalid;
    compares &= strcmp(cli_this_tool->name, "feat-copy") != 0;
    return COMPOSE("; %sfeat-copy -k%s%.40s drops such frames%s",
                   compares ? "-k leaves such frames out of the comparison, and " : "",
                   cli_kind ? " -K " : "", cli_kind ? cli_kind : "",
                   compares ? " from a file" : "");
}

/* The advice that depends on what the LSFs seem to be. */
static const char *lsf_hint(bwe_cause cause, bwe_lsf_form form)
{
    const bwe_string rate = rate_suffix(form.rate);
    const size_t x_dim = cli.foreign.x_dim;
    switch (cause) {
    case BWE_CAUSE_LSFS_UNDECLARED:
        return COMPOSE("; declare foreign LSFs with -K lsf%.12s or -K lsf:hz%.12s", rate.text,
                       rate.text);
    case BWE_CAUSE_LSF_UNIT:
        return COMPOSE("; use -K lsf%s%.12s, in feat-copy first if other inputs differ",
                       cli_lsf_units[form.unit], rate.text);
    case BWE_CAUSE_LSF_RATE: /* the rate may also be that of a codebook, which -K does not change */
        return !cli_kind || form.rate == cli.foreign.lsf_rate
                   ? ""
                   : COMPOSE("; give the rate with -K lsf%s:%u",
                             cli_lsf_units[cli.foreign.lsf_unit], form.rate);
    case BWE_CAUSE_GAIN_FIRST:
        return COMPOSE(
            "; for a gain in column %zu, give -l %zu+%u, or cut it off with feat-copy -d "
            "%zu-%zu",
            x_dim, x_dim + 1, form.order, x_dim + 1, x_dim + form.order);
    case BWE_CAUSE_GAIN_LAST:
        return COMPOSE("; cut it off with feat-copy -d 0-%zu", x_dim + form.order - 1);
    default:
        return "";
    }
}

const char *cli_hint(const bwe_error *error)
{
    if (error->cause == BWE_CAUSE_INVALID_FRAME)
        return invalid_frame_hint();
    return hints[error->cause] ? hints[error->cause] : lsf_hint(error->cause, error->lsf);
}
