#!/usr/bin/env bats
load ../helpers

F=$BATS_FILE_TMPDIR

setup_file() {
    set -o pipefail
    cd "$F" || return
    train=$(corpus mfcc libri-train)
    ln -s "$(corpus mfcc libri-test)" test.feat
    gmm-train -q -n 64 "$train" >g64.model
    bwe-predict -q -r -m g64.model "$train" | lbg-train -q -b 8 >g64.cb
    pvq-encode -q -m g64.model -c g64.cb test.feat >test.bits
    feat-copy -q -d x test.feat >x.feat
}

CODER=(-q -m "$F/g64.model" -c "$F/g64.cb")

@test "GMM 64 + VQ at 8 bits is within 1.92 dB, decoded from x alone" {
    holds "$(pvq-decode "${CODER[@]}" -x "$F/x.feat" "$F/test.bits" | eval-pg "$F/test.feat" |
        figure dcep_db)" '<=' 1.92
}

@test "with 5% of frames lost it is within 2.7 dB, and within 3.05 if their x is repeated" {
    lossy() {
        pvq-decode "${CODER[@]}" -x "$F/x.feat" -E 0.05 "$@" "$F/test.bits" | eval-pg "$F/test.feat" | figure dcep_db
    }
    holds "$(lossy)" '<=' 2.7
    holds "$(lossy -X repeat)" '<=' 3.05
}

@test "the bitstream holds 8 bits a frame, and under 0.15 more for its header, names and blocks" {
    frames=$(bwe-info "$F/test.feat" | awk '$1 == "frames" { print $2 }')
    holds "$(wc -c <"$F/test.bits")" '>' "$frames"
    holds "$(wc -c <"$F/test.bits")" '<' $((frames * 815 / 800))
}

@test "encoding and decoding write the same bytes on 1, 2 and 7 threads" {
    for threads in 1 2 7; do
        pvq-encode -j $threads "${CODER[@]}" "$F/test.feat" | cmp - "$F/test.bits"
        pvq-decode -j $threads "${CODER[@]}" -E 0.05 -B 0.01 -x "$F/x.feat" "$F/test.bits" >$threads.feat
        cmp 1.feat $threads.feat
    done
}

@test "8 bits beat the prediction alone, by an interval that excludes 0" {
    bwe-predict -q -m "$F/g64.model" "$F/x.feat" >blind.feat
    pvq-decode "${CODER[@]}" -x "$F/x.feat" "$F/test.bits" | eval-pg "$F/test.feat" - blind.feat >table
    holds "$(figure diff_low_db <table)" '>' 10
}
