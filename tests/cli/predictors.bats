# linear-train, gmm-train, hmm-train, bwe-predict and eval-mi.
# shellcheck disable=SC2086 # commands are held in strings
load ../helpers

TRAINERS=("linear-train" "gmm-train -n 9 -i 3" "gmm-train -F -n 3 -i 3" "hmm-train -n 3x2 -i 3")

# gain MODEL [OPTIONS] FEATURES
gain() {
    bwe-predict -q -m "$@" | eval-pg "${@:2}" | figure pg_db
}

@test "linear-train agrees with NumPy, also on large means, constant and repeated columns" {
    numpy "x = random.normal(size=(3000, 3)) * [1, 1e-2, 5] + [0, 1e4, -3]
x = np.c_[x, x[:, 0]].astype('f4')
y = (x - x.mean(0)) @ random.normal(size=(4, 2)) * 3 + random.normal(size=(3000, 2)) + 2
np.c_[x, y].astype('f4').tofile('plain.f32'); np.c_[x, 7 + 0 * x[:, 0], y].astype('f4').tofile('constant.f32')
for name, a in ('origin', x.astype(float)), ('intercept', np.c_[x - x.mean(0, float), np.ones(3000)]):
    (a @ np.linalg.lstsq(a, y, rcond=1e-12)[0]).astype('f4').tofile(name + '.f32')"
    for case in "plain 4 origin -z" "plain 4 intercept -q" "constant 5 intercept -q"; do
        read -r data width answer option <<<"$case"
        linear-train "$option" -l "$width+2" "$data.f32" >model
        bwe-predict -m model -l "$width+2" "$data.f32" >estimate
        holds "$(eval-pg -l 2 "$answer.f32" estimate | figure dcep_db)" '<' 1e-3
    done
}

@test "a linear estimate near 1e4 keeps terms that are each under its rounding step" {
    numpy "x = random.normal(size=(2000, 64)); y = 1e4 + 2e-4 * x.sum(1, keepdims=True)
np.c_[x, y].astype('f4').tofile('xy.f32')"
    linear-train -l 64+1 xy.f32 >model
    holds "$(bwe-predict -m model -l 64+1 xy.f32 | eval-pg -l 64+1 xy.f32 | figure dcep_db)" '<' 7e-4
}

@test "models and predictions are the same bytes for any threads, from files or pipes" {
    train=$(features mfcc train)
    for trainer in "${TRAINERS[@]}" "gmm-train -P -n 4 -i 3"; do
        $trainer -j 1 "$train" >model
        $trainer -j 2 "$train" | cmp - model
        $trainer -j 7 < <(cat "$train") | cmp - model
        bwe-predict -j 1 -m model "$train" >estimate
        bwe-predict -j 7 -m model < <(cat "$train") >piped
        cmp piped estimate
        holds "$(eval-pg "$train" estimate | figure pg_db)" '>' 2
    done
}

@test "an HMM's state carries across batches, in one long utterance or after many short ones" {
    feat-copy -f raw "$(features mfcc train)" >once.f32
    cat once.f32 once.f32 once.f32 >long.f32
    hmm-train -n 5 -i 2 "$(features mfcc test)" >model
    bwe-predict -m model -l 15+5 long.f32 | feat-copy -f raw >alone
    bwe-predict -m model -l 15+5 once.f32 long.f32 long.f32 | feat-copy -f raw |
        tail -c $((2 * $(wc -c <alone))) | cmp - <(cat alone alone)
}

@test "an estimate needs only x, and the residual is y less the estimate" {
    test=$(features mfcc test)
    gmm-train -n 4 -i 2 "$test" >model
    bwe-predict -m model "$test" >estimate
    feat-copy -d x "$test" | bwe-predict -m model >piped
    cmp piped estimate
    rms=$(bwe-predict -r -m model "$test" | feat-copy -f text |
        awk '{ for (i = 1; i <= NF; i++) sum += $i * $i } END { print sqrt(sum / NR) }')
    near "$rms" "$(eval-pg "$test" estimate | figure dcep_db)" 1e-3
    feat-copy -d x "$test" >x.feat
    refuses 1 'x.feat .* does not match model' bwe-predict -r -m model x.feat
}

@test "the score reported is that of the model saved, and -I goes on from it" {
    test=$(features mfcc test)
    for trainer in "${TRAINERS[@]:1}"; do
        $trainer -t "$test" -o model "$test" 2>log
        near "$(summary log_likelihood <log)" "$(summary held_out_log_likelihood <log)" 1e-6
        ${trainer%% *} -I model -i 2 -e 0 -o later "$test" 2>log
        $trainer -i 5 -e 0 -o direct "$test" 2>direct.log
        near "$(summary log_likelihood <log)" "$(summary log_likelihood <direct.log)" 1e-6
    done
}

