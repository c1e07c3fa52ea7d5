#!/usr/bin/env bats
# SPTK is the directory that holds the programs of SPTK 3, whose files are float32.
load ../helpers

@test "SPTK's vq picks our indices from our codebook" {
    lbg-train -q -W none -b 6 -o codebook.cb "$(features lsf train)"
    model-export -f text codebook.cb | "$SPTK/x2x" +af >codebook.f32
    feat-copy -f raw -o test.f32 "$(features lsf test)"
    "$SPTK/vq" -l 10 codebook.f32 test.f32 | "$SPTK/x2x" +ia >theirs
    pvq-encode -c codebook.cb -f text "$(features lsf test)" | diff - theirs
}

@test "float32, float64 and text pass between SPTK and us" {
    feat-copy -f raw -o test.f32 "$(features mfcc test)"
    feat-copy -l 20 -f f64 test.f32 | "$SPTK/x2x" +df | cmp - test.f32
    feat-copy -l 20 -f text test.f32 | "$SPTK/x2x" +af | cmp - test.f32
    "$SPTK/x2x" +fd test.f32 | feat-copy -T f64 -l 20 -f raw | cmp - test.f32
    "$SPTK/x2x" +fa20 %.9g test.f32 | feat-copy -f raw | cmp - test.f32
}

@test "lpc2lsp's four units give the same LSFs, with or without its gain" {
    sox "$REFERENCE/clip8k.wav" -t s16 - | "$SPTK/x2x" +sf | "$SPTK/frame" -l 240 -p 160 |
        "$SPTK/window" -l 240 | "$SPTK/lpc" -l 240 -m 10 >lpc.f32
    "$SPTK/lpc2lsp" -m 10 -k lpc.f32 | feat-copy -l 10 -K lsf -o radians
    units=(rad cycles khz hz)
    for number in "${!units[@]}"; do
        kind=lsf:${units[number]}
        "$SPTK/lpc2lsp" -m 10 -s 8 -o "$number" lpc.f32 >theirs.f32
        refuses 1 'may be a gain .* -l 1\+10' feat-copy -l 11 -K "$kind" theirs.f32
        holds "$(eval-sd -l 1+10 -K "$kind" radians theirs.f32 | figure sd_db)" '<' 0.001
    done
}
