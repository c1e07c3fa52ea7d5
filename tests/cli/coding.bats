#!/usr/bin/env bats
# shellcheck disable=SC2002 # cat makes a pipe on purpose
load ../helpers

F=$BATS_FILE_TMPDIR

setup_file() {
    enter_with_test_features
    lbg-train -q -n 12 test.feat >plain.cb
    lbg-train -q -b 4,3 test.lsf >lsf.cb
    linear-train -q test.feat >linear.model
    hmm-train -q -n 4 -i 2 test.feat >hmm.model
    mlp-train -q -a 3 -i 1 test.feat >ahead.model
    for model in linear hmm ahead; do
        bwe-predict -q -r -m $model.model test.feat | lbg-train -q -b 3+2 >$model.cb
        pvq-encode -q -m $model.model -c $model.cb test.feat >$model.bits
    done
    pvq-encode -q -c plain.cb test.feat >plain.bits
    pvq-encode -q -c lsf.cb test.lsf >lsf.bits
    pvq-train -q -b 4 -i 1 test.lsf >loop.cb
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && ln -s "$F"/* .
}

text() {
    feat-copy -q -f text "$@"
}

# fact NAME [FILE]: that line's value in the output of bwe-info.
fact() {
    bwe-info "${@:2}" | awk -F'\t' -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }'
}

numpy() {
    /usr/bin/python3 -c "import numpy as np; load = lambda path: np.loadtxt(path, ndmin=2); $1"
}

ordered() {
    awk '{ for (i = 1; i <= NF; i++) if ($i <= (i > 1 ? $(i - 1) : 0) || $i >= 3.14159) exit 1 }
        END { if (!NR) exit 1 }'
}

@test "a frame gets the nearest codeword, to y or to what the prediction leaves" {
    text -d y test.feat >y.txt
    bwe-predict -q -m ahead.model test.feat | text >estimate.txt
    bwe-predict -q -r -m ahead.model test.feat | lbg-train -q -n 12 >residual.cb
    for cb in plain residual; do model-export -q -f text $cb.cb >$cb.codewords; done
    pvq-decode -q -c plain.cb plain.bits | text >plain.txt
    pvq-encode -q -m ahead.model -c residual.cb test.feat |
        pvq-decode -q -m ahead.model -c residual.cb -x test.feat | text >residual.txt
    numpy "
y = load('y.txt')
for name, guess in ('plain', 0), ('residual', load('estimate.txt')):
    least = (((y - guess)[:, None] - load(name + '.codewords')) ** 2).sum(2).min(1)
    assert np.allclose(((y - load(name + '.txt')) ** 2).sum(1), least, rtol=2e-3, atol=1e-3)"
}

@test "the manual's Python reads the indices that -f text prints, also from joined bitstreams" {
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```python/,/^```$/{/```/!p}' "$ROOT/docs/bitstream.md" >read.py
    cat >>read.py <<'END'
import sys
for name, frames in read_bits(sys.stdin.buffer.read()):
    print(name, len(frames), sep="\t", file=sys.stderr)
    for frame in frames:
        print(*frame)
END
    cat lsf.bits lsf.bits | /usr/bin/python3 read.py 2>names |
        cmp - <(pvq-encode -q -c lsf.cb -f text test.lsf test.lsf)
    cat test.lsf test.lsf | bwe-info -u | cmp - names
    cat lsf.bits lsf.bits | pvq-decode -q -c lsf.cb >piped
    pvq-decode -q -c lsf.cb lsf.bits lsf.bits | cmp - piped
}

@test "threads, pipes, text and a stream of x alone all give the same bytes" {
    feat-copy -q -d x test.feat >x.feat
    for model in linear hmm ahead; do
        coder=(-q -m "$model.model" -c "$model.cb")
        cat test.feat | pvq-encode -j 7 "${coder[@]}" >piped
        cmp piped $model.bits
        pvq-decode -j 1 "${coder[@]}" -x test.feat $model.bits >decoded.feat
        cat x.feat | pvq-decode -j 7 "${coder[@]}" -x - $model.bits >piped
        cmp piped decoded.feat
        pvq-encode "${coder[@]}" -f text test.feat | pvq-decode "${coder[@]}" -T text -x x.feat >piped
        cmp piped decoded.feat
    done
}

# bats test_tags=native
@test "the example codes frame by frame as the tools do, and allocates nothing per frame" {
    cat >count.c <<'END'
#include <stdio.h>
#define COUNTED(name, parameters, arguments) \
    void *__real_##name parameters; \
    void *__wrap_##name parameters { fputs(#name "\n", stderr); return __real_##name arguments; }
COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *old, size_t size), (old, size))
END
    # shellcheck disable=SC2086 # the flags are several words
    ${CC:-cc} ${CFLAGS:-} -Wall -Wextra -Werror -I "$ROOT/include" "$ROOT/examples/frame_by_frame.c" \
        count.c "$BUILD/libbwekit.a" -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc -lm -pthread \
        -o example
    # An utterance longer than a batch, then short ones, and one shorter than the look-ahead.
    feat-copy -q -f raw test.feat >once.f32
    for _ in {1..8}; do cat once.f32; done >long.f32
    head -c 160 once.f32 >tiny.f32
    feat-copy -q -l 15+5 long.f32 tiny.f32 once.f32 >long.feat
    feat-copy -q -l 15+5 tiny.f32 >tiny.feat
    for model in linear hmm ahead; do
        coder=(-q -m "$model.model" -c "$model.cb")
        ./example long.feat $model.cb $model.model 2>many | text >example.txt
        pvq-encode "${coder[@]}" long.feat | pvq-decode "${coder[@]}" -x long.feat | text |
            cmp - example.txt
        ./example tiny.feat $model.cb $model.model 2>few >/dev/null
        [ -s few ]
        cmp few many
    done
    feat-copy -q -N 1 test.lsf >one.lsf
    for cb in lsf loop; do
        ./example test.lsf $cb.cb 2>many | text >example.txt
        pvq-encode -q -c $cb.cb test.lsf | pvq-decode -q -c $cb.cb | text | cmp - example.txt
        ./example one.lsf $cb.cb 2>&1 >/dev/null | cmp - many
    done
}

@test "a lost frame takes the prediction, or without a model the mean" {
    pvq-decode -q -m ahead.model -c ahead.cb -x test.feat -E 1 ahead.bits | text |
        cmp - <(bwe-predict -q -m ahead.model test.feat | text)
    printf '3\r\n-1\r\n3\r\n' | pvq-decode -q -c plain.cb -T text | text >decoded.txt
    text -d y test.feat >y.txt
    numpy "
decoded = load('decoded.txt')
assert np.allclose(decoded[1], load('y.txt').mean(0), atol=1e-3)
assert (decoded[0] == decoded[2]).all() and (decoded[0] != decoded[1]).all()"
    [ "$(printf '2 -1\n-1 -1\n' | pvq-decode -q -c lsf.cb -T text | text | uniq | wc -l)" = 1 ]
}

@test "-E and -B damage about the share asked for, as the seed decides" {
    frames=$(fact frames lsf.bits)
    pvq-decode -q -c lsf.cb lsf.bits | text >clean.txt
    pvq-decode -c lsf.cb -E 0.2 lsf.bits 2>log | text >lossy.txt
    changed=$(paste -d : clean.txt lossy.txt | awk -F: '$1 != $2' | wc -l)
    near "$changed" "0.2 * $frames" 100
    grep -q "$frames frames, $changed lost, 0 bits flipped" log
    pvq-decode -q -c lsf.cb -B 0.05 lsf.bits | text >noisy.txt
    near "$(paste -d : clean.txt noisy.txt | awk -F: '$1 != $2' | wc -l)" "(1 - 0.95^7) * $frames" 110
    ordered <noisy.txt
    pvq-encode -q -c lsf.cb -f text test.lsf | pvq-decode -q -j 7 -c lsf.cb -T text -B 0.05 | text |
        cmp - noisy.txt
    [ "$(pvq-decode -q -c lsf.cb -B 0.05 -s 2 lsf.bits | text)" != "$(cat noisy.txt)" ]
}

@test "an index that bit errors put out of range is a lost frame" {
    printf '0\n11\n' | pvq-decode -q -c plain.cb -T text -B 1 | text >flipped.txt
    printf -- '-1\n4\n' | pvq-decode -q -c plain.cb -T text | text | cmp - flipped.txt
}

@test "LSFs are ordered after a prediction is added" {
    paste -d ' ' <(text -d 1-2 test.lsf) <(text test.lsf) | feat-copy -q -l 2+10 -K lsf >joined.feat
    linear-train -q joined.feat >lsf.model
    bwe-predict -q -r -m lsf.model joined.feat | lbg-train -q -b 3 >residual.cb
    printf '%s\n' '9 -9' '0 0' '3 0.1' '-1e9 1e9' >wild.txt
    printf '%s\n' 0 1 -1 7 | pvq-decode -q -m lsf.model -c residual.cb -T text -l 2+0 -x wild.txt |
        text | ordered
}

@test "text for a coder with memory needs its utterances" {
    pvq-encode -q -c loop.cb -f text test.lsf >all.txt
    refuses 1 'all.txt does not say where utterances end, but loop.cb' \
        pvq-decode -c loop.cb -T text all.txt
    pvq-encode -q -c loop.cb test.lsf | pvq-decode -q -c loop.cb >piped
    pvq-decode -q -c loop.cb -T text -x test.lsf all.txt | cmp - piped
    feat-copy -q -N 1 test.lsf | pvq-encode -q -c loop.cb -f text >one.txt
    pvq-decode -q -c loop.cb -T text -1 one.txt one.txt | text >twice.txt
    cmp <(head -n "$(wc -l <one.txt)" twice.txt) <(tail -n "$(wc -l <one.txt)" twice.txt)
    refuses 1 'one.txt ends after .* test.lsf has more' \
        pvq-decode -c loop.cb -T text -x test.lsf one.txt
}

@test "text that is no index is refused" {
    for index in 12 -2 1.5; do
        refuses 1 "frame 1: $index is no index of part 1 of plain.cb" \
            pvq-decode -c plain.cb -T text <<<$'0\n'$index
    done
    refuses 1 'has 1 values in a frame, but lsf.cb takes 2' pvq-decode -c lsf.cb -T text <<<3
    refuses 1 'seems to be a bitstream' pvq-decode -c lsf.cb -T text lsf.bits
    refuses 1 'seems to be text.* -T text' pvq-decode -c lsf.cb <<<$'1 2\n3 4\n5 6'
}

@test "files that do not belong together are refused, naming both" {
    id=$(fact id linear.model)
    refuses 1 "linear.cb: .*residual of model $id.* -m" pvq-encode -c linear.cb test.feat
    refuses 1 "linear.cb: .*residual of model $id.* -m" pvq-decode -c linear.cb linear.bits
    refuses 1 "linear.cb .*$id, but hmm.model" pvq-encode -m hmm.model -c linear.cb test.feat
    refuses 1 'plain.cb .* linear.model' pvq-encode -m linear.model -c plain.cb test.feat
    refuses 1 'loop.cb .* linear.model' pvq-encode -m linear.model -c loop.cb test.lsf
    refuses 1 'test.lsf .* plain.cb' pvq-encode -c plain.cb test.lsf
    refuses 1 'linear.model: .* where a codebook belongs' pvq-encode -c linear.model test.feat
    refuses 1 'plain.cb: .* where a model belongs' pvq-encode -m plain.cb -c linear.cb test.feat
    refuses 1 'lsf.bits .* plain.cb' pvq-decode -c plain.cb lsf.bits
    refuses 1 'plain.bits: joins streams that differ' pvq-decode -c lsf.cb lsf.bits plain.bits
    feat-copy -q -n 50 test.feat >sampled.feat
    refuses 1 'sampled.feat .* hmm.model .* time order' pvq-encode -m hmm.model -c hmm.cb sampled.feat
    coder=(-m linear.model -c linear.cb)
    refuses 1 'linear.model: .* -x' pvq-decode "${coder[@]}" linear.bits
    refuses 1 'test.lsf .* linear.model' pvq-decode "${coder[@]}" -x test.lsf linear.bits
    refuses 1 'frames in sampled.feat .* in linear.bits' \
        pvq-decode "${coder[@]}" -x sampled.feat linear.bits
}

@test "damaged input and bad usage leave no output" {
    head -c -1 test.feat >cut.feat
    head -c -1 plain.bits >cut.bits
    { head -c 200 plain.bits && printf 'flip' && tail -c +205 plain.bits; } >flipped.bits
    refuses 1 'cut.feat: cut short' pvq-encode -c plain.cb cut.feat
    refuses 1 'frame 1: .*NaN' pvq-encode -c plain.cb <<<$'1 2 3 4 5\n1 2 nan 4 5'
    refuses 1 'is empty' pvq-encode -c plain.cb </dev/null
    for tool in "pvq-decode -c plain.cb" bwe-info; do
        read -ra tool <<<"$tool"
        refuses 1 'cut.bits: cut short' "${tool[@]}" cut.bits
        refuses 1 'flipped.bits: .*checksum' "${tool[@]}" flipped.bits
        refuses 1 'is empty' "${tool[@]}" </dev/null
        refuses 1 'seems to be audio' "${tool[@]}" "$REFERENCE/clip8k.wav"
    done
    refuses 1 'test.feat: seems to be a feature stream' pvq-decode -c plain.cb test.feat
    refuses 2 '-E 2: .*0..1' pvq-decode -c plain.cb -E 2 plain.bits
    refuses 2 '-1 is for -T text' pvq-decode -c plain.cb -1 plain.bits
    refuses 2 'two inputs are standard input' pvq-decode -c plain.cb -x - <plain.bits
    refuses 2 '-c CODEBOOK is required' pvq-encode test.feat
}

@test "bwe-info describes a stream and lists its utterances" {
    [ "$(fact type test.feat) $(fact x_dim test.feat) $(fact y_dim test.feat)" = 'features 15 5' ]
    [ "$(cat test.lsf | fact y_window_ms) $(fact hop_ms test.lsf)" = '30 20' ]
    [ "$(fact frames test.feat)" = "$(text test.feat | wc -l)" ]
    [ "$(fact utterances test.feat)" = "$(find "$DEMO/test" -name '*.flac' | wc -l)" ]
    bwe-info -u test.feat | cmp - <(bwe-info -u plain.bits)
    printf '1.5 2\n3 4\n' >$'a\tb.txt'
    [ "$(bwe-info -u $'a\tb.txt')" = $'a\\tb\t2' ]
    refuses 1 'frame 1: .*NaN' bwe-info <<<$'1 2 3 4 5\n1 2 nan 4 5'
}

@test "bwe-info gives a bitstream's rate, and each part's efficiency and entropy" {
    [ "$(fact bits_per_frame linear.bits) $(fact bit_rate linear.bits)" = '5 250' ]
    [ "$(fact codebook linear.bits) $(fact model linear.bits)" = \
        "$(fact id linear.cb) $(fact id linear.model)" ]
    model-export -q -f text plain.cb | sed -n '1p;1p;2p;3p' | pvq-encode -q -c plain.cb >few.bits
    [ "$(cat few.bits | fact part_1_efficiency_pct)" = 25.0000 ]
    [ "$(fact part_1_entropy_bits few.bits)" = 1.5000 ]
    near "$(fact part_2_entropy_bits lsf.bits)" "$(pvq-encode -q -c lsf.cb -f text test.lsf |
        awk '{ n[$2]++ } END { for (i in n) h -= n[i] / NR * log(n[i] / NR) / log(2); print h }')" 1e-4
}

@test "bwe-info describes models, codebooks, coders and checkpoints" {
    [ "$(cat linear.model | fact multiplications)" = 75 ]
    [ "$(fact memory hmm.model) $(fact lookahead ahead.model)" = 'yes 3' ]
    [ "$(fact structure lsf.cb) $(fact weights lsf.cb) $(fact part_2_width lsf.cb)" = 'split sd 6' ]
    [ "$(fact structure hmm.cb) $(fact residual_of hmm.cb)" = "multistage $(fact id hmm.model)" ]
    [ "$(fact type loop.cb) $(fact bits_per_frame loop.cb) $(fact memory loop.cb)" = 'pvq 4 yes' ]
    [ "$(bwe-info plain.cb test.feat | grep '^file' | xargs)" = 'file plain.cb file test.feat' ]
    refuses 1 'plain.cb: .* no utterances' bwe-info -u plain.cb
    gmm-train -q -n 8 -e 0 -i 1000000 -S job.state -o never.model test.feat 2>/dev/null &
    for _ in {1..200}; do [ -e job.state ] || sleep 0.05; done
    kill $! && wait $! || true
    [ "$(fact type job.state)" = checkpoint ]
}
