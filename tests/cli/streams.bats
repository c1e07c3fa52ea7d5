#!/usr/bin/env bats
# What every tool does with bad streams and files. A new tool needs a row in `usage`.
# shellcheck disable=SC2086 # the arguments are split on purpose
# shellcheck disable=SC2030,SC2031 # for_tools sets its variables for the commands that it runs
load ../helpers

# The file that a tool takes as its last operand, and the arguments that come before it.
declare -gA usage=(
    [bwe-info]='mfcc'
    [bwe-predict]='mfcc -m gmm'
    [bwe-synth]='wav -m gmm'
    [eval-audio]='wav wav'
    [eval-mi]='mfcc -m gmm'
    [eval-pg]='mfcc mfcc'
    [eval-sd]='lsf lsf'
    [feat-copy]='mfcc -f text'
    [gmm-train]='mfcc -n 2 -i 1'
    [hmm-train]='mfcc -n 2 -i 1'
    [lbg-train]='mfcc -b 1 -i 1'
    [linear-train]='mfcc'
    [lsf-extract]='wav'
    [mfcc-extract]='wav -x'
    [mlp-train]='mfcc -n 4 -i 1'
    [model-export]='gmm -f c'
    [pvq-decode]='bits -m gmm -c codebook -x mfcc'
    [pvq-encode]='mfcc -m gmm -c codebook'
    [pvq-train]='mfcc -b 1 -i 1'
)

setup_file() {
    mkdir "$BATS_FILE_TMPDIR/in" && cd "$BATS_FILE_TMPDIR/in" || return
    local clip=$REFERENCE/clip16k.wav
    cp "$REFERENCE/clip8k.wav" wav
    mfcc-extract -q -o mfcc "$clip" "$clip"
    lsf-extract -q -o lsf "$clip" "$clip"
    gmm-train -q -n 2 -o gmm mfcc
    bwe-predict -q -r -m gmm mfcc | lbg-train -q -b 1 -o codebook
    pvq-encode -q -m gmm -c codebook -o bits mfcc
    "${CC:-cc}" -D_GNU_SOURCE -shared -fPIC -o ../faults.so "$BATS_TEST_DIRNAME/faults.c"
    for_tools . make_output
}

make_output() {
    $tool -q -o "$tool.good" $arguments "$input"
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/in/* .
}

# for_tools PATTERN COMMAND...: runs the command for each tool whose "NAME INPUT ARGUMENTS" matches,
# with $tool, $input and $arguments set. Without bats' tracing, this is several times faster.
for_tools() (
    trap - DEBUG
    local source matched=0
    for source in "$ROOT"/tools/{,eval/,inspect/,train/}*-*.c; do
        tool=${source##*/} tool=${tool%.c}
        read -r input arguments <<<"${usage[$tool]:?needs a row}"
        if [[ "$tool $input $arguments" =~ $1 ]]; then
            matched=1
            "${@:2}" || { echo "$tool fails: ${*:2}" && exit 1; }
        fi
    done
    ((matched))
)

READS_FEATURES='^[^ ]+ (mfcc|lsf)'
NEEDS_FEATURES='^([^b]|bwe-p)[^ ]* (mfcc|lsf)' # bwe-info takes any file of ours

