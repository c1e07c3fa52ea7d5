# That no output is lost or left half made: aliases, descriptors, signals, syncing and launchers.
# shellcheck disable=SC2086 # commands are held in strings
load ../helpers

TRAINERS=("lbg-train -b 2" "gmm-train -n 2" "hmm-train -n 2" "mlp-train -n 4" "pvq-train -n 4 -b 1")

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && cp "$(made clip mfcc-extract -q "$REFERENCE/clip16k.wav")" feat
}

hidden() {
    find . -name '.bwekit*' -prune | wc -l
}

@test "the checkpoint may not be the output, however either is spelled and whether or not it exists" {
    mkdir -p sub/deep
    ln -s sub/deep down
    ln -s m dangling
    ln -s ../dangling sub/chain
    ln -s . here
    for alias in m ./m "$PWD/m" .//m sub/../m down/../../m dangling sub/chain here/m /proc/self/cwd/m; do
        run -2 gmm-train -n 2 -S "$alias" -o m feat
        run -2 gmm-train -n 2 -S m -o "$alias" feat
        [[ $output == *'-S needs a file of its own'* && ! -e m ]]
        echo old >m
        run ! gmm-train -n 2 -S "$alias" -o m feat
        [[ $(<m) == old ]]
        rm m
    done
    for trainer in "${TRAINERS[@]}"; do
        run -2 $trainer -S dangling -o sub/../m feat
    done
    run -1 sh -c 'gmm-train -n 2 -S m feat >m'
    run -1 sh -c 'gmm-train -n 2 -S m -o /dev/fd/5 feat 5>m'
    rm m
    # down/.. is sub, so these are two files.
    gmm-train -n 2 -S down/../m -o m feat
    [[ -s m && ! -e sub/m ]]
}

@test "neither the checkpoint nor the output may be an input, the start or the held-out data" {
    gmm-train -n 2 -o start feat
    cp feat held
    cksum feat held start >before
    for file in feat held start; do
        ln -sf $file soft
        ln -f $file hard
        for alias in ./$file soft hard; do
            refuses 1 "$file: is both an input and the checkpoint" gmm-train -I start -t held -S $alias feat
            run -1 gmm-train -I start -t held -o $alias feat
        done
    done
    refuses 1 'standard input: is both' gmm-train -S ./feat <feat
    cksum feat held start | cmp - before
    for option in -I -t; do
        run -1 gmm-train $option ./absent -o absent feat
        refuses 1 'absent: cannot open' gmm-train $option ./absent -S absent feat
        [ ! -e absent ]
    done
}

@test "a checkpoint is a regular file, and one behind a symlink is removed in the end" {
    mkfifo fifo
    refuses 2 'a file of its own' gmm-train -n 2 -S - feat
    for path in fifo /dev/null . /dev/fd/5; do
        refuses 1 'must be a regular file' gmm-train -n 2 -S $path feat 5>five
    done
    ln -s real link
    gmm-train -n 2 -S link -o m feat
    [[ -L link && ! -e real && -s m ]]
}

