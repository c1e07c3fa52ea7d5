# The trainers under mpirun, in a build with MPI=1.
# shellcheck disable=SC2086 # commands are held in strings
load ../helpers

TRAINERS=("lbg-train -b 5" "lbg-train -b 3+3" "gmm-train -n 9" "gmm-train -F -n 3" "hmm-train -n 3x2")
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

ranks() {
    timeout 20 mpirun --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n "$@" </dev/null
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
