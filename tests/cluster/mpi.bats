# The trainers under mpirun, in a build with MPI=1.
# shellcheck disable=SC2086 # commands are held in strings
load ../helpers

TRAINERS=("lbg-train -b 5" "lbg-train -b 3+3" "lbg-train -b 3+2,2 -d interleaved -B 0.01" "lbg-train -b 6 -A 4" "gmm-train -n 9" "gmm-train -F -n 3" "hmm-train -n 3x2")
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

ranks() {
    timeout 60 mpirun --oversubscribe --mca mpi_yield_when_idle 1 --mca btl self,vader \
        --mca oob_tcp_if_include lo -n "$@" </dev/null
}

shards() {
    for voice in en fr it ru; do
        mfcc-extract -q -o $voice.feat "$DEMO/train/$voice"
    done
}

score() {
    tail -n 1 | grep -oE ' (log_likelihood|dcep_db) [^ ]*' | cut -d' ' -f3
}

@test "from the same start, 1, 2, 3 and 5 ranks reach the same score" {
    shards
    for trainer in "${TRAINERS[@]}"; do
        $trainer -q -i 1 -o start ./*.feat
        command="${trainer%% *} -I start -i 5 -e 0 -o model"
        [[ $trainer != *-A* ]] || command+=" -A ${trainer##*-A }"
        alone=$($command ./*.feat 2>&1 | score)
        for count in 1 2 3 5; do
            rm model
            near "$(ranks $count $command ./*.feat 2>&1 | score)" "$alone" "1e-4 * ${alone#-}"
            bwe-info model >/dev/null
        done
    done
}

@test "from LBG, ranks train as good a model as one process" {
    shards
    for trainer in "${TRAINERS[@]}"; do
        alone=$($trainer -o model ./*.feat 2>&1 | score)
        near "$(ranks 3 $trainer -o model ./*.feat 2>&1 | score)" "$alone" "0.01 * ${alone#-}"
    done
}

@test "ranks divide the files of a directory as they do those that are named" {
    mkdir all
    (cd all && shards && echo 7 >en.len)
    ranks 3 gmm-train -q -n 4 -o named all/*.feat
    ranks 3 gmm-train -q -n 4 -o model all
    cmp model named
}

@test "training for prediction is refused over ranks, and goes on from their model in one process" {
    shards
    run -2 ranks 2 gmm-train -P -n 4 -o model ./*.feat
    [[ $output == *"in one process"*"2 ranks"* && ! -e model ]]
    ranks 2 gmm-train -q -n 4 -o em ./*.feat
    holds "$(gmm-train -P -I em -i 0 -o model ./*.feat 2>&1 | summary pg_db)" '>' 3
}

@test "an error on one rank ends all of them with its message" {
    shards
    head -c 100000 fr.feat >short
    mfcc-extract -q -w 25 -o other "$DEMO/test"
    for trainer in lbg-train gmm-train hmm-train; do
        for case in "short:cut short" "other:does not match" "missing:cannot open"; do
            run -1 ranks 2 $trainer -o model en.feat "${case%:*}"
            [[ $output == *"$trainer: ${case%:*}"*"${case#*:}"* && ! -e model ]]
            run ! compgen -G '.bwekit-*'
        done
        run -2 ranks 2 $trainer -o model
        [[ $output == *"cannot share standard input"* ]]
    done
}

@test "ranks whose files hold no frames change nothing" {
    shards
    sox "$REFERENCE/clip16k.wav" short.wav trim 0 0.01
    mfcc-extract -q -o none short.wav
    for trainer in "${TRAINERS[@]}"; do
        $trainer -q -o alone none en.feat none
        ranks 4 $trainer -q -o model none en.feat none
        cmp model alone
        run -1 ranks 2 $trainer -o empty none none
        [[ $output == *"none: holds no frames"* && ! -e empty ]]
    done
}

@test "ranks take the mixtures of formats that one process takes, and give its layout and score" {
    shards
    feat-copy -q -f npy -o fr.npy fr.feat
    feat-copy -q -f raw -o it.raw it.feat
    feat-copy -q -f htk -o ru.htk <(feat-copy -q -N 1 ru.feat)
    for trainer in "lbg-train -b 4" "gmm-train -n 4" "hmm-train -n 3"; do
        $trainer -q -i 1 -o start en.feat
        command="${trainer%% *} -l 15+5 -I start -i 3 -e 0"
        for files in "en.feat fr.npy it.raw ru.htk" "fr.npy ru.htk en.feat it.raw"; do
            alone=$($command -o alone $files 2>&1 | score)
            near "$(ranks 3 $command -o model $files 2>&1 | score)" "$alone" "1e-4 * ${alone#-}"
            diff <(bwe-info model | grep -E ^layout) <(bwe-info alone | grep -E ^layout)
        done
    done
}

@test "ranks refuse the mixtures that one process refuses, also behind a foreign file" {
    shards
    feat-copy -q -f npy -o fr.npy fr.feat
    feat-copy -q -n 100 -o sampled en.feat
    mfcc-extract -q -w 25 -o window "$REFERENCE/clip16k.wav"
    mfcc-extract -q -p 10 -o hop "$REFERENCE/clip16k.wav"
    lsf-extract -q -o lsf "$REFERENCE/clip16k.wav"
    for odd in window hop sampled lsf; do
        refuses 1 "$odd .*does not match" gmm-train -n 2 -l 15+5 fr.npy en.feat $odd
        for count in 2 3; do
            run -1 ranks $count gmm-train -n 2 -l 15+5 -o model fr.npy en.feat $odd
            [[ $output == *"$odd "*"does not match"* && ! -e model ]]
        done
    done
}

@test "a task that was launched with others but is alone refuses to train" {
    mfcc-extract -q -o feat "$REFERENCE/clip16k.wav"
    for trainer in lbg-train gmm-train hmm-train; do
        for variable in SLURM_STEP_NUM_TASKS OMPI_COMM_WORLD_SIZE PMI_SIZE; do
            export $variable=3
            refuses 1 "one of 3 tasks.*alone.*$variable" $trainer -q feat
            unset $variable
        done
    done
    # MPI starts, and is a job of one rank.
    run -1 ranks 1 env OMPI_COMM_WORLD_SIZE=3 gmm-train -n 2 -o model feat
    [[ $output == *"one of 3 tasks"* && ! -e model ]]
    # A command in a batch script or a job array, a step of one task, and mpirun within a step.
    SLURM_NTASKS=3 SLURM_PROCID=0 SLURM_ARRAY_TASK_ID=2 gmm-train -n 2 -o model feat
    SLURM_NTASKS=3 SLURM_STEP_NUM_TASKS=1 gmm-train -n 2 feat | cmp - model
    ranks 1 env SLURM_STEP_NUM_TASKS=3 gmm-train -n 2 -o again feat
    cmp again model
}

@test "ranks that do not see the same checkpoint refuse to go on" {
    shards
    mkdir 0 1
    # Each rank works in a directory of its own, as if on its node's disk.
    # shellcheck disable=SC2016 # each rank's shell expands these
    apart=(sh -c 'cd $PMIX_RANK; exec "$@"' -)
    command="gmm-train -n 4 -S checkpoint -o ../model ../en.feat ../fr.feat"
    run ! ranks 2 "${apart[@]}" strace -o /dev/null -e inject=/^rename:signal=TERM:when=1 $command
    [[ -e 0/checkpoint && ! -e 1/checkpoint ]]
    run -1 ranks 2 "${apart[@]}" $command
    [[ $output == *"do not all see the same checkpoint"* && ! -e model ]]
}

@test "ranks that are stopped go on from their checkpoint to the same bytes" {
    shards
    command="gmm-train -v -n 64 -i 1500 -e 0 -S checkpoint -o model en.feat fr.feat"
    ranks 2 $command 2>/dev/null
    mv model whole
    # shellcheck disable=SC2016 # each rank's shell expands these
    ranks 2 sh -c 'echo $$ >pid.$PMIX_RANK; exec "$@"' - $command 2>log 3>&- &
    until grep -q 'em 64, iteration 5:' log; do sleep 0.01; done
    kill -TERM "$(<pid.1)"
    wait $! && false
    grep -q 'the same command goes on' log
    [ ! -e model ]
    ranks 2 $command 2>log
    run ! grep -q 'iteration 4:' log
    cmp model whole
}
