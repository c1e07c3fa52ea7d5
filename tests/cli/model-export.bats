#!/usr/bin/env bats
load ../helpers

split_codebook() {
    made export-split lbg-train -q -W none -b 4,5 "$(features lsf test)"
}

compile() {
    "${CC:-cc}" -std=c99 -Wall -Wextra -pedantic -Werror -I. "$@"
}

@test "the exported C tables give pvq-encode's indices" {
    model-export -f c -p lsf -o tables.h "$(split_codebook)"
    compile -DTABLES='"tables.h"' -o nearest "$BATS_TEST_DIRNAME/nearest.c"
    pvq-encode -c "$(split_codebook)" -f text -o ours "$(features lsf test)"
    feat-copy -f raw "$(features lsf test)" | ./nearest | cmp - ours
}

@test "text, npy and Codec 2 hold the same codewords, in radians or Hz" {
    model-export -P part2 -o codewords.txt "$(split_codebook)"
    model-export -P 2 -f npy <"$(split_codebook)" | feat-copy -f text | cmp - codewords.txt
    model-export -P 2 -f codec2 "$(split_codebook)" | cmp - <(echo '6 32' && cat codewords.txt)
    model-export -P 2 -K lsf:hz "$(split_codebook)" |
        cmp - <(feat-copy -K lsf codewords.txt | feat-copy -K lsf:hz -f text)
}

@test "Codec 2's lines stay short" {
    seq 80 | xargs -n 40 | lbg-train -q -n 2 | model-export -f codec2 >wide.txt
    [ "$(awk '{ print NF }' wide.txt | xargs)" = '2 16 16 8 16 16 8' ]
}

@test "NumPy predicts from a model's exported parameters as we do" {
    mfcc=$(features mfcc test)
    linear-train -o linear.model "$mfcc"
    model-export -f npy -P weights -o weights.npy linear.model
    model-export -f text -P intercept -o intercept.txt linear.model
    feat-copy -d x -f npy -o x.npy "$mfcc"
    bwe-predict -m linear.model "$mfcc" | feat-copy -f npy -o y.npy
    /usr/bin/python3 -c 'import numpy as np
y = np.load("x.npy") @ np.load("weights.npy") + np.loadtxt("intercept.txt")
assert abs(y - np.load("y.npy")).max() < 1e-3'
    model-export -f c -o model.h linear.model
    echo 'int main(void) { return !bwe_weights[14][4]; }' | compile -include model.h -xc -
    ./a.out
}

@test "the array of bytes is the stored file, of any type and format version" {
    echo 'int main(void) { return !fwrite(my_bytes, sizeof my_bytes, 1, stdout); }' >dump.c
    for file in "$ROOT"/tests/stored/version-*/{gmm.model,split.cb,mfcc.pvq}; do
        model-export -f bytes -p my -o array.h "$file"
        compile -include stdio.h -include array.h -o dump dump.c
        ./dump | cmp - "$file"
    done
    refuses 2 'leave out -P' model-export -f bytes -P 1 "$(split_codebook)"
    refuses 2 'takes a C name' model-export -f bytes -p 1st "$(split_codebook)"
}

@test "a choice that the file cannot meet is refused" {
    refuses 2 'one of its arrays: part1, part2' model-export "$(split_codebook)"
    refuses 2 'one of its arrays' model-export -P 3 "$(split_codebook)"
    refuses 2 'takes a C name' model-export -f c -p 'a*/' "$(split_codebook)"
    refuses 1 '-K contradicts' model-export -P 1 -K lsf:hz:16000 "$(split_codebook)"
    linear-train -o linear.model "$(features mfcc test)"
    refuses 1 '-K contradicts' model-export -P 1 -K lsf:hz linear.model
    refuses 1 'Codec 2 takes a codebook' model-export -f codec2 -P 1 linear.model
}