# fails_cleanly STATUS PATTERN COMMAND...: one line of error, and the file "out" as it was.
fails_cleanly() {
    local status=0 lines
    echo old >out
    "${@:3}" 2>error || status=$?
    mapfile -t lines <error
    [[ $status -eq $1 && ${#lines[@]} -eq 1 && ${lines[0]} =~ ^$tool:\ .*($2) ]] &&
        [[ $(<out) == old ]] && ! compgen -G '.bwekit-*' && return
    echo "${*:3}: status $status: ${lines[*]}"
    return 1
}

rejects() {
    fails_cleanly 1 "$2" $tool -q -o out $arguments "$1"
}

rejects_cuts() {
    local size length
    size=$(stat -c %s "$input")
    for length in 3 70 $((size / 2)) $((size - 1)); do
        head -c "$length" "$input" >part && rejects part part || return
    done
}

@test "input that is empty, missing or cut short is an error" {
    : >nothing
    for_tools . rejects nothing 'nothing: .*empty'
    for_tools . rejects absent 'absent: .*No such file'
    for_tools '^[^ ]+ (mfcc|lsf|gmm|bits)' rejects_cuts
}

rejects_partial_vector() {
    local widths=(-l 15+5)
    [ "$input" = mfcc ] || widths=(-l 10 -K lsf)
    feat-copy -q -f raw "$input" | head -c -4 >part
    fails_cleanly 1 'part: .*partial vector' $tool -q "${widths[@]}" -o out ${arguments/#$input/part} part
}

@test "headerless data needs -l, and whole vectors" {
    feat-copy -f raw -o floats mfcc
    for_tools "$READS_FEATURES" rejects floats 'floats: .*headerless'
    for_tools "$NEEDS_FEATURES" rejects_partial_vector
}

@test "a file of the wrong kind is called what it seems to be" {
    for_tools '^[^ ]+ (mfcc|lsf|gmm|bits)' rejects wav 'wav: seems to be audio'
    for_tools "$NEEDS_FEATURES" rejects gmm 'gmm: seems to be a model'
    for_tools "$NEEDS_FEATURES" rejects bits 'bits: seems to be a bitstream'
    for_tools '^[^ ]+ (gmm|bits|wav)' rejects lsf 'lsf: .*a feature stream'
}

# poke FILE OFFSET BYTES
poke() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

rejects_value() {
    cp "$input" bad
    poke bad $(($(stat -c %s bad) - 20)) "$1"
    rejects bad "bad: utterance '.*clip16k', frame 9[89]: .*NaN or infinite"
}

@test "NaN and infinity are named by utterance and frame" {
    for_tools "$READS_FEATURES" rejects_value '\0\0\xc0\x7f'
    for_tools "$READS_FEATURES" rejects_value '\0\0\x80\xff'
}

rejects_own_input() {
    rejects "$input" "$1"
}

@test "a model or codebook that is cut, flipped or newer is refused" {
    for file in gmm codebook; do
        cp $file whole
        head -c -1 whole >$file
        for_tools " $file" rejects_own_input "$file: cut short"
        cp whole $file && poke $file 200 '\x55'
        for_tools " $file" rejects_own_input "$file: .*checksum"
        cp whole $file && poke $file 4 '\3'
        for_tools " $file" rejects_own_input "$file: has format version 3"
        cp whole $file
    done
}

lacks_model() {
    fails_cleanly 1 'codebook.* model' $tool -o out ${arguments/-m gmm/} "$input"
}

@test "files that do not belong together are both named" {
    for_tools ' mfcc -m gmm| mfcc mfcc' rejects lsf 'lsf.*(gmm|mfcc)|(gmm|mfcc).*lsf'
    for_tools '-c codebook' lacks_model
    gmm-train -n 3 -o gmm mfcc
    for_tools '-c codebook' rejects_own_input 'codebook.*gmm|gmm.*codebook'
}

refuses_to_overwrite() {
    local name
    for name in $input $arguments; do
        [ -f "$name" ] || continue
        ln -sf "$name" alias
        fails_cleanly 1 'both an input and the output' $tool -o alias $arguments "$input" &&
            cmp "$name" "$BATS_FILE_TMPDIR/in/$name" || return
    done
}

@test "-o may not name an input" {
    for_tools . refuses_to_overwrite
}

writes_through() {
    $tool -q -o /dev/null $arguments "$input" && [ -c /dev/null ] &&
        $tool -q -o link $arguments "$input" && [ -L link ] && cmp target "$tool.good" &&
        { $tool -q -o fifo $arguments "$input" & } && cmp fifo "$tool.good" && wait $! && [ -p fifo ] &&
        fails_cleanly 1 'No space left' $tool -q -o /dev/full $arguments "$input"
}

@test "a device, a symlink or a FIFO is written through" {
    ln -s target link
    mkfifo fifo
    for_tools . writes_through
}

ends_quietly() {
    local status=0
    $tool -q $arguments "$input" >&6 2>error || status=$?
    [[ $status -eq 141 && ! -s error ]]
}

@test "a closed pipe ends a tool quietly" {
    mkfifo fifo
    exec 5<>fifo
    exec 6>fifo 5<&-
    for_tools . ends_quietly
}

@test "a killed job leaves the old file" {
    echo old >out
    mkfifo fifo
    for signal in TERM KILL; do
        feat-copy -o out fifo &
        exec 5>fifo
        head -c -16 mfcc >&5
        until compgen -G '.bwekit-*'; do sleep 0.01; done
        kill -$signal $!
        wait $! || true
        exec 5>&-
        [[ $(<out) == old && ($signal == KILL || -z $(compgen -G '.bwekit-*')) ]]
    done
}

rejects_number() {
    fails_cleanly 2 "$1 $2: .*[0-9]\.\.[0-9]" $tool -o out "$1" "$2" $arguments "$input"
}

rejects_size() {
    arguments=${arguments/$1 [0-9]/} rejects_number "$@"
}

# bats test_tags=native
@test "a bad number is a usage error that gives the range" {
    ulimit -v 400000
    for_tools . rejects_number -j -1
    for_tools "$NEEDS_FEATURES" rejects_number -l 4000000000
    for_tools ' -n |feat-copy|lsf-extract' rejects_size -n 12abc
    for_tools ' -n |feat-copy|lsf-extract' rejects_size -n 4000000000000
    for_tools ' -b ' rejects_size -b 40
}

same_output() {
    env "$@" $tool -q $arguments "$input" | cmp - "$tool.good"
}

# Makes a locale whose decimal mark is a comma, and sets $locale to the arguments for env.
make_comma_locale() {
    printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' >comma.def
    localedef --quiet -c -i ./comma.def ./comma || true # it misses the other categories
    locale=(-u LC_ALL "LOCPATH=$PWD" LANG=C LC_NUMERIC=comma)
    [ "$(env "${locale[@]}" printf %.1f 1)" = 1,0 ]
}

@test "a decimal-comma locale changes nothing" {
    make_comma_locale
    for_tools . same_output "${locale[@]}"
}

# bats test_tags=native
@test "the library reads and writes decimal points in a program that has set a decimal-comma locale" {
    make_comma_locale
    cat >set_locale.c <<'END'
#include <locale.h>
__attribute__((constructor)) static void set_locale(void) { setlocale(LC_ALL, ""); }
END
    "${CC:-cc}" -shared -fPIC -o set_locale.so set_locale.c
    echo '1.5 -2.5e-7' >row.txt
    env "${locale[@]}" "LD_PRELOAD=$PWD/set_locale.so" feat-copy -f text row.txt | cmp - row.txt
    # The tools' own printing follows the locale, which shows that it was set.
    env "${locale[@]}" "LD_PRELOAD=$PWD/set_locale.so" bwe-info mfcc | grep '^seconds.*,'
}

@test "an odd name stays one field of one line" {
    name=$'../a b\t*/c\nd'
    mkdir -p "in/${name%/*}"
    (cd in && cp "$REFERENCE/clip16k.wav" "$name.wav" && mfcc-extract -o ../odd "$name.wav")
    pvq-encode -m gmm -c codebook -o odd.bits odd
    for command in 'bwe-info -u odd' 'bwe-info -u odd.bits' 'eval-pg -u odd odd'; do
        $command | tr '\t' '\n' | grep -xF '../a b\t*/c\nd'
    done
    feat-copy -f npy -o in/ odd
    [ -f 'in/%2E%2E/a b%09*/c%0Ad.npy' ]
}

# bats test_tags=native
@test "a huge header is refused without the memory that it asks for" {
    printf 'k \0BCM \0\0\0\0\0\0\0\0\xff\xff\xff\x7f\xff\xff\xff\x7f' >wide.ark
    printf "\x93NUMPY\1\0\x40\0%-64s" "{'descr':'<f8','fortran_order':True,'shape':(99999999999,20)}" >long.npy
    ulimit -v 400000
    for_tools "$NEEDS_FEATURES" rejects wide.ark 'the limit is 4096 columns'
    for_tools 'feat-copy|linear-train' rejects long.npy 'cut short'
    poke gmm 8 '\0\0\0\xf0'
    for_tools ' gmm' rejects_own_input 'gmm: cut short'
}

runs_out_of_memory() {
    fails_cleanly 1 'out of memory' $tool -j 1 -l 15+5 -o out $arguments /dev/zero
}

# bats test_tags=native
@test "running out of memory is a clear error" {
    ulimit -v 30000
    for_tools '-train ' runs_out_of_memory
}

# Fails the first call of this kind, then the second, and so on, until the tool makes no more.
fails_at_each_call() {
    local at faulty=(env "LD_PRELOAD=$BATS_FILE_TMPDIR/faults.so" "FAULT=$1")
    for ((at = 1; ; at++)); do
        fails_cleanly 1 "$2" "${faulty[@]}" FAULT_AT=$at $tool -q -j 1 -o out $arguments "$input" >report || break
        rm fired || return
    done
    [[ $at -gt 1 && ! -e fired ]] && cmp out "$tool.good" && return
    echo "call $at: $(<report)"
    return 1
}

# bats test_tags=native
@test "each read, write, close, rename and large allocation may fail" {
    for_tools . fails_at_each_call read 'Input/output error'
    for_tools . fails_at_each_call write 'No space left'
    for_tools . fails_at_each_call close 'quota exceeded'
    for_tools . fails_at_each_call rename 'cannot replace'
    TMPDIR=missing for_tools . fails_at_each_call memory 'memory' # or a trainer would use a file
}

# bats test_tags=native
@test "short and interrupted reads and writes change nothing" {
    for_tools . same_output "LD_PRELOAD=$BATS_FILE_TMPDIR/faults.so" FAULT=short
}