@test "an HMM that starts from a GMM starts with its likelihood" {
    gmm-train -n 6 -i 2 -o gmm "$(features mfcc test)" 2>log
    for size in 6 3x2; do
        near "$(hmm-train -I gmm -n $size -i 0 -o hmm "$(features mfcc test)" 2>&1 |
            summary log_likelihood)" "$(summary log_likelihood <log)" 1e-4
    done
}

# bats test_tags=native
@test "a run that is killed and resumed writes the same bytes" {
    train=$(features mfcc train)
    for trainer in "gmm-train -n 16" "gmm-train -F -n 3" "hmm-train -n 4x2"; do
        command="$trainer -v -e 0 -i 60 -S checkpoint"
        $command "$train" >whole 2>log
        [ ! -e checkpoint ]
        # The signal comes with the given line of progress: the first in LBG, the second in EM.
        for line in 2 $(($(wc -l <log) - 50)); do
            for signal in TERM KILL; do
                run strace -o /dev/null -e trace=write -P "$PWD/progress" \
                    -e inject=write:signal=$signal:when=$line sh -c "exec $command -o model $train 2>progress"
                [[ $status -ne 0 && ! -e model && -e checkpoint ]]
                refuses 1 'checkpoint of other data or settings' $command -q -s 2 "$train"
                refuses 1 'checkpoint of other data or settings' $command -q "$(features mfcc test)"
                $command "$train" 2>resumed | cmp - whole
                [[ $signal = KILL ]] || holds "$(wc -l <resumed)" '<=' $(($(wc -l <log) - line + 1))
            done
        done
    done
}

@test "-P predicts better than EM at the same cost, reports that gain, and goes on from either model" {
    train=$(features mfcc train) test=$(features mfcc test)
    gmm-train -q -n 8 "$train" >em
    gmm-train -P -n 8 -t "$test" "$train" >direct 2>log
    near "$(summary pg_db <log)" "$(gain direct "$train")" 1e-3
    near "$(summary held_out_pg_db <log)" "$(gain direct "$test")" 1e-3
    holds "$(gain direct "$test")" '>' "$(gain em "$test" | awk '{ print $1 + 1 }')"
    bwe-info direct | grep -x $'multiplications\t280'
    gmm-train -q -P -I em -i 0 "$train" | model-export -P means | cmp - <(model-export -P means direct)
    gmm-train -v -P -I direct "$train" >again 2>log
    run ! grep ': em ' log
    near "$(gain again "$train")" "$(gain direct "$train")" 0.2
}

@test "-P is the same for any threads where they share its steps" {
    gmm-train -q -j 1 -P -n 120 -i 1 "$(features mfcc test)" >model
    gmm-train -q -j 3 -P -n 120 -i 1 "$(features mfcc test)" | cmp - model
}

@test "a few wild values do not spoil a linear map or a GMM, and a rare mark is kept" {
    numpy "x = random.normal(size=(8000, 2)); y = x @ [[2], [1]] + 0.3 * random.normal(size=(8000, 1))
frames = np.c_[x, 0 * y, y]; frames.astype('f4').tofile('plain.f32')
marked = frames.copy(); marked[[7, 900], 2:] += [1, 5]; marked.astype('f4').tofile('marked.f32')
frames[[100, 5000], 0] = -9999; frames.astype('f4').tofile('wild.f32')
frames[[100, 5000], 0] = [1e15, -1e9]; frames[200, 3] = 1e12; frames.astype('f4').tofile('huge.f32')"
    for trainer in linear-train "gmm-train -F -n 4" "gmm-train -n 32" "hmm-train -n 32"; do
        $trainer -q -l 3+1 plain.f32 >plain
        $trainer -l 3+1 wild.f32 >wild 2>>log
        near "$(gain wild -l 3+1 plain.f32)" "$(gain plain -l 3+1 plain.f32)" 0.5
        $trainer -q -l 3+1 huge.f32 >huge
        near "$(gain huge -l 3+1 plain.f32)" "$(gain plain -l 3+1 plain.f32)" 0.5
    done
    [ "$(grep -c 'warning: left out 2 frames .* frame 100 ' log)" = 4 ]
    grep 'hmm-train: frames 7998 ' log
    numpy "frames = np.fromfile('plain.f32', 'f4').reshape(-1, 4); frames[[100, 5000]] = -9999; frames.tofile('gaps.f32')"
    for trainer in linear-train "gmm-train -F -n 4"; do
        $trainer -q -l 3+1 gaps.f32 >gaps
        holds "$(gain gaps -l 3+1 plain.f32)" '>' 16
    done
    gmm-train -q -n 2 -l 3+1 plain.f32 >plain
    gmm-train -q -n 2 -l 3+1 gaps.f32 >gaps
    near "$(gain gaps -l 3+1 plain.f32)" "$(gain plain -l 3+1 plain.f32)" 0.2
    linear-train -l 3+1 marked.f32 >marked 2>log
    run ! grep warning log
    near "$(model-export -q -f text -P weights marked | tail -1)" 5 1
}

