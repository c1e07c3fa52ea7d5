# mlp-train and pvq-train.
# shellcheck disable=SC2086 # options are held in strings
load ../helpers

# Small enough to train in a moment.
MLP="mlp-train -n 32,16 -i 10"
PVQ="pvq-train -n 32 -i 2"

# gain MODEL FEATURES [OPTIONS]
gain() {
    bwe-predict -q -m "$1" "${@:3}" "$2" | eval-pg "${@:3}" "$2" | figure pg_db
}

# coded CODER FEATURES: the features after encoding and decoding.
coded() {
    local x=()
    [[ $2 == *lsf* ]] || x=(-x "$2")
    pvq-encode -q -c "$1" "$2" | pvq-decode -q -c "$1" "${x[@]}"
}

# louder DB: adds this to x0 and y0 of raw frames.
louder() {
    numpy "import sys; f = np.frombuffer(sys.stdin.buffer.read(), 'f4').reshape(-1, 20).copy()
f[:, [0, 15]] += $1; sys.stdout.buffer.write(f.tobytes())"
}

# worst FIGURE FIRST: the greatest of a column of a table by frames, from that frame on.
worst() {
    awk -F'\t' -v name="$1" -v first="$2" '
        NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; next }
        NR - 2 >= first && $column >= most { most = $column }
        END { print most }'
}

@test "the network beats the linear predictor, and its summary is the saved model's" {
    train=$(features mfcc train) test=$(features mfcc test)
    $MLP -t "$test" "$train" >model 2>log
    near "$(summary pg_db <log)" "$(gain model "$train")" 1e-3
    near "$(summary held_out_pg_db <log)" "$(gain model "$test")" 1e-3
    linear-train "$train" >linear
    holds "$(summary held_out_pg_db <log)" '>' "$(gain linear "$test")"
    $MLP -a 2 -t "$test" "$train" >ahead 2>log
    near "$(summary held_out_pg_db <log)" "$(gain ahead "$test")" 1e-3
    holds "$(gain ahead "$test")" '>' "$(gain model "$test")"
}

@test "recording gain does not matter, also to a network trained on foreign MFCCs" {
    feat-copy -f raw "$(features mfcc train)" >learned
    feat-copy -f raw "$(features mfcc test)" >plain
    $MLP "$(features mfcc train)" >native
    $MLP -l 15+5 -G yes learned >foreign
    $MLP -l 15+5 learned >absolute
    for db in 20 -20; do
        louder $db <plain >moved
        near "$(gain native moved -l 15+5)" "$(gain native plain -l 15+5)" 0.001
        near "$(gain foreign moved -l 15+5)" "$(gain foreign plain -l 15+5)" 0.001
        holds "$(gain absolute moved -l 15+5)" '<' "$(gain native moved -l 15+5)"
    done
}

@test "foreign first columns that only look like levels are learned as they are" {
    # Slow, wide and correlated, but y depends on x0 itself. Far from zero, beside a constant.
    numpy "x = random.normal(size=(12000, 3))
for t in range(1, len(x)): x[t] = 0.99 * x[t - 1] + 0.14 * x[t]
y = np.c_[3 * x[:, 0] + 2 * abs(x[:, 0]), x[:, 0] * x[:, 1]] + 0.1 * random.normal(size=(len(x), 2))
f = (1e4 + 0.1 * np.c_[3 * x[:, 0], x[:, 1], 0 * x[:, 2], y]).astype('f4')
f[:9000].tofile('train'); f[9000:].tofile('test')"
    mlp-train -n 32 -i 20 -l 3+2 -t test train >model 2>log
    grep ' levels no ' log
    holds "$(summary held_out_pg_db <log)" '>' 15 # a linear map gets under 10
}

@test "on little data, training stops early and is no worse than least squares" {
    numpy "x = random.normal(size=(3000, 6))
f = np.c_[x, x[:, :2] + x[:, 2:4] + random.normal(size=(3000, 2))].astype('f4')
f[:600].tofile('train'); f[600:].tofile('test')"
    mlp-train -v -n 32 -l 6+2 train >model 2>log
    holds "$(grep -c iteration log)" '<' 40
    linear-train -l 6+2 train >linear
    near "$(gain model test -l 6+2)" "$(gain linear test -l 6+2)" 0.05
    [ "$(mlp-train -v -n 8 -e 0 -i 15 -l 6+2 train 2>&1 >/dev/null | grep -c iteration)" -eq 15 ]
}

@test "one frame, constant frames and one-frame utterances give finite results" {
    numpy "np.ones(4, 'f4').tofile('one'); np.ones((50, 4), 'f4').tofile('flat')
for i in range(20): random.normal(size=4).astype('f4').tofile(f'tiny{i}')"
    for input in one flat "$(echo tiny*)"; do
        mlp-train -n 4 -i 1 -a 2 -l 2+2 $input >model
        pvq-train -n 4 -i 1 -b 0 -l 2+2 $input >coder 2>log
        holds "$(summary dcep_db <log)" '<' 2
        near "$(bwe-predict -m model -l 2+2 one | feat-copy -f text | cut -d' ' -f1)" 1 3
    done
    refuses 1 'only 1 distinct vector for 4 codewords' pvq-train -b 2 -l 2+2 flat
}

