# The Slurm recipe on a one-node cluster of its own, at the loopback address. recipe.bats needs no Slurm.
load ../helpers

setup_file() {
    local home node
    PATH=$PATH:/usr/sbin
    command -v slurmctld >/dev/null || return 0
    home=$(mktemp -d) node=$(hostname -s)
    export SLURM_CONF=$home/slurm.conf
    chmod 755 "$home"
    mkdir "$home/state" "$home/spool"
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=26817
SlurmdPort=26818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
    mungekey --create --keyfile="$home/munge.key"
    munged --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
        --pid-file="$home/munged.pid" --log-file="$home/munged.log" --seed-file="$home/seed" 3>&-
    slurmctld 3>&-
    slurmd 3>&-
    timeout 30 sh -c 'until sinfo -h -o %t | grep -qx idle; do sleep 0.2; done'
}

teardown_file() {
    local home
    command -v slurmctld >/dev/null || return 0
    home=$(dirname "$SLURM_CONF")
    scancel --user="$(id -un)" || true
    for daemon in slurmd slurmctld munged; do
        pid=$(cat "$home/$daemon.pid") && kill "$pid" && timeout 10 tail --pid="$pid" -s 0.1 -f /dev/null
    done
    rm -rf "$home"
}

setup() {
    command -v slurmctld >/dev/null || skip 'Slurm is not installed'
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
}

submit() {
    SHARDS=3 RANKS=2 OMPI_MCA_btl=self,vader "$ROOT/recipes/slurm/extract-and-train" list exp "$@"
}

drain() {
    timeout 120 sh -c 'while squeue -h | grep -q .; do sleep 0.2; done'
}

@test "the recipe extracts shards, trains over them on two ranks, and resumes after a stop" {
    find "$DEMO/train" -name '*.flac' | sort >list
    job=$(submit gmm-train -v -n 64 -i 2000 -e 0)
    timeout 60 sh -c 'until grep -qs "em 64, iteration 5:" exp/train.log; do sleep 0.02; done'
    scancel --signal=TERM "$job"
    drain
    [[ -e exp/checkpoint && ! -e exp/model ]]
    submit gmm-train -v -n 64 -i 2000 -e 0
    drain
    tail -n 3 exp/train.log
    [ "$(grep -c ': frames 21581 iterations 2000 ' exp/train.log)" -eq 1 ]
    run ! grep -q 'iteration 4:' exp/train.log
    test=$(features mfcc test)
    holds "$(bwe-predict -m exp/model "$test" | eval-pg "$test" | figure pg_db)" '>' 4
}

@test "a bad file fails its shard, and nothing is trained" {
    { find "$DEMO/test" -name '*.flac' && echo missing.wav; } >list
    submit lbg-train -b 4
    drain
    grep -q missing.wav exp/shards-*/extract-*.log
    [ ! -e exp/model ]
}
