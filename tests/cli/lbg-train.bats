# shellcheck disable=SC2086,SC2154 # options are held in strings, and bats sets stderr
load ../helpers

FS1016=$ROOT/data/models/fs1016.cb

# coded CODEBOOK FEATURES: the features after encoding and decoding.
coded() {
    pvq-encode -q -c "$1" "$2" | pvq-decode -q -c "$1"
}

# shape CODEBOOK PART: its rows and columns.
shape() {
    model-export -P "$2" "$1" | awk '{ columns = NF } END { print NR "x" columns }'
}

@test "-b, -n and -d give the structure asked for" {
    lsf=$(features lsf test)
    for case in "-i 2:256x10" "-n 100:100x10" "-b 0:1x10" "-b 3,2:8x4 4x6" "-b 1,2,3:2x3 4x3 8x4" \
        "-n 3,5 -d 9,1:3x9 5x1" "-b 1,1,1,1:2x2 2x2 2x3 2x3" "-b 3+2:8x10 4x10" "-n 5+3+2:5x10 3x10 2x10" \
        "-b 3+2,1:8x10 4x4 2x6" "-b 1,1+2 -d 7,3:2x7 2x3 4x10" "-b 1+1,1 -d 10+2,8:2x10 2x2 2x8" \
        "-b 1+1,1,2 -d interleaved:2x10 2x4 2x3 4x3"; do
        lbg-train -q ${case%:*} "$lsf" >cb
        part=0
        for expected in ${case#*:}; do
            part=$((part + 1))
            [ "$(shape cb $part)" = "$expected" ]
        done
        run ! model-export -P $((part + 1)) cb
    done
}

@test "the summary gives the saved codebook's scores, within the set and held out" {
    train=$(features lsf train) test=$(features lsf test)
    for options in "-b 5" "-b 3,3 -W pa" "-b 3+3 -M 4 -W none"; do
        lbg-train $options -t "$test" "$train" >cb 2>log
        [ "$(wc -l <log)" -eq 1 ]
        near "$(summary sd_db <log)" "$(coded cb "$train" | eval-sd "$train" | figure sd_db)" 1e-4
        near "$(summary held_out_sd_db <log)" "$(coded cb "$test" | eval-sd "$test" | figure sd_db)" 1e-4
    done
    near "$(summary beta <log)" "$(eval-sd "$train" "$train" | figure frames) / 8" 0.01
    train=$(features mfcc train) test=$(features mfcc test)
    lbg-train -b 5 -t "$test" "$train" >cb 2>log
    near "$(summary dcep_db <log)" "$(coded cb "$train" | eval-pg "$train" | figure dcep_db)" 1e-4
    near "$(summary held_out_dcep_db <log)" "$(coded cb "$test" | eval-pg "$test" | figure dcep_db)" 1e-4
}

@test "sd weights are the default for LSFs, and weights and survivors lower the distortion" {
    train=$(features lsf train)
    lbg-train -b 4+4 -i 5 "$train" 2>default | model-export -P 2 >codewords
    lbg-train -b 4+4 -i 5 -W sd "$train" | model-export -P 2 | cmp - codewords
    for options in "-W none" "-M 1"; do
        holds "$(lbg-train -b 4+4 -i 5 $options "$train" 2>&1 >/dev/null | summary sd_db)" '>' "$(summary sd_db <default)"
    done
}

@test "a low beta draws one warning, with what would be enough" {
    feat-copy -n 2048 "$(features lsf test)" >few
    for options in "-b 4" "-b 3,3" "-b 4+4 -i 2" "-q -b 9"; do
        [ "$(lbg-train $options few 2>&1 >/dev/null | grep -c warning)" -eq 0 ]
    done
    lbg-train -b 5 few 2>log >/dev/null
    [ "$(wc -l <log)" -eq 2 ]
    grep 'warning: under 128 .* add 2048 vectors (0.7 minutes of speech), or use stages of at most 4 bits' log
    lbg-train -b 4,4 few 2>log >/dev/null
    [ "$(wc -l <log)" -eq 2 ]
    grep 'warning: under 256 .* splits of at most 3 bits' log
}

@test "a codebook that cannot be saved gets an error and no summary" {
    run -1 --separate-stderr lbg-train -b 8 -i 1 -o /dev/full "$(features lsf test)"
    [[ ${#stderr_lines[@]} -eq 1 && $stderr == *'No space left'* ]]
}

@test "as many vectors as codewords are coded without error" {
    feat-copy -n 1024 "$(features mfcc train)" >few
    lbg-train -b 10 few 2>log >/dev/null
    [ "$(summary beta <log) $(summary dcep_db <log)" = "1 0" ]
}

@test "-I takes vectors or a codebook, from a file or a pipe, and -i 0 keeps them" {
    lsf=$(features lsf test)
    feat-copy -n 50 "$lsf" >start
    lbg-train -I start -i 0 "$lsf" >kept
    model-export -f npy kept | feat-copy -f raw | cmp - <(feat-copy -f raw start)
    lbg-train -I <(cat start) -i 0 "$lsf" | cmp - kept
    lbg-train -v -I start -i 5 -e 0 "$lsf" >five 2>log
    [ "$(grep -c iteration log)" -eq 5 ]
    lbg-train -I start -i 2 -e 0 "$lsf" | lbg-train -I - -i 3 -e 0 "$lsf" | model-export | cmp - <(model-export five)

    lbg-train -b 3+3 -W pa -M 2 -i 1 "$lsf" >stages 2>before
    lbg-train -I stages -i 0 "$lsf" | pvq-encode -f text -c - "$lsf" | cmp - <(pvq-encode -f text -c stages "$lsf")
    holds "$(lbg-train -I stages "$lsf" 2>&1 >/dev/null | summary sd_db)" '<' "$(summary sd_db <before)"
}

@test "at the full size the error never rises, even when codewords are relocated" {
    numpy "y = random.normal(size=(1500, 3)) + 3 * random.normal(size=(7, 3))[random.integers(7, size=1500)]
y.astype('f4').tofile('y.f32')"
    for size in 5 9 13 17 25 45 85; do
        lbg-train -v -l 3 -n $size -e 0 -i 16 y.f32 2>log >/dev/null
        awk '$2 == "lloyd" { rose += n++ && $NF > 1.000001 * last; last = $NF } END { exit rose || n < 16 }' log
    done
}

@test "the codebook is the same bytes for any threads, from files or pipes, and differs by seed" {
    train=$(features lsf train)
    for options in "-b 9 -i 4" "-b 7,5 -W none" "-b 4+3,3 -d interleaved -i 3 -B 0.01" "-b 4+4 -i 3"; do
        lbg-train -q -j 1 $options "$train" >cb
        lbg-train -q -j 2 $options "$train" | cmp - cb
        lbg-train -q -j 7 $options < <(cat "$train") | cmp - cb
    done
    lbg-train -q -s 2 $options "$train" | model-export -P 1 >other
    run ! cmp other <(model-export -P 1 cb)
}

@test "every instruction set reaches the same distortion" {
    train=$(features lsf train)
    feat-copy -n 300 "$train" >start
    for isa in base avx2 avx512; do
        BWEKIT_ISA=$isa lbg-train -I start -i 3 -e 0 "$train" 2>$isa.log >/dev/null
        near "$(summary sd_db <$isa.log)" "$(summary sd_db <base.log)" 1e-3
    done
}

# bats test_tags=native
@test "a run that is killed and resumed writes the same bytes" {
    train=$(features lsf test)
    command="lbg-train -v -b 3+3 -e 0 -i 8 -S checkpoint"
    $command "$train" >whole 2>log
    # The signal comes with the given line: in growth, in the second stage, in joint refinement.
    for case in TERM:3 KILL:3 TERM:$(($(wc -l <log) - 12)) TERM:$(($(wc -l <log) - 4)); do
        run strace -o /dev/null -e trace=write -P "$PWD/progress" \
            -e "inject=write:signal=${case%:*}:when=${case#*:}" sh -c "exec $command -o cb $train 2>progress"
        [[ $status -ne 0 && ! -e cb && -e checkpoint ]]
        refuses 1 'checkpoint of other data or settings' $command -W pa "$train"
        $command "$train" 2>resumed | cmp - whole
        holds "$(wc -l <resumed)" '<' "$(wc -l <log)"
        [ ! -e checkpoint ]
    done
}

@test "constant columns, large means and tight clusters far apart give a correct codebook" {
    numpy "x = 1e4 * random.integers(2, size=(6000, 1)) + 1e-2 * random.normal(size=(6000, 2))
np.c_[x, np.full(6000, 7)].astype('f4').tofile('y.f32')"
    lbg-train -q -l 3 -n 40 y.f32 >cb
    model-export -f npy cb >codewords.npy
    pvq-encode -l 3 -c cb -f text y.f32 >indices
    numpy "y = np.fromfile('y.f32', 'f4').reshape(-1, 3).astype(float); codewords = np.load('codewords.npy')
errors = np.square(y[:, None] - codewords).sum(2); cells = np.loadtxt('indices', int)
assert np.allclose(errors[np.arange(6000), cells], errors.min(1), rtol=1e-5, atol=0)
assert len(set(cells)) == 40 and (codewords[:, 2] == 7).all() and errors.min(1).mean() < 2e-5"
}

@test "too few distinct vectors are refused with both counts" {
    numpy "np.tile(np.c_[np.arange(5), np.arange(5) % 2], (200, 1)).astype('f4').tofile('y.f32')"
    lbg-train -q -l 2 -n 5 -o cb y.f32
    refuses 1 'only 5 distinct vectors for 6 codewords' lbg-train -l 2 -n 6 y.f32
    refuses 1 'only 1000 vectors for 1048576 codewords' lbg-train -l 2 -b 20 y.f32
    refuses 1 'columns 1-1 .* only 2 distinct vectors for 4' lbg-train -l 2 -b 2,2 y.f32
    refuses 1 'stage 1 leaves .* only 1 distinct vector for 2' lbg-train -l 2 -n 5+2 y.f32
    head -c 64 y.f32 >start.f32
    refuses 1 'only 5 distinct vectors for 8 codewords' lbg-train -l 2 -I start.f32 y.f32
    numpy "random.normal(size=(100, 2)).astype('f4').tofile('rich.f32')"
    lbg-train -q -l 2 -n 6+2 rich.f32 >stages
    refuses 1 'only 5 distinct vectors for 6 codewords' lbg-train -l 2 -I stages y.f32
}

@test "bad options are usage errors" {
    lsf=$(features lsf test)
    refuses 2 '-b 40: .*0\.\.20' lbg-train -b 40 "$lsf"
    refuses 2 '-n 12abc: .*1\.\.1048576' lbg-train -n 12abc "$lsf"
    refuses 2 '-b 4,\+4' lbg-train -b 4,+4 "$lsf"
    refuses 2 '-b 4\+: ' lbg-train -b 4+ "$lsf"
    refuses 2 '-B 0.6: .*0\.\.0\.5' lbg-train -B 0.6 "$lsf"
    refuses 2 'one width for each part' lbg-train -b 4+4 -d interleaved "$lsf"
    refuses 2 'cannot be interleaved' pvq-train -b 2+2,2 -d interleaved "$lsf"
    refuses 2 'both give the size' lbg-train -b 4 -n 16 "$lsf"
    refuses 2 'one width for each part' lbg-train -b 4,4 -d 3,3,4 "$lsf"
    refuses 2 'one width for each part' lbg-train -b 4 -d 10 "$lsf"
    refuses 2 '-d 4,5 do not fit the 10 columns' lbg-train -b 4,4 -d 4,5 "$lsf"
    refuses 2 '6 parts do not fit the 5 columns' lbg-train -b 1,1,1,1,1,1 "$(features mfcc test)"
    refuses 2 '-M is for a multistage' lbg-train -M 4 "$lsf"
    refuses 2 'exceeds 2\^24' lbg-train -b 20+20 -M 256 "$lsf"
    refuses 2 'none.pa.sd' lbg-train -W flat "$lsf"
    refuses 2 'two inputs are standard input' lbg-train -I - <"$lsf"
    refuses 2 'another shape' lbg-train -b 4 -I "$FS1016" "$lsf"
}

@test "input that is damaged or does not belong together is refused" {
    lsf=$(features lsf test) mfcc=$(features mfcc test)
    head -c 50000 "$lsf" >cut.feat
    : >empty
    refuses 1 'cut.feat: .*cut short' lbg-train cut.feat
    refuses 1 'empty: .*empty' lbg-train empty
    refuses 1 'seems to be a' lbg-train "$FS1016"
    refuses 1 'sd weights need whole LSF vectors.*MFCC' lbg-train -W sd "$mfcc"
    refuses 1 'MFCCs.* does not match .*LSFs' lbg-train -t "$mfcc" "$lsf"
    refuses 1 'LSFs.* does not match .*MFCCs' lbg-train -I "$FS1016" "$mfcc"
    linear-train "$mfcc" >model
    refuses 1 'model: .*not a codebook' lbg-train -I model "$mfcc"
    bwe-predict -r -m model "$mfcc" | lbg-train -b 2 >residual.cb
    refuses 1 'residual of model.* does not match' lbg-train -I residual.cb "$mfcc"
}

@test "fs1016.cb holds its table's 34 bits, and codes LSFs of any window by nearest level" {
    for part in {1..10}; do
        model-export -K lsf:hz -P "$part" "$FS1016" | awk '{ printf "%s%.0f", (NR > 1 ? " " : ""), $1 } END { print "" }'
    done | diff - <(grep -v '^#' "$ROOT/data/fs1016.txt")
    lsf-extract -w 25 "$REFERENCE/clip8k.wav" >lsf
    feat-copy -f npy lsf >lsf.npy
    coded "$FS1016" lsf | feat-copy -f npy >coded.npy
    numpy "table = [np.array(line.split(), float) * np.pi / 4000 for line in open('$ROOT/data/fs1016.txt') if line[0] != '#']
assert sum(np.log2(len(levels)) for levels in table) == 34
nearest = [levels[abs(column[:, None] - levels).argmin(1)] for column, levels in zip(np.load('lsf.npy').T, table)]
assert abs(np.sort(nearest, 0).T - np.load('coded.npy')).max() < 0.0031"
}

@test "wide correlated vectors at a variable rate beat the same fixed rate" {
    numpy "r = np.random.default_rng(0)
x = r.normal(size=(6000, 12)) * np.arange(1, 13) ** -0.5 @ r.normal(size=(12, 200))
np.save('wide.npy', (x + r.normal(size=x.shape) / 3).astype('f4'))"
    lbg-train -q -b 4 wide.npy >fixed.cb
    lbg-train -q -b 7 -A 4 wide.npy >variable.cb
    holds "$(coded variable.cb wide.npy | eval-pg wide.npy | figure dcep_db)" '<' \
        "$(coded fixed.cb wide.npy | eval-pg wide.npy | figure dcep_db)"
    near "$(pvq-encode -q -c variable.cb wide.npy | bwe-info | awk '$1 == "bits_per_frame" { print $2 }')" 4 0.02
}