@test "true frames that are rare are kept, even if they cost the others something" {
    numpy "x = random.normal(size=(8000, 1)); mark = 0 * x; mark[:6] = 1; x[:6, 0] = [-2, 2, -2, 2, -2, 2]
np.c_[x, mark, x + mark * (100 + 100 * x) + 0.3 * random.normal(size=x.shape)].astype('f4').tofile('marked.f32')
x = random.normal(size=(8000, 2)); x[:4, 0] = [16, 19, 22, 26]
np.c_[x, x[:, 0] + 0.03 * x[:, 0] ** 2].astype('f4').tofile('tailed.f32')"
    for trainer in linear-train "gmm-train -n 4"; do
        for data in marked tailed; do
            $trainer -l 2+1 $data.f32 >model 2>log
            run ! grep warning log
        done
    done
}

@test "-P learns in unlike units, beside constant columns and wild values" {
    numpy "x = random.normal(size=(8000, 2)); y = np.tanh(x @ [[2, 1], [-1, 2]]) + 0.1 * random.normal(size=(8000, 2))
frames = np.c_[x, 0 * x[:, 0], y, 0 * x[:, 0]]
frames.astype('f4').tofile('plain.f32')
(frames * [1e-2, 1e6, 1, 1e-3, 1e-3, 1] + [1e4, 0, 7, 1, 0, 3]).astype('f4').tofile('units.f32')
(frames * [1, 1, 1, 1, 1e-6, 1]).astype('f4').tofile('small.f32')
frames[[100, 5000], 0] = -9999; frames.astype('f4').tofile('wild.f32')"
    for data in plain units small wild; do
        gmm-train -P -n 6 -l 3+3 $data.f32 >$data 2>log
    done
    grep -q 'left out 2 frames' log
    holds "$(gain plain -l 3+3 plain.f32)" '>' 17
    holds "$(gain units -l 3+3 units.f32)" '>' 16.5
    holds "$(gain wild -l 3+3 plain.f32)" '>' 14
    # The column in small units hardly counts in the error, but it is still estimated.
    feat-copy -q -l 3+3 -d 4 small.f32 >reference
    holds "$(bwe-predict -q -m small -l 3+3 small.f32 | feat-copy -q -d 1 | eval-pg reference | figure pg_db)" '>' 3
}

@test "-P keeps the parameters of EM where it finds none better" {
    numpy "np.tile(random.normal(size=(5, 8)), (50, 1)).astype('f4').tofile('five.f32')"
    gmm-train -q -n 5 -l 7+1 five.f32 >em
    gmm-train -q -P -n 5 -l 7+1 five.f32 >kept
    model-export -P means kept | cmp - <(model-export -P means em)
    head -c 32 five.f32 | gmm-train -q -P -n 1 -l 7+1 >one
}

@test "what needs a density refuses the model of -P, and -P refuses what it cannot train" {
    test=$(features mfcc test)
    gmm-train -q -P -n 2 -i 1 "$test" >model
    for command in "eval-mi -m" "gmm-train -I" "hmm-train -I"; do
        refuses 1 'model: was trained for prediction.* without -P' $command model "$test"
    done
    gmm-train -q -F -n 2 -i 1 "$test" >full
    hmm-train -q -n 2 -i 1 "$test" >hmm
    refuses 2 'diagonal.*-F' gmm-train -P -F "$test"
    refuses 2 'diagonal.*-I' gmm-train -P -I full "$test"
    refuses 1 'cannot start' gmm-train -P -I hmm "$test"
    refuses 1 'both x and y' gmm-train -P "$(features lsf test)"
}

