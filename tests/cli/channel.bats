#!/usr/bin/env bats
# Numbering for bit errors, lost frames that lose their x, a codec's own weights, and the residual.
# shellcheck disable=SC2086 # options are held in strings
load ../helpers

F=$BATS_FILE_TMPDIR

setup_file() {
    enter_with_test_features
    feat-copy -q -f npy -o test.npy test.feat
    linear-train -q test.feat >linear.model
    mlp-train -q -a 3 -n 8 -i 1 test.feat >ahead.model
    for model in linear ahead; do
        bwe-predict -q -r -m $model.model test.feat | lbg-train -q -b 4 >$model.cb
    done
    lbg-train -q -b 4 test.feat >plain.cb
    pvq-train -q -b 4+2,2 -n 16 -i 1 test.feat >loop.cb
    numpy "np.save('weights.npy', np.exp(2 * random.normal(size=(len(np.load('test.npy')), 5))).astype('f4'))"
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && ln -s "$F"/* .
}

CODERS=("-c plain.cb" "-m linear.model -c linear.cb" "-m ahead.model -c ahead.cb" "-c loop.cb")

# decoded CODEBOOK FEATURES OPTIONS...
decoded() {
    pvq-encode -q -c "$1" "$2" | pvq-decode -q -c "$1" -x "$2" "${@:3}"
}

@test "-B changes nothing without errors, and lowers the harm of flipped bits in every structure" {
    for options in "-b 7" "-n 100" "-b 6,6 -W pa" "-b 6+5,5 -d interleaved"; do
        lbg-train -q $options -i 2 -o plain test.lsf
        lbg-train -q $options -i 2 -B 0.02 -o numbered test.lsf
        cmp <(decoded plain test.lsf) <(decoded numbered test.lsf)
        for codebook in plain numbered; do
            decoded $codebook test.lsf -B 0.05 | eval-sd <(decoded plain test.lsf) | figure sd_db >$codebook.db
        done
        holds "$(cat numbered.db)" '<' "$(awk '{ print 0.85 * $1 }' plain.db)"
    done
    lbg-train -q -I plain -i 0 -B 0.02 test.lsf | model-export -P 3 | cmp - <(model-export -P 3 numbered)
}

@test "-B does the same for a closed-loop coder, on any threads" {
    pvq-train -q -j 1 -b 4+2,2 -n 16 -i 1 -B 0.02 -o numbered test.feat
    pvq-train -q -j 3 -b 4+2,2 -n 16 -i 1 -B 0.02 test.feat | cmp - numbered
    decoded loop.cb test.feat >clean
    decoded numbered test.feat | cmp - clean
    holds "$(decoded numbered test.feat -B 0.05 | eval-pg clean | figure dcep_db)" '<' \
        "$(decoded loop.cb test.feat -B 0.05 | eval-pg clean | figure dcep_db | awk '{ print 0.9 * $1 }')"
}

@test "-X gives a lost frame the last good x, or that of silence" {
    head -c 3200 /dev/zero | mfcc-extract -q -R 16000 - | feat-copy -q -f npy -o silence.npy
    bwe-info -u test.feat | cut -f2 >lengths
    for coder in "${CODERS[@]:1}"; do
        pvq-encode -q $coder -f text test.feat | awk 'NR % 11 < 3 { $1 = -1 } 1' >indices
        numpy "import os; x = np.load('test.npy')[:, :15]; lost = np.loadtxt('indices', ndmin=2)[:, 0] < 0
silence = np.load('silence.npy')[0, :15]; ends = np.cumsum(np.loadtxt('lengths', int))
for how in 'repeat', 'mute':
    damaged = x.copy(); os.makedirs(how, exist_ok=True)
    for t in np.flatnonzero(lost):
        damaged[t] = silence if how == 'mute' or t == 0 or t in ends else damaged[t - 1]
    for u, frames in enumerate(np.split(damaged, ends[:-1])):
        np.save(f'{how}/{u:03}.npy', frames)"
        for how in repeat mute; do
            feat-copy -q -l 15+0 $how/*.npy | pvq-decode -q $coder -T text -x - indices >expected
            pvq-decode -q $coder -T text -x test.feat -X $how indices >got
            holds "$(eval-pg -O expected got | figure dcep_db)" '<' 0.001
            holds "$(pvq-decode -q $coder -T text -x test.feat indices | eval-pg got | figure dcep_db)" '>' 0.1
        done
    done
}

@test "-X follows the losses of -E, and cannot mute a foreign x" {
    cmp <(decoded loop.cb test.feat -X mute) <(decoded loop.cb test.feat)
    cmp <(decoded plain.cb test.feat -E 0.1 -X mute) <(decoded plain.cb test.feat -E 0.1)
    run ! cmp <(decoded loop.cb test.feat -E 0.1 -X repeat) <(decoded loop.cb test.feat -E 0.1)
    linear-train -q -l 15+5 test.npy >model
    bwe-predict -q -r -m model -l 15+5 test.npy | lbg-train -q -b 2 >cb
    pvq-encode -q -m model -c cb -l 15+5 test.npy >bits
    refuses 1 'test.npy .*muted only' pvq-decode -m model -c cb -l 15+5 -x test.npy -E 0.1 -X mute bits
}

@test "-r writes y less the decoded y, for every coder, with or without -x" {
    feat-copy -q -d y test.feat >y.feat
    for coder in "${CODERS[@]}"; do
        pvq-encode -q $coder test.feat >bits
        pvq-decode -q $coder -E 0.1 -X repeat -x test.feat bits | feat-copy -q -f npy -o decoded.npy
        pvq-decode -q $coder -E 0.1 -X repeat -r test.feat bits >residual
        pvq-decode -q $coder -E 0.1 -X repeat -x test.feat -r y.feat bits | cmp - residual
        pvq-encode -q $coder -f text test.feat |
            pvq-decode -q $coder -E 0.1 -X repeat -T text -r test.feat | cmp - residual
        feat-copy -q -f npy -o residual.npy residual
        numpy "assert (np.load('test.npy')[:, 15:] - np.load('decoded.npy') == np.load('residual.npy')).all()"
    done
    refuses 1 'predicts from x' pvq-decode -c loop.cb -r y.feat bits
    refuses 1 'test.lsf .*does not match' pvq-decode -c loop.cb -x test.feat -r test.lsf bits
    refuses 1 'utterance' pvq-decode -c loop.cb -r "$(features mfcc train)" bits
}

@test "pvq-encode -w finds the nearest codeword under the stream's weights, also after a model" {
    for model in '' linear ahead; do
        if [ "$model" ]; then bwe-predict -q -r -m $model.model test.feat; else feat-copy -q -d y test.feat; fi |
            feat-copy -q -f npy -o target.npy
        pvq-encode -q ${model:+-m $model.model} -c "${model:-plain}.cb" -w weights.npy -f text test.feat >indices
        model-export -f npy -o book.npy "${model:-plain}.cb"
        numpy "errors = (np.load('weights.npy')[:, None] * (np.load('target.npy')[:, None] - np.load('book.npy')) ** 2).sum(2)
assert (errors[np.arange(len(errors)), np.loadtxt('indices', int)] <= 1.0001 * errors.min(1)).all()"
    done
    feat-copy -q -f raw weights.npy | pvq-encode -q -m ahead.model -c ahead.cb -l 5 -w - -f text test.feat | cmp - indices
}

@test "lbg-train -w moves codewords to weighted centroids, with a weight for each column or each frame" {
    numpy "np.savetxt('single.txt', np.load('weights.npy')[:, 0], '%.8e')"
    model-export -f npy -o start.npy plain.cb
    for weights in weights.npy single.txt; do
        lbg-train -q -I plain.cb -i 1 -e 0 -w $weights test.feat | model-export -f npy -o moved.npy
        numpy "y = np.load('test.npy')[:, 15:].astype(float); w = np.load('weights.npy')
w = w if '$weights' == 'weights.npy' else w[:, :1]
cells = (w[:, None] * (y[:, None] - np.load('start.npy')) ** 2).sum(2).argmin(1)
centroids = [(w * y)[cells == k].sum(0) / w[cells == k].sum(0) for k in range(16)]
assert abs(np.load('moved.npy') - centroids).max() < 1e-3"
    done
}

@test "weights that do not fit the features are refused" {
    numpy "w = np.load('weights.npy'); np.save('short.npy', w[:-1]); np.save('long.npy', np.r_[w, w[:1]])
np.save('narrow.npy', w[:, :4]); w[7, 2] = 0; np.save('zero.npy', w)"
    for tool in "lbg-train -b 2" "pvq-encode -c plain.cb"; do
        refuses 1 'short.npy ends after' $tool -w short.npy test.feat
        refuses 1 'long.npy has more' $tool -w long.npy test.feat
        refuses 1 'narrow.npy .*each of the 5 columns' $tool -w narrow.npy test.feat
        refuses 1 'zero.npy: has the weight 0 .* frame 7' $tool -w zero.npy test.feat
    done
    lbg-train -q -b 2 -w test.lsf -o cb test.lsf
    refuses 1 'utterance' lbg-train -b 2 -w "$(features lsf train)" test.lsf
    refuses 1 'closed-loop coder' pvq-encode -c loop.cb -w weights.npy test.feat
}
