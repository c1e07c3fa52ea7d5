#!/usr/bin/env bats
# Codebooks and closed-loop coders with a variable rate, and their bitstreams.
# shellcheck disable=SC2086 # options are held in strings
load ../helpers

F=$BATS_FILE_TMPDIR

setup_file() {
    enter_with_test_features
    mlp-train -q -a 3 -n 8 -i 1 test.feat >ahead.model
    bwe-predict -q -r -m ahead.model test.feat | lbg-train -q -b 3+3 -A 4 >ahead.cb
    lbg-train -q -b 7 -A 4 test.feat >full.cb
    lbg-train -q -n 20,1,9 -d interleaved -A 4 test.feat >split.cb
    pvq-train -q -b 6 -A 4 -n 16 -i 2 test.feat >loop.cb
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && ln -s "$F"/* .
}

CODERS=("-c full.cb" "-c split.cb" "-m ahead.model -c ahead.cb" "-c loop.cb")

fact() {
    bwe-info "${@:2}" | awk -v name="$1" '$1 == name { print $2 }'
}

distortion() {
    pvq-encode -q $1 test.feat | pvq-decode -q $1 -x test.feat "${@:2}" | eval-pg test.feat | figure dcep_db
}

@test "the file holds the mean rate, and the manual's reader finds the indices in it" {
    awk '/^```/ { inside = /python/; next } inside' "$ROOT/docs/bitstream.md" >read.py
    printf '%s\n' 'import sys' 'for _, frames in read_bits(sys.stdin.buffer.read()):' \
        '    for frame in frames: print(*frame)' >>read.py
    feat-copy -q -f npy -o one.npy test.feat
    for coder in "${CODERS[@]}"; do
        pvq-encode $coder -j 3 test.feat >bits 2>log
        pvq-encode -q $coder -j 1 test.feat | cmp - bits
        mean=$(fact bits_per_frame bits)
        near "$mean" 4 0.15
        grep -q "frames of $mean bits on average" log
        pvq-encode -q $coder -f text test.feat >indices
        cat bits bits | /usr/bin/python3 read.py | cmp - <(cat indices indices)
        pvq-decode -q $coder -x test.feat bits | cmp - <(pvq-decode -q $coder -x test.feat -T text indices)
        # With one utterance, the framing is the header, a short name and one block.
        pvq-encode -q $coder -l 15+5 one.npy >long
        header=$((80 + 4 * $(od -An -tu4 -j72 -N4 long)))
        [ $header -le 112 ]
        near $(($(wc -c <long) - header)) "$(fact bits_per_frame long) * $(fact frames long) / 8 + 13" 1
    done
}

@test "a variable rate beats the same fixed one" {
    lbg-train -q -b 4 test.feat >fixed.cb
    holds "$(distortion "-c full.cb")" '<' "$(distortion "-c fixed.cb")"
    pvq-train -q -b 4 -n 16 -i 2 test.feat >fixed.pvq
    holds "$(distortion "-c loop.cb")" '<' "$(distortion "-c fixed.pvq")"
}

# beats_fixed FEATURES BITS FIXED VARIABLE: trains with each set of options, and compares the two.
beats_fixed() {
    lbg-train $3 "$1" >fixed.cb 2>fixed.log
    lbg-train $4 -A "$2" "$1" >variable.cb 2>variable.log
    holds "$(awk 'END { print $NF }' variable.log)" '<' "$(awk 'END { print $NF }' fixed.log)"
    near "$(pvq-encode -q -c variable.cb "$1" | fact bits_per_frame)" "$2" 0.02
}

@test "stages with one survivor and a low rate beat the same fixed rate" {
    beats_fixed test.lsf 5 "-b 3+2 -M 1" "-b 6+6 -M 1"
}

@test "wide white noise meets its rate, and beats the same fixed rate" {
    numpy "np.save('noise.npy', np.random.default_rng(0).normal(size=(6000, 256)).astype('f4'))"
    beats_fixed noise.npy 4 "-b 4" "-b 6"
    beats_fixed noise.npy 6 "-b 3,3" "-b 4,4"
    beats_fixed noise.npy 6 "-b 3+3 -M 2" "-b 4+4 -M 2"
}

@test "the search takes the least of error plus lambda times length" {
    feat-copy -q -d y -f npy -o y.npy test.feat
    numpy "np.save('w.npy', np.exp(random.normal(size=np.load('y.npy').shape)).astype('f4'))"
    for shape in 6 3+3; do
        lbg-train -q -b $shape -A 4 -w w.npy y.npy >weighted.cb
        pvq-encode -q -c weighted.cb -w w.npy -f text y.npy >indices
        near "$(pvq-encode -q -c weighted.cb -w w.npy y.npy | fact bits_per_frame)" 4 0.01
        model-export -f npy -P lambda -o lambda.npy weighted.cb
        for p in $(seq "$(fact parts weighted.cb)"); do
            for array in part lengths; do model-export -f npy -P $array$p -o $array$p.npy weighted.cb; done
        done
        numpy "y, w, chosen = np.load('y.npy'), np.load('w.npy'), np.loadtxt('indices', int, ndmin=2)
c, bits, index = np.zeros((1, 5)), np.zeros(1), 0
for p in range(chosen.shape[1]):
    part, lengths = np.load(f'part{p + 1}.npy'), np.load(f'lengths{p + 1}.npy').astype(float)
    assert (0.5 ** lengths).sum() == 1
    c, bits = (c[:, None] + part).reshape(-1, 5), (bits[:, None] + lengths.ravel()).ravel()
    index = index * len(part) + chosen[:, p]
cost = (w[:, None] * (y[:, None] - c) ** 2).sum(2) + np.load('lambda.npy').item() * bits
assert (cost[np.arange(len(y)), index] <= cost.min(1) * 1.0001).all()"
    done
}

@test "LSFs take a variable rate in stages and splits, and from a start" {
    for trainer in "lbg-train -b 5,5 -W pa" "lbg-train -b 5+5" "pvq-train -n 16 -i 1 -b 5+5" "pvq-train -n 16 -i 1 -b 5,5"; do
        $trainer -q -A 8 test.lsf >eight
        near "$(pvq-encode -q -c eight test.lsf | fact bits_per_frame)" 8 0.25
        ${trainer%% *} -q -i 1 -I eight -A 6 test.lsf >six
        near "$(pvq-encode -q -c six test.lsf | fact bits_per_frame)" 6 0.25
        refuses 2 'give its mean with -A' ${trainer%% *} -I eight test.lsf
    done
}

@test "the linear coder takes the rate too" {
    numpy "f = random.normal(size=(6000, 4)).astype('f4'); f[:, 2:] += 30 * f[:, :2]; np.save('exact.npy', f)"
    pvq-train -l 2+2 -n 8 -i 1 -b 6 -A 4 exact.npy 2>log >linear.pvq
    [ "$(summary predictor <log)" = linear ]
    near "$(pvq-encode -q -l 2+2 -c linear.pvq exact.npy | fact bits_per_frame)" 4 0.1
}

@test "a lost frame or a flipped bit harms no other frame" {
    pvq-encode -q -c full.cb test.feat >bits
    pvq-decode -q -c full.cb bits | feat-copy -q -f text >clean
    for damage in -E -B; do
        pvq-decode -c full.cb $damage 0.02 bits 2>log | feat-copy -q -f text >damaged
        read -r _ frames _ lost _ flipped _ <log
        changed=$(paste -d '|' clean damaged | awk -F'|' '$1 != $2' | wc -l)
        if [ $damage = -E ]; then
            [[ $lost -gt 0 && $changed -eq $lost ]]
        else
            near "$flipped" "0.02 * 4 * $frames" "0.02 * $frames"
            [[ $lost -gt 0 && $changed -gt $lost && $changed -le $flipped ]]
        fi
    done
    holds "$(distortion "-c loop.cb" -E 0.05 -X repeat)" '>' "$(distortion "-c loop.cb")"
}

@test "bwe-synth makes from the bits what it makes from the decoded envelope" {
    mfcc-extract -q "$REFERENCE/clip16k.wav" >clip.feat
    pvq-encode -q -c full.cb clip.feat >bits
    pvq-decode -q -c full.cb bits >envelope
    bwe-synth -q -c full.cb -y bits -o from-bits.wav "$REFERENCE/clip8k.wav"
    bwe-synth -q -y envelope -o from-envelope.wav "$REFERENCE/clip8k.wav"
    cmp -n 60000 from-bits.wav from-envelope.wav
}

# bats test_tags=native
@test "training gives the same bytes for any threads, and when stopped and resumed" {
    for command in "lbg-train -b 3+3 -i 4 -A 4" "pvq-train -n 16 -b 5 -i 3 -A 3"; do
        $command -v -j 1 test.feat >whole 2>log
        $command -q -j 5 test.feat | cmp - whole
        for when in 2 $(($(wc -l <log) - 2)) $(($(wc -l <log) - 12)); do
            rm -f result
            run strace -o /dev/null -e trace=write -P "$PWD/progress" -e "inject=write:signal=TERM:when=$when" \
                sh -c "exec $command -v -j 2 -S checkpoint -o result test.feat 2>progress"
            [[ $status -ne 0 && ! -e result && -e checkpoint ]]
            $command -q -S checkpoint test.feat | cmp - whole
        done
    done
}

@test "what a variable rate cannot do is refused" {
    for tool in lbg-train pvq-train; do
        refuses 2 'under the fixed rate of 4' $tool -b 4 -A 4 test.feat
        refuses 2 'must be over 2, a bit for each part' $tool -b 4+4 -A 2 test.feat
        refuses 2 'splits or stages, but not both' $tool -b 4+3,3 -A 6 test.feat
        refuses 2 'B is for a fixed rate' $tool -A 4 -B 0.01 test.feat
    done
    refuses 1 'variable rate.*Codec 2' model-export -f codec2 full.cb
}

# repaired FILE PYTHON: edits the bytes `data` of a file, in which crc(a, b, at) renews a checksum.
repaired() {
    numpy "import struct, sys, zlib
data = bytearray(open('$1', 'rb').read())
def crc(a, b, at): struct.pack_into('<I', data, at, zlib.crc32(data[a:b]))
$2
sys.stdout.buffer.write(data)"
}

@test "a damaged table or block is an error, even with a good checksum" {
    pvq-encode -q -c full.cb test.feat >bits
    header=$((80 + 4 * $(od -An -tu4 -j72 -N4 bits)))
    repaired bits "data[88:90] = [255, 255]; crc(0, $header - 4, $header - 4)" >table
    refuses 1 'not those of a complete prefix code' pvq-decode -c full.cb table
    for fill in 0 255; do
        repaired bits "data[-500:-4] = [$fill] * 496; crc($header, -4, len(data) - 4)" >block
        refuses 1 "block's size does not fit its contents" pvq-decode -c full.cb block
    done
    model-export -f npy -P lengths1 -o lengths.npy full.cb
    repaired full.cb "data[data.index(np.load('lengths.npy').tobytes()) + 127] += 1
crc(0, len(data) - 4, len(data) - 4)" >damaged.cb
    refuses 1 'not those of a complete prefix code' pvq-encode -c damaged.cb test.feat
}
