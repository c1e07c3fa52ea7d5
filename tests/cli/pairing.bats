#!/usr/bin/env bats
# Every tool that pairs two streams: their names, and their hops.
load ../helpers

CODER=$ROOT/data/models/layer300.pvq

# Equally long utterances a, b and c, and the streams abc and bca of them.
make_streams() {
    local name start=0
    for name in a b c; do
        sox "$REFERENCE/clip16k.wav" $name.wav trim "$start" 0.6
        start=$(awk "BEGIN { print $start + 0.6 }")
    done
    mfcc-extract -q -o abc a.wav b.wav c.wav
    mfcc-extract -q -o bca b.wav c.wav a.wav
}

# named NAME...: an archive in which utterance number i is the one frame "i".
named() {
    local count=0
    for name; do
        echo "$name [ $((++count)) ]"
    done
}

# pairs 'NAME...' 'NAME...'
# shellcheck disable=SC2086 # the names are split on purpose
pairs() {
    named $1 >first.ark
    named $2 >second.ark
    eval-pg first.ark second.ark
}

@test "every tool refuses utterances in another order, with both names, and -O pairs them" {
    make_streams
    lsf-extract -q -o abc.lsf a.wav b.wav c.wav
    lsf-extract -q -o acb.lsf a.wav c.wav b.wav
    pvq-encode -q -c "$CODER" -o bits abc
    refuses 1 "utterance 1 is 'a' in abc, but 'b' in bca.* -O" eval-pg abc bca
    refuses 1 "utterance 1 is 'a' in abc, but 'b' in bca.* -O" eval-pg abc abc bca
    refuses 1 "utterance 2 is 'b' in abc.lsf, but 'c' in acb.lsf.* -O" eval-sd abc.lsf acb.lsf
    refuses 1 "'b' in bca, but 'a' in abc.* -O" feat-copy -x bca abc
    refuses 1 "'b' in bca, but 'a' in bits.* -O" pvq-decode -c "$CODER" -x bca bits

    feat-copy -q -f npy -o abc.npy abc
    feat-copy -q -f npy -o bca.npy bca
    [ "$(eval-pg -O abc abc bca | figure rival_pg_db)" = "$(eval-pg -l 15+5 abc.npy bca.npy | figure pg_db)" ]
    [ "$(eval-sd -O -u abc.lsf acb.lsf | figure sd_db)" = 0.0000 ]
    feat-copy -O -x bca -f text abc |
        cmp - <(paste -d ' ' <(feat-copy -d x -f text bca) <(feat-copy -d y -f text abc))
    pvq-decode -O -c "$CODER" -x bca bits | feat-copy -f raw |
        cmp - <(pvq-encode -c "$CODER" -f text abc | pvq-decode -c "$CODER" -T text -x bca | feat-copy -f raw)
}

@test "only the name after the last slash counts, and only among several utterances" {
    pairs 'wide/s1/a wide/s2/a wide/b' 'narrow/s1/a narrow/s2/a b'
    pairs 'a a b' 'a a b'
    pairs original decoded
    run -1 pairs 'a b' 'a c'
    run -1 pairs 'a b' 'c b'
    run -1 pairs 'a b' 'c d'
    run -1 pairs 'a b' 'xa xb'
    run -1 pairs 'x/a x/b x/c' 'y/a y/b y/d'
    [[ $output == *"utterance 3 is 'x/c' in first.ark, but 'y/d' in second.ark"* ]]
}

@test "speakers in another order are refused, although their sentences have the same name" {
    run -1 pairs 's1/sa1 s2/sa1' 's2/sa1 s1/sa1'
    [[ $output == *"'s1/sa1' in first.ark, but 's2/sa1' in second.ark"* ]]
    run -1 pairs 's0/sa1 s1/sa1 s2/sa1 s3/sa1' '/htk/s0/sa1 /htk/s2/sa1 /htk/s3/sa1 /htk/s1/sa1'
}

@test "names still agree after an archive, a script file, a directory or a pipe" {
    make_streams
    mv a.wav 'a 1.5.wav'
    mfcc-extract -q -o ours 'a 1.5.wav' b.wav
    feat-copy -q -f ark -o ours.ark ours
    echo 'a%201.5 ours.ark:8' >list.scp
    echo "b ours.ark:$((8 + 15 + 30 * 80 + 2))" >>list.scp
    feat-copy -q -f htk -o htk/ ours
    feat-copy -q -l 15+5 -o from-htk htk/*
    cat <(mfcc-extract -q <'a 1.5.wav') <(mfcc-extract -q <(cat b.wav)) >piped
    for other in ours.ark list.scp from-htk piped; do
        [ "$(eval-pg -l 15+5 ours $other | figure pg_db)" = inf ]
    done
}

@test "files without names pair whatever they are called, unless they show another order" {
    make_streams
    feat-copy -q -d y -f npy -o y/ abc
    cp y/a.npy 1.npy && cp y/b.npy 2.npy && cp y/c.npy 3.npy
    feat-copy -x abc -f raw 1.npy 2.npy 3.npy | cmp - <(feat-copy -f raw abc)
    refuses 1 "'a' in abc, but 'y/b' in y/b.npy.* -O" feat-copy -x abc y/{b,c,a}.npy
    refuses 1 "'b' in abc, but '3' in 3.npy.* -O" feat-copy -x abc y/a.npy 3.npy 2.npy

    for name in a b c; do
        mfcc-extract -q $name.wav | pvq-encode -q -c "$CODER" -f text -o $name.txt
    done
    cat a.txt b.txt >start.txt
    cp c.txt end.txt
    decode=(pvq-decode -c "$CODER" -T text -x abc)
    pvq-encode -c "$CODER" abc | pvq-decode -c "$CODER" -x abc >decoded
    "${decode[@]}" {a,b,c}.txt | cmp - decoded
    "${decode[@]}" start.txt end.txt | cmp - decoded
    refuses 1 "'a' in abc, but 'b' in b.txt.* -O" "${decode[@]}" {b,a,c}.txt
}

@test "a hop that HTK has rounded agrees with ours, and one of a sample more does not" {
    for rate in 11025 12345 22050 44100; do
        sox -V1 "$REFERENCE/clip16k.wav" -r 44100 clip.wav
        lsf-extract -q -r $rate -p 10 -o ours clip.wav
        feat-copy -q -f htk -o rounded.htk ours
        cp rounded.htk nominal.htk
        printf '\0\1\206\240' | dd of=nominal.htk bs=4 seek=1 conv=notrunc status=none
        for file in rounded.htk nominal.htk; do
            [ "$(eval-sd -K lsf:$rate ours $file | figure sd_db)" = 0.0000 ]
            feat-copy -q -K lsf:$rate -o /dev/null $file ours $file
        done
        hop=$(bwe-info ours | awk -v rate=$rate '$1 == "hop_ms" { print $2 + 1000 / rate }')
        lsf-extract -q -r $rate -p "$hop" clip.wav | feat-copy -q -f htk -o longer.htk
        refuses 1 'hops must be equal' eval-sd -K lsf:$rate ours longer.htk
    done
}

@test "a coder with memory takes its own features back from HTK" {
    lsf-extract -q -r 11025 -o ours "$REFERENCE/clip16k.wav"
    feat-copy -q -f htk -o ours.htk ours
    pvq-train -q -b 2 -n 4 -i 1 -o coder ours
    pvq-encode -c coder -K lsf:11025 ours.htk | pvq-decode -c coder | eval-sd ours >table
    pvq-encode -c coder ours | pvq-decode -c coder | eval-sd ours | cmp - table
}