@test "a name that is too long is refused before training" {
    run -1 gmm-train -v -n 2 -o "$(printf %0300d 0)" feat
    [[ ${#lines[@]} -eq 1 && $output == *'File name too long' ]]
}

@test "a descriptor is written where it stands, whether or not it appends" {
    feat-copy -f text -o text feat
    ln -s /dev/fd/5 link
    for path in /dev/fd/5 /proc/self/fd/5 /proc/thread-self/fd/5 /dev/fd/../fd/5 link /dev/stdout /dev/stderr; do
        around="echo head >&5; feat-copy -q -f text -o $path feat; echo tail >&5"
        redirect=''
        [[ $path != /dev/stdout ]] || redirect='>&5'
        [[ $path != /dev/stderr ]] || redirect='2>&5'
        echo old >log
        sh -ec "{ $around; } 5>>log $redirect"
        cmp log <(echo old && echo head && cat text && echo tail)
        sh -ec "{ $around; } 5>log $redirect"
        cmp log <(echo head && cat text && echo tail)
    done
    # A file that has lost its name, and a descriptor that only another process has.
    exec 5>gone
    exec 6<gone
    rm gone
    feat-copy -f text -o /dev/fd/5 feat
    shell=$BASHPID
    (exec 5>&- && feat-copy -f text -o "/proc/$shell/fd/5" feat)
    cat text text | cmp - /dev/fd/6
    [ -z "$(find . -name 'gone*')" ]
}

@test "a descriptor that is closed, open for reading or an input is refused" {
    cp feat before
    echo old >log
    run -1 feat-copy -o /dev/fd/5 feat 5<log
    run -1 sh -c 'feat-copy -o /dev/fd/3 feat 3>&-'
    [[ $output == *'not open' ]]
    run -1 sh -c 'feat-copy -o /dev/fd/5 feat 5>>feat'
    [[ $(<log) == old ]]
    cmp feat before
}

# start_copy OUTPUT: starts a copy that has written several utterances and waits for the end of its
# input, which descriptor 5 holds open. A background job would otherwise ignore SIGINT and SIGQUIT.
start_copy() {
    rm -f fifo && mkfifo fifo
    env --default-signal feat-copy -q -f raw -o "$1" fifo 3>&- &
    exec 5>fifo
    # This is more than the batch that feat-copy reads before it writes.
    head -c -16 "$(made dense mfcc-extract -q -p 10 "$DEMO/train")" >&5
    timeout 20 sh -c 'until find . -path "*/.bwekit*" -type f -size +0 | grep -q .; do sleep 0.01; done'
}

# end_copy SIGNAL
end_copy() {
    local status=0
    kill -"$1" $!
    wait $! || status=$?
    exec 5>&-
    [ "$status" -eq $((128 + $(kill -l "$1"))) ]
}

# bats test_tags=native
@test "a signal leaves the old file or directory as it was, and nothing else" {
    ulimit -c 0
    mkdir -p old/en
    echo old | tee file >old/en/vm-newuser.f32
    for signal in HUP INT QUIT TERM PIPE XCPU ALRM USR1 USR2; do
        for target in file old/ new/; do
            start_copy $target
            end_copy $signal
            [ "$(find . | LC_ALL=C sort | xargs)" = '. ./feat ./fifo ./file ./old ./old/en ./old/en/vm-newuser.f32' ]
        done
    done
    [ "$(cat file old/en/*)" = $'old\nold' ]
}

@test "the limit on file size is an error that leaves nothing" {
    test=$(features mfcc test)
    for target in new new/; do
        run -1 bash -c "ulimit -f 8; feat-copy -o $target $test"
        [[ $output == *' new'*'File too large' && $output != *.bwekit* && ! -e new && $(hidden) -eq 0 ]]
    done
}

# bats test_tags=native
@test "what SIGKILL leaves is removed by the next run, and what a live job holds is not" {
    for target in file folder/; do
        start_copy $target
        feat-copy -o $target "$(features mfcc test)"
        [ "$(hidden)" -eq 1 ]
        find . -path '*/.bwekit*' -prune -o -type f -exec cksum {} + >"$BATS_FILE_TMPDIR/before"
        end_copy KILL
        find . -path '*/.bwekit*' -prune -o -type f -exec cksum {} + | cmp - "$BATS_FILE_TMPDIR/before"
        [ "$(hidden)" -eq 1 ]
        feat-copy -o $target "$(features mfcc test)"
        [ "$(hidden)" -eq 0 ]
    done
}

@test "jobs that write one file or one directory at the same time all succeed" {
    for job in {1..8}; do
        (for round in {1..10}; do
            feat-copy -q -o same feat && cmp same feat &&
                echo "$job-$round [ 1 2 ]" | feat-copy -q -T ark -f text -o folder/ || echo "$job" >>failed
        done) &
        jobs+=($!)
    done
    wait "${jobs[@]}"
    [[ ! -e failed && $(find folder -type f | wc -l) -eq 80 && $(hidden) -eq 0 ]]
}

@test "a file that is replaced in a directory keeps its permissions" {
    echo 'a [ 1 ]' | feat-copy -T ark -f text -o folder/
    chmod 600 folder/a.txt
    echo 'a [ 2 ]' | feat-copy -T ark -f text -o folder/
    [[ $(stat -c %a folder/a.txt) == 600 && $(<folder/a.txt) == 2 ]]
}

RENAME='/^rename'

# bats test_tags=native
@test "a signal while files move into place lets them all move, and one in a save leaves nothing" {
    run -130 env --default-signal strace -o /dev/null -e inject="$RENAME":signal=INT:when=2 \
        feat-copy -o folder/ "$(features mfcc test)"
    [[ $(find folder -type f | wc -l) -eq 11 && $(hidden) -eq 0 ]]
    run -129 env --default-signal strace -o /dev/null -e inject=fsync:signal=HUP:when=1 \
        gmm-train -n 2 -S checkpoint -o m feat
    [[ ! -e checkpoint && ! -e m && $(hidden) -eq 0 ]]
}

# disk_calls COMMAND...: its syncs, renames and removals of the checkpoint, with the name of each file.
disk_calls() {
    strace -o calls -y -z -e trace="fsync,fdatasync,syncfs,sync,$RENAME,/^unlink" "$@"
    sed -En 's/^[a-z]*sync[a-z]*\(.*\/([^/]*)>.*/sync:\1/p; s/^rename.*"([^"]*)".*/rename:\1/p
             s/^unlink.*"(.*checkpoint)".*/remove:\1/p' calls | sed 's/\.bwekit-.*/new/' | xargs
}

# bats test_tags=native
@test "results and checkpoints are synced around their rename, and features are not" {
    mkdir a b
    saved='sync:new rename:b/checkpoint sync:b '
    for trainer in "${TRAINERS[@]}"; do
        [[ $(disk_calls $trainer -q -i 1 -S b/checkpoint -o a/m feat) =~ \
            ^($saved)+'sync:new rename:a/m sync:a remove:b/checkpoint'$ ]]
    done
    [ "$(disk_calls linear-train -o a/m feat)" = 'sync:new rename:a/m sync:a' ]
    [[ $(disk_calls gmm-train -q -n 2 -S b/checkpoint -o /dev/fd/5 feat 5>five) == *'sync:five remove:b/checkpoint' ]]
    [ "$(disk_calls feat-copy -q -o copy feat)" = rename:copy ]
    [[ $(disk_calls feat-copy -q -o folder/ "$(features mfcc test)") =~ ^(rename:[^ ]* ?){11}$ ]]
}

# bats test_tags=native
@test "a model that cannot be synced replaces nothing, and its checkpoint is kept" {
    "${CC:-cc}" -D_GNU_SOURCE -shared -fPIC -o faults.so "$BATS_TEST_DIRNAME/faults.c"
    gmm-train -n 2 -i 0 -o start feat
    echo old >m
    # One iteration saves one checkpoint, which takes two syncs.
    run -1 env LD_PRELOAD="$PWD/faults.so" FAULT=sync FAULT_AT=3 gmm-train -I start -i 1 -S checkpoint -o m feat
    [[ $output == 'gmm-train: m: cannot write: Input/output error' && $(<m) == old && -s checkpoint ]]
    [ "$(hidden)" -eq 0 ]
}

# bats test_tags=native
@test "a checkpoint whose state is impossible is refused, though its checksum is good" {
    # Each case gives a trainer, and the place and new value of a word before the file's checksum:
    # a variance that is NaN, a sampling step of 0, and more codewords than were asked for.
    for case in "gmm-train -n 2 -I start/-20/0x7ff80000" "lbg-train -b 3/-56/0" "lbg-train -b 3/-64/9"; do
        IFS=/ read -r trainer place value <<<"$case"
        gmm-train -q -n 2 -i 0 -o start feat
        rm -f checkpoint
        run strace -o /dev/null -e inject="$RENAME":signal=TERM:when=1 $trainer -S checkpoint -o m feat
        numpy "import zlib, struct; b = bytearray(open('checkpoint', 'rb').read()[:-4])
struct.pack_into('<I', b, len(b) + $place, $value)
open('checkpoint', 'wb').write(b + struct.pack('<I', zlib.crc32(b)))"
        refuses 1 'checkpoint: is damaged: no training reaches' $trainer -S checkpoint feat
    done
}

@test "without MPI, tasks of a launcher train on their own and say so, and job arrays say nothing" {
    [ ! -e "$BUILD/with-mpi" ] || skip 'built with MPI'
    gmm-train -n 2 -o alone feat
    for variable in SLURM_STEP_NUM_TASKS OMPI_COMM_WORLD_SIZE PMI_SIZE; do
        env $variable=4 gmm-train -n 2 feat 2>log | cmp - alone
        grep -q 'one of 4 tasks.*MPI=1' log
    done
    SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_ARRAY_TASK_ID=3 gmm-train -n 2 feat 2>log | cmp - alone
    run ! grep -q warning log
}
