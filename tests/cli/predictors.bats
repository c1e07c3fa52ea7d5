# linear-train, gmm-train, hmm-train, bwe-predict and eval-mi.
# shellcheck disable=SC2086 # commands are held in strings
load ../helpers

TRAINERS=("linear-train" "gmm-train -n 9 -i 3" "gmm-train -F -n 3 -i 3" "hmm-train -n 3x2 -i 3")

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
    for trainer in "${TRAINERS[@]}"; do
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
