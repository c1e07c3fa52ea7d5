#!/usr/bin/env bats
# Kaldi's own programs judge our reading and writing. KALDI is the directory that holds them.
load ../helpers

kaldi() {
    "$KALDI/$1" --print-args=false "${@:2}"
}

# same_values A B TOLERANCE: two inputs of ours have the same names and, nearly, the same values.
same_values() {
    diff <(bwe-info -u "$1") <(bwe-info -u "$2")
    paste -d ' ' <(feat-copy -q -f text "$1") <(feat-copy -q -f text "$2") | awk -v most="$3" '
        { for (i = 1; i <= NF / 2; i++) if (($i - $(i + NF / 2)) ^ 2 > most ^ 2) bad = 1 }
        END { exit bad || !NR }'
}

ours() {
    made ark feat-copy -q -f ark "$(features mfcc test)"
}

@test "Kaldi rewrites our archive to the same bytes" {
    kaldi copy-feats "ark:$(ours)" ark:- | cmp - "$(ours)"
}

@test "Kaldi takes our keys and our empty utterances" {
    echo '1 2' >$'a b\tc.txt'
    printf 'none [ ]\n' >none.ark
    feat-copy -l 2 -f ark none.ark a*.txt >odd.ark
    [ "$(kaldi copy-feats ark:odd.ark ark,t:- | xargs)" = 'none [ ] a%20b%09c [ 1 2 ]' ]
}

@test "we read every compression as Kaldi does" {
    for method in 1 2 3 4 5 6 7; do
        (echo 'first [ ]' && cat "$(ours)" && echo 'last [ ]') |
            kaldi copy-feats ark:- ark:plain.ark
        kaldi copy-feats --compress --compression-method=$method "ark:$(ours)" ark:small.ark
        kaldi copy-feats ark:small.ark ark:expanded.ark
        same_values small.ark expanded.ark 2e-5
        kaldi copy-feats --compress --compression-method=$method ark:plain.ark ark:gaps.ark
        feat-copy -f raw gaps.ark | cmp - <(feat-copy -f raw small.ark)
    done
}

@test "we read Kaldi's text mode and its script files" {
    kaldi copy-feats "ark:$(ours)" ark,t,scp:text.ark,text.scp
    kaldi copy-feats "ark:$(ours)" ark,scp:binary.ark,binary.scp
    kaldi copy-feats ark:text.ark ark:again.ark
    feat-copy -f ark text.ark | cmp - again.ark
    feat-copy -f ark text.scp | cmp - again.ark
    feat-copy -f ark binary.scp | cmp - "$(ours)"
    tac binary.scp | sed 's/$/[3:40]/' >ranges.scp
    kaldi copy-feats scp:ranges.scp ark:- | cmp - <(feat-copy -f ark ranges.scp)
}

@test "HTK files pass between Kaldi and us" {
    feat-copy -q -N 1 "$(features mfcc test)" | feat-copy -q -f raw -o one.f32
    feat-copy -l 20 -f htk -o one.htk one.f32
    feat-copy -l 20 -f ark -o one.ark one.f32
    kaldi copy-feats --htk-in 'scp:echo one one.htk |' ark:- | cmp - one.ark
    mkdir theirs
    kaldi copy-feats-to-htk --output-dir=theirs --output-ext=htk ark:one.ark
    feat-copy -f raw theirs/one.htk | cmp - one.f32
}

@test "real archives and HTK files give what Kaldi gives" {
    [ -n "$SAMPLES" ] || skip "SAMPLES is not set"
    feat-copy -f ark "$SAMPLES/kaldi/feats.ark" | cmp - "$SAMPLES/kaldi/feats.ark"
    kaldi copy-feats "ark:$SAMPLES/kaldi/feats_compressed.ark" ark:expanded.ark
    same_values "$SAMPLES/kaldi/feats_compressed.ark" expanded.ark 2e-5
    refuses 1 'such as an alignment' feat-copy "$SAMPLES/kaldi/ali.ark"
    for file in "$SAMPLES"/htk/*.htk; do
        kaldi copy-feats --htk-in "scp:echo one $file |" ark:one.ark
        feat-copy -f raw "$file" | cmp - <(feat-copy -f raw one.ark)
    done
}
