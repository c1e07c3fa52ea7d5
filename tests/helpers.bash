# What the bats tests share. Each test runs in its own empty directory, with the tools on PATH.
# shellcheck disable=SC2034,SC2154 # bats and the test files use and set these variables
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PATH=$BUILD/bin:$PATH
DEMO=$ROOT/data/demo
REFERENCE=$ROOT/tests/reference

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
}

# made NAME COMMAND...: prints the path of the command's output, which is made once per run.
made() {
    local path=$BATS_RUN_TMPDIR/made-$1
    shift
    if [ ! -e "$path" ]; then
        "$@" >"$path.$$" || return
        mv "$path.$$" "$path"
    fi
    echo "$path"
}

# features mfcc|lsf train|test: the path of the demo speech's features.
features() {
    made "$1-$2" "$1-extract" -q "$DEMO/$2"
}

# For setup_file: goes to the folder that a file's tests share, and links test.feat and test.lsf there.
enter_with_test_features() {
    set -o pipefail
    cd "$BATS_FILE_TMPDIR" || return
    ln -s "$(features mfcc test)" test.feat
    ln -s "$(features lsf test)" test.lsf
}

# corpus mfcc|lsf SET: the same for a set below $SPEECH, in tests/corpus.
corpus() {
    made "$1-$2" "$1-extract" -q "$SPEECH/$2"
}

# figure NAME: that column of the first row of a table on standard input.
figure() {
    awk -F'\t' -v name="$1" '
        NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) found = i }
        NR == 2 && found { print $found }
        END { exit !found }'
}

# holds A OPERATOR B: compares two numbers. Anything that is not a number fails.
holds() {
    local number='^-?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?$'
    [[ $1 =~ $number && $3 =~ $number ]] && awk "BEGIN { exit !(($1) $2 ($3)) }" && return
    echo "does not hold: '$1' $2 '$3'" >&2
    return 1
}

# near A B TOLERANCE
near() {
    holds "$1" '>=' "$(awk "BEGIN { printf \"%.12g\", ($2) - ($3) }")" &&
        holds "$1" '<=' "$(awk "BEGIN { printf \"%.12g\", ($2) + ($3) }")"
}

# refuses STATUS PATTERN TOOL ARGUMENTS...: the tool, given -o, exits with this status and one line
# that matches the regular expression, and leaves no file behind.
refuses() {
    local expected=$1 pattern=$2 tool=$3
    shift 3
    run --separate-stderr "$tool" -o refused.out "$@"
    echo "$tool $*: status $status: $stderr" >&2
    [[ $status -eq $expected && ${#stderr_lines[@]} -eq 1 && $stderr =~ $pattern ]] &&
        [[ $stderr == "$tool: "* && ! -e refused.out ]] && ! compgen -G '.bwekit-*'
}

# numpy CODE: runs it with np and a seeded generator, random.
numpy() {
    /usr/bin/python3 -c "import numpy as np; random = np.random.default_rng(1); $1"
}

# summary NAME: that figure of a trainer's closing summary on standard input.
summary() {
    tail -n 1 | grep -o " $1 [^ ]*" | cut -d' ' -f3
}

# timit FORM DIRECTORY: 6,300 short utterances, with TIMIT's speakers per dialect region.
timit() {
    for second in 0 1 2 3 4 5 6; do
        sox "$DEMO/test/en/vm-saveoper.flac" -t sph "clip$second" trim "0.$((second + 3))" 0.07
        sox -t sph "clip$second" -t wav "clip$second.wav"
    done
    /usr/bin/python3 "$ROOT/tests/cli/make_timit.py" "$ROOT/data/timit/core-test-speakers" "$@"
}