@test "the coder beats plain VQ with a bit to spare, and its summary is the saved coder's" {
    train=$(features mfcc train) test=$(features mfcc test)
    $PVQ -b 4 -t "$test" "$train" >coder 2>log
    near "$(summary held_out_dcep_db <log)" "$(coded coder "$test" | eval-pg "$test" | figure dcep_db)" 1e-3
    lbg-train -b 5 -t "$test" "$train" 2>plain >/dev/null
    holds "$(summary held_out_dcep_db <log)" '<' "$(summary held_out_dcep_db <plain)"

    train=$(features lsf train) test=$(features lsf test)
    for bits in 4+4 4,4; do
        $PVQ -i 5 -b $bits -t "$test" "$train" >coder 2>log
        near "$(summary held_out_sd_db <log)" "$(coded coder "$test" | eval-sd "$test" | figure sd_db)" 1e-3
        lbg-train -b 5${bits#4} -t "$test" "$train" 2>plain >/dev/null
        holds "$(summary held_out_sd_db <log)" '<' "$(summary held_out_sd_db <plain)"
    done
}

@test "noise on the decoder's x and another instruction set hardly move y, and a wrong index fades" {
    $PVQ -b 6 "$(features mfcc train)" >coder
    feat-copy -f raw "$(features mfcc test)" >clean
    numpy "f = np.fromfile('clean', 'f4'); (f + 1e-4 * random.normal(size=len(f))).astype('f4').tofile('noisy')"
    pvq-encode -c coder -l 15+5 -f text clean >indices
    decode="pvq-decode -q -c coder -l 15+5 -T text"
    $decode -x clean indices >decoded
    holds "$($decode -x noisy indices | eval-pg -U decoded | worst dcep_db 0)" '<' 0.01
    holds "$(BWEKIT_ISA=base $decode -x clean indices | eval-pg -U decoded | worst dcep_db 0)" '<' 0.01
    awk 'NR == 1 { $1 = ($1 + 32) % 64 } 1' indices | $decode -x clean | eval-pg -U decoded >gaps
    holds "$(worst dcep_db 0 <gaps)" '>' 1
    holds "$(worst dcep_db 50 <gaps)" '<' 0.5
}

@test "-I goes on from a start, and -i 0 keeps it" {
    test=$(features mfcc test)
    for trainer in "mlp-train -n 16 -a 1:pg_db:>" "pvq-train -n 16 -b 3:dcep_db:<"; do
        IFS=: read -r command measure better <<<"$trainer"
        $command -i 1 "$test" >start 2>before
        ${command%% *} -I start -i 0 "$test" | model-export -P layer_1 | cmp - <(model-export -P layer_1 start)
        ${command%% *} -I start -i 4 "$test" >/dev/null 2>after
        holds "$(summary $measure <after)" "$better" "$(summary $measure <before)"
        refuses 2 'leave out -[ab]' $command -I start "$test"
        refuses 1 'does not match start' ${command%% *} -I start "$(features lsf test)"
    done
    refuses 1 'is of type pvq' mlp-train -I start "$test"
}

# bats test_tags=native
@test "the result is the same bytes for any threads, from a pipe, and when killed and resumed" {
    test=$(features mfcc test)
    for command in "mlp-train -n 32 -i 3" "pvq-train -n 32 -b 2+2 -i 3"; do
        $command -v -j 1 "$test" >whole 2>log
        $command -q -j 7 < <(cat "$test") | cmp - whole
        for case in KILL:2 TERM:$(($(wc -l <log) - 2)); do
            run strace -o /dev/null -e trace=write -P "$PWD/progress" \
                -e "inject=write:signal=${case%:*}:when=${case#*:}" \
                sh -c "exec $command -v -j 2 -S checkpoint -o result $test 2>progress"
            [[ $status -ne 0 && ! -e result && -e checkpoint ]]
            refuses 1 'checkpoint of other data or settings' $command -s 2 -S checkpoint "$test"
            $command -v -S checkpoint "$test" 2>resumed | cmp - whole
            holds "$(wc -l <resumed)" '<' "$(wc -l <log)"
        done
    done
}

@test "a wide network is the same bytes when dozens of threads share its lanes and weights" {
    mlp-train -q -n 300 -i 1 -j 1 "$(features mfcc test)" >whole
    mlp-train -q -n 300 -i 1 -j 27 "$(features mfcc test)" | cmp - whole
}

@test "unfit data and shapes are refused" {
    test=$(features mfcc test)
    feat-copy -n 500 "$test" >sampled
    for tool in mlp-train pvq-train; do
        refuses 1 'sampled frames' $tool sampled
        refuses 1 'sampled' $tool -t sampled "$test"
        refuses 2 '4096' $tool -n 64,5000 "$test"
        refuses 2 'weights' $tool -n 4096,4096,4096,4096 "$test"
    done
    refuses 1 'needs both x and y' mlp-train "$(features lsf test)"
    linear-train "$test" | bwe-predict -r -m - "$test" >residual
    refuses 1 'must hold y itself' pvq-train residual
    refuses 2 'use stages' pvq-train -b 17 "$test"
    refuses 2 'multistage' pvq-train -M 4 "$test"
    refuses 2 'do not fit' pvq-train -b 2,2 -d 4,6 "$test"
}