# bats test_tags=native
@test "-P that is stopped, before or after EM has ended, resumes to the same bytes" {
    train=$(features mfcc train)
    command="gmm-train -P -n 4 -v -S checkpoint"
    $command "$train" >whole 2>log
    total=$(wc -l <log)
    for line in $((total - 7)) $((total - 4)) $((total - 2)); do
        run strace -o /dev/null -e trace=write -P "$PWD/progress" \
            -e inject=write:signal=TERM:when=$line sh -c "exec $command -o model $train 2>progress"
        [[ $status -ne 0 && ! -e model && -e checkpoint ]]
        refuses 1 'checkpoint of other data or settings' ${command/-P/} -q "$train"
        $command "$train" 2>resumed | cmp - whole
        holds "$(wc -l <resumed)" '<=' $((total - line + 1))
    done
}

@test "eval-mi meets the closed form on sampled Gaussians" {
    expected=$(numpy "root = random.normal(size=(5, 5)) + 2 * np.eye(5); c = root.T @ root
(random.normal(size=(100000, 5)) @ root + 9).astype('f4').tofile('sample.f32')
d = np.linalg.det; print(0.5 * np.log2(d(c[:3, :3]) * d(c[3:, 3:]) / d(c)))")
    holds "$expected" '>' 0.3
    gmm-train -F -n 1 -l 3+2 sample.f32 >full
    near "$(eval-mi -m full -l 3+2 sample.f32 | figure mi_bits)" "$expected" 0.02
    gmm-train -n 1 -l 3+2 sample.f32 >independent
    near "$(eval-mi -m independent -l 3+2 sample.f32 | figure mi_bits)" 0 1e-4
    [ "$(eval-mi -U -m full -l 3+2 sample.f32 | wc -l)" -eq 100001 ]
}

@test "what does not belong together is refused, naming both sides" {
    test=$(features mfcc test)
    gmm-train -n 2 -i 1 "$test" >gmm
    hmm-train -n 2 -i 1 "$test" >hmm
    mfcc-extract -w 25 "$REFERENCE/clip16k.wav" >window.feat
    mfcc-extract -p 10 "$REFERENCE/clip16k.wav" >hop.feat
    feat-copy -n 500 "$test" >sampled.feat
    refuses 1 'window 25 ms.*gmm.*window 20 ms' bwe-predict -m gmm window.feat
    refuses 1 'window 25 ms.*gmm.*window 20 ms' eval-mi -m gmm window.feat
    refuses 1 'window 25 ms.*window 20 ms' gmm-train -I gmm window.feat
    refuses 1 'window 25 ms.*window 20 ms' gmm-train -t window.feat "$test"
    refuses 1 'LSFs.*MFCCs' bwe-predict -m gmm "$(features lsf test)"
    bwe-predict -m gmm hop.feat >estimate
    refuses 1 'hops must be equal' bwe-predict -m hmm hop.feat
    refuses 1 'time order' bwe-predict -m hmm sampled.feat
    refuses 1 'time order' hmm-train -n 2 sampled.feat
    refuses 1 'not a GMM' eval-mi -m hmm "$test"
    refuses 1 'cannot start' gmm-train -I gmm -n 3 "$test"
    refuses 1 'cannot start' gmm-train -I hmm "$test"
    refuses 1 'both x and y' linear-train "$(features lsf test)"
}

@test "too little data and impossible sizes are refused with both counts" {
    numpy "np.tile(random.normal(size=(5, 8)), (50, 1)).astype('f4').tofile('five.f32')"
    head -c 96 five.f32 >three.f32
    refuses 1 '5 distinct.* 8 Gaussians' gmm-train -n 8 -l 7+1 five.f32
    refuses 1 '5 distinct.* 6 ' hmm-train -n 3x2 -l 7+1 five.f32
    refuses 1 '3 frames.* 4 ' gmm-train -n 4 -l 7+1 three.f32
    refuses 1 '3 frames.* 8 ' linear-train -l 7+1 three.f32
    gmm-train -F -n 5 -l 7+1 five.f32 >model
    holds "$(bwe-predict -m model -l 7+1 five.f32 | eval-pg -l 7+1 five.f32 | figure dcep_db)" '<' 1e-4
    gmm-train -q -I model -l 7+1 five.f32 >again
    numpy "random.normal(size=(100, 8)).astype('f4').tofile('rich.f32')"
    gmm-train -q -n 6 -l 7+1 rich.f32 >six
    refuses 1 '5 distinct.* 6 Gaussians' gmm-train -I six -l 7+1 five.f32
    refuses 1 '5 distinct.* 6 Gaussians' hmm-train -I six -l 7+1 five.f32
    refuses 2 '1\.\.8192' gmm-train -n 12abc five.f32
    refuses 2 '1\.\.2048 states' hmm-train -n 4096 five.f32
    refuses 2 '1\.\.8192' hmm-train -n 4x five.f32
}
