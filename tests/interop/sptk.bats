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
