/* The library knows nothing of options or tools. This table adds the advice that names them to its
 * error messages, by the error's cause. */
#include "cli/cli.h"

static const char *const hints[BWE_CAUSE_COUNT] = {
    [BWE_CAUSE_OTHER] = "",

    [BWE_CAUSE_TEXT_AS_AUDIO] = "; a list of files goes after -L",
    [BWE_CAUSE_UNKNOWN_AUDIO] =
        "; convert it to WAV, or give -R RATE if it is headerless 16-bit PCM",
    [BWE_CAUSE_NO_SUCH_CHANNEL] = "; change -C",
    [BWE_CAUSE_CHANNELS_DIFFER] = "; choose one with -C",
    [BWE_CAUSE_NO_UPPER_BAND] = "; give -x for the lower band alone",
    [BWE_CAUSE_RATE_TOO_LOW] = "; lower -r",

    [BWE_CAUSE_WIDTH_UNKNOWN] = "; if so, give its widths with -l",
    [BWE_CAUSE_WIDTH_WRONG] = "; check -l",
    [BWE_CAUSE_SPLIT_UNKNOWN] = "; say where foreign frames split with -l X+Y",
    [BWE_CAUSE_FLOAT32] = "; use -T raw",
    [BWE_CAUSE_FLOAT64] = "; convert it with feat-copy -T f64 -l WIDTH",
    [BWE_CAUSE_LIST_AS_ARCHIVE] = "; for a list, use -T scp",
    [BWE_CAUSE_COLUMN_RANGE] = "; choose columns with feat-copy -d",
    [BWE_CAUSE_ONE_UTTERANCE_ONLY] = "; for a file each, use -o DIRECTORY/",
    [BWE_CAUSE_LSFS_UNDECLARED] = "; declare foreign LSFs with -K lsf or -K lsf:hz",
    [BWE_CAUSE_LSFS_IN_RADIANS] = "; use -K lsf:rad",
    [BWE_CAUSE_LSFS_IN_HZ] = "; for Hz, use -K lsf:hz",
    [BWE_CAUSE_LSF_RATE] = "; give the rate, as in -K lsf:hz:16000",

    [BWE_CAUSE_SAMPLED_FRAMES] = "; sample whole utterances (feat-copy -N)",
    [BWE_CAUSE_NAMES_DIFFER] = "; make both from the same list, or give -O to pair them by order",
    [BWE_CAUSE_DISTORTION_NEEDS_LSFS] = "; eval-pg compares any y",
    [BWE_CAUSE_WEIGHTS_NEED_LSFS] = "; use -W none, or declare foreign LSFs with -K lsf",
    [BWE_CAUSE_MODEL_MISSING] = "; give that model with -m",
    [BWE_CAUSE_MODEL_UNWANTED] = "; leave out -m",
    [BWE_CAUSE_NOT_A_RESIDUAL] = "; leave out -m, or train it on the output of bwe-predict -r",
    [BWE_CAUSE_WRONG_ID] = "; bwe-info shows a file's id",
    [BWE_CAUSE_X_MISSING] = "; give the stream that holds x with -x",
    [BWE_CAUSE_TEXT_AS_BITS] = "; for indices, use -T text",
    [BWE_CAUSE_UTTERANCES_UNKNOWN] =
        "; give a stream of the same lengths with -x, or -1 if each file is one utterance",
};

const char *cli_hint(const bwe_error *error)
{
    return hints[error->cause];
}
