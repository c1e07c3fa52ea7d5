#!/usr/bin/env bats
# Extraction and synthesis on whole sets of real speech.
load ../helpers
load ../synthesis

# joined SET: the path of all its speech as one file.
joined() {
    local path=$BATS_RUN_TMPDIR/$1.wav files
    mapfile -t files < <(find "$SPEECH/$1" -name '*.flac' | LC_ALL=C sort)
    [ -e "$path" ] || sox "${files[@]}" "$path"
    echo "$path"
}

@test "each set has the frames that its samples hold" {
    for expected in libri-train:243546 libri-test:39618 an4-test:17850; do
        [ "$(bwe-info "$(corpus mfcc "${expected%:*}")" | awk '$1 == "frames" { print $2 }')" = "${expected#*:}" ]
    done
}

@test "bwe-synth -y gives the envelope within 2 dB, and keeps the lower band to 40 dB" {
    for set in libri-test an4-test; do
        mfcc-extract -q "$(joined $set)" >asked
        sox -R -V1 "$(joined $set)" -r 8000 plain.wav
        sox -R -V1 "$(joined $set)" -r 8000 -e u-law telephone.wav sinc 300-3400
        for input in plain telephone; do
            bwe-synth -q -y asked -o out.wav $input.wav
            dcep=$(mfcc-extract -q out.wav | eval-pg -q asked | figure dcep_db)
            match=$(lower_band_match $input.wav out.wav)
            echo "# $set, $input: dcep_db $dcep, lower band $match dB" >&3
            holds "$dcep" '<=' 2
            holds "$match" '>=' 40
        done
    done
}

@test "a stream of any length fits in 32 MB" {
    for command in mfcc-extract lsf-extract "bwe-synth -m $(made linear linear-train -q "$(corpus mfcc libri-test)")"; do
        # shellcheck disable=SC2086 # the command has words
        sox -V1 "$(joined libri-test)" -t wav - repeat 9 |
            /usr/bin/python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' $command -q -j 2 >peak
        echo "# ${command%% *}: $(cat peak) kB" >&3
        holds "$(cat peak)" '<=' 32000
    done
}
