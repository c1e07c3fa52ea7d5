#!/usr/bin/env bats
# The code and the commands on the manual's pages about formats.
load ../helpers

# fenced LANGUAGE PAGE
fenced() {
    sed -n "/^\`\`\`$1/,/^\`\`\`\$/{/^\`\`\`/!p}" "$ROOT/docs/$2"
}

@test "the NumPy function reads our streams" {
    cat "$(features mfcc test)" "$(features mfcc test)" >twice.feat
    head -c -16 twice.feat >cut.feat
    feat-copy -f npy -o all.npy twice.feat
    fenced python formats.md >reader.py
    /usr/bin/python3 -B -c 'from reader import *
found, x_dim = read_features("twice.feat")
assert x_dim == 15 and np.array_equal(np.vstack([f for _, f in found]), np.load("all.npy"))
print(*(f"{name}\t{len(frames)}" for name, frames in found), sep="\n")' >listed
    bwe-info -u twice.feat | tail -n 22 | cmp - listed
    run ! /usr/bin/python3 -B -c 'from reader import *; read_features("cut.feat")'
    [[ $output == *'cut short'* ]]
}

@test "the commands that replace SPTK's, Kaldi's and faiss's run" {
    cp "$REFERENCE/clip16k.wav" speech.wav
    echo 'one speech.wav' >wav.scp
    echo 0 >indices.txt
    feat-copy -f raw -o data.f32 "$(features lsf test)"
    for format in npy ark; do feat-copy -l 10 -f $format -o x.$format data.f32; done
    echo 'one x.ark:5' >feats.scp
    feat-copy -n 8 -f npy -o c.npy x.npy
    feat-copy -f raw -o codebook.f32 c.npy
    # shellcheck disable=SC2016 # the backquotes are Markdown
    sed -n 's/^|.* | `\([^`]*\)`[^|]*|$/\1/p' "$ROOT/docs/migrating.md" | sed 's/\\|/|/' >commands
    [ "$(wc -l <commands)" -ge 25 ]
    bash -exo pipefail commands >/dev/null
}
