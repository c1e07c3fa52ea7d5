#!/usr/bin/env bats
# mfcc-extract and lsf-extract: their values, and the corpora that they read.
# shellcheck disable=SC2154 # bats sets stderr
load ../helpers

CLIP=$REFERENCE/clip16k.wav
NARROW=$REFERENCE/clip8k.wav
TOOLS=(mfcc-extract lsf-extract)

text() {
    "$1" -q "${@:2}" | feat-copy -q -f text
}

# difference max|rms A B: of two tables, which must have the same shape.
difference() {
    paste "$2" "$3" | awk -v how="$1" '
        NR == 1 { n = NF / 2 }
        NF != 2 * n { exit 1 }
        { for (i = 1; i <= n; i++) { d = ($i - $(i + n))^2; sum += d; if (d > max) max = d } }
        END { if (NF == 2 * n) printf "%.9f\n", sqrt(how == "max" ? max : sum / NR) }'
}

names() {
    "$1" -q "${@:2}" | bwe-info -u | awk -F'\t' '{ printf "%s;", $1 }'
}

@test "features match an independent implementation on every instruction set" {
    for isa in base avx2 avx512; do
        BWEKIT_ISA=$isa text mfcc-extract "$CLIP" >mfcc
        BWEKIT_ISA=$isa text lsf-extract "$NARROW" >lsf
        holds "$(difference max mfcc "$REFERENCE/clip16k.mfcc.txt")" '<' 0.0002
        holds "$(difference max lsf "$REFERENCE/clip8k.lsf.txt")" '<' 0.00001
    done
}

@test "window, hop, order and rate shape the frames" {
    text mfcc-extract -w 40 -p 6.75 "$CLIP" >a
    [ "$(wc -lw <a | xargs)" = "291 5820" ]
    text lsf-extract -r 16000 -n 17 -w 10 -p 100 "$CLIP" >b
    [ "$(wc -lw <b | xargs)" = "20 340" ]
    cmp <(text mfcc-extract -p 10 "$CLIP" | sed -n '1~2p') <(text mfcc-extract "$CLIP")
    refuses 2 '-p 0: takes' lsf-extract -p 0 "$CLIP"
    refuses 2 '2.*32' lsf-extract -n 33 "$CLIP"
}

@test "8 kHz audio needs -x, and then gives the x of the wideband stream" {
    refuses 1 'clip8k.wav: .*8000 Hz.*-x' mfcc-extract "$NARROW"
    refuses 1 'clip8k.wav: .*8000 Hz.*-r' lsf-extract -r 16000 "$NARROW"
    mfcc-extract -q "$CLIP" | feat-copy -q -d x -f text >wide
    cmp wide <(text mfcc-extract -x "$CLIP")
    text mfcc-extract -x "$NARROW" >narrow
    holds "$(difference rms wide narrow)" '<' 0.3
    mfcc-extract -q -x "$NARROW" | bwe-predict -q -m <(linear-train -q "$(features mfcc test)") >y
}

@test "other rates are resampled, with no shift in time" {
    for rate in 22050 44100 48000; do
        sox "$CLIP" -e float $rate.wav rate -v -b 99 $rate
        text mfcc-extract -x $rate.wav >mfcc
        text lsf-extract $rate.wav >lsf
        holds "$(difference rms mfcc <(text mfcc-extract -x "$CLIP"))" '<' 0.01
        holds "$(difference rms lsf <(text lsf-extract "$CLIP"))" '<' 0.005
    done
    cp "$CLIP" .
    run -0 mfcc-extract -o all.feat .
    [[ $output == *"4 utterances, 400 frames; 3 resampled" ]]
}

@test "short audio is an utterance of no frames" {
    sox "$CLIP" short.wav trim 0 319s
    sox "$CLIP" none.wav trim 0 0s
    for tool in "${TOOLS[@]}"; do
        run -0 "$tool" -o out short.wav none.wav "$CLIP"
        [[ $output == *"3 utterances, "*"; 2 shorter than a frame"* ]]
        [ "$(bwe-info -u out | cut -f2 | sed -n 1,2p | xargs)" = "0 0" ]
    done
}

@test "silence, DC, a tone and clipping give finite features and ordered LSFs" {
    sox -D -n -r 16000 -b 16 silence.wav trim 0 0.5
    sox -D silence.wav dc.wav dcshift 0.5
    sox -D -n -r 16000 -b 16 tone.wav synth 0.5 sine 1000
    sox -V1 "$CLIP" clipped.wav gain 40
    text mfcc-extract . >mfcc
    [ "$(grep -cviE 'nan|inf' mfcc)" -eq 175 ]
    near "$(text mfcc-extract dc.wav | awk 'END { print $1 }')" -100 0.001
    for order in 10 32; do
        text lsf-extract -n $order . | awk '
            { for (i = 2; i <= NF; i++) bad += !($i > $(i - 1)); bad += !($1 > 0 && $NF < 3.14159) }
            END { exit bad || NR != 171 }'
    done
}

@test "a long recording gives the same bytes on any threads, from a file or a pipe" {
    sox "$DEMO"/test/*/*.flac long.wav
    sox long.wav -C 0 long.flac
    for command in mfcc-extract "lsf-extract -p 7 -D 33"; do
        # shellcheck disable=SC2086 # the command has words
        set -- $command -q
        "$@" -j 1 <long.wav >expected
        "$@" -j 7 <long.wav | cmp expected
        "$@" -j 2 -k <long.flac | cmp expected
        "$@" -j 3 < <(cat long.wav) >piped
        cmp expected piped
        "$@" -j 2 < <(dd if=long.wav bs=997 status=none) >piped
        cmp expected piped
    done
    # Chunk boundaries leave no trace: a late start moves them, and must give the same frames.
    text lsf-extract long.wav | tail -n +1001 >whole
    text lsf-extract -D 319680 long.wav | tail -n +2 >late
    holds "$(difference max whole late)" '<' 0.001
    mfcc-extract -q -j 7 "$DEMO/test" | cmp "$(features mfcc test)"
}

timit() {
    mkdir -p "$1"
    sox "$CLIP" -t sph "$1/$2"
    sox "$CLIP" -t sph "$1/$3" reverse
    for side in "${@:4}"; do echo "0 32000 She had your dark suit" >"$1/$side"; done
}

@test "every form of TIMIT gives each utterance once" {
    timit upper/DR1/FAKS0 SA1.WAV SX10.WAV SA1.PHN SA1.TXT SA1.WRD
    timit lower/dr1/faks0 sa1.wav sx10.wav sa1.phn sa1.txt sa1.wrd
    for form in doubled converted mac; do cp -r upper $form; done
    for file in SA1 SX10; do
        sox "upper/DR1/FAKS0/$file.WAV" "doubled/DR1/FAKS0/$file.WAV.wav"
        sox "upper/DR1/FAKS0/$file.WAV" "converted/DR1/FAKS0/$file.flac"
        printf '\0\5\26\7Mac OS X' >"mac/DR1/FAKS0/._$file.WAV"
    done
    cp -r doubled stripped && rm stripped/*/*/*.WAV
    for tool in "${TOOLS[@]}"; do
        [ "$(names "$tool" upper)" = "DR1/FAKS0/SA1;DR1/FAKS0/SX10;" ]
        cmp <(text "$tool" upper) <(text "$tool" lower)
        for form in upper/ doubled converted mac stripped; do
            cmp <("$tool" -q upper) <("$tool" -q $form)
        done
        for form in doubled mac; do
            find $form -iname '*.wav' | sort -r >list
            [ "$(names "$tool" -L list)" = "$form/DR1/FAKS0/SX10;$form/DR1/FAKS0/SA1;" ]
        done
    done
}

@test "a directory is read by content, and different audio of one name is kept" {
    mkdir d
    cp "$CLIP" d/a.wav && cp "$CLIP" d/no-extension && cp "$CLIP" d/odd.16
    sox "$CLIP" d/a.flac reverse
    mkfifo d/fifo.wav
    [ "$(names mfcc-extract d)" = "a;a;no-extension;odd;" ]
    sox "$CLIP" d/bare.raw
    refuses 1 'd/bare.raw: .*-R RATE' mfcc-extract d
    [ "$(names lsf-extract -R 16000 d)" = "a;a;bare;no-extension;odd;" ]
}

@test "a directory or a list of calls gives each in its own coding, and leaves none out" {
    mkdir calls plain
    for pair in ul:a.ULAW al:b.al gsm:c.gsm s16:d.sln; do
        local name=${pair#*:}
        sox "$NARROW" -t "${pair%:*}" "calls/$name"
        sox -t "${pair%:*}" -r 8000 "calls/$name" -e signed -b 16 "plain/${name%.*}.wav"
    done
    sox "$CLIP" -t s16 calls/e.Sln16 && cp "$CLIP" plain/e.wav
    cp plain/c.wav calls/c.gsm.wav
    lsf-extract -q plain | cmp <(lsf-extract -q calls)
    ls calls/* >list
    cmp <(text lsf-extract -L list) <(text lsf-extract plain)
    cp calls/a.ULAW calls/f.g729 && cp "$NARROW" calls/f.g729.wav
    refuses 1 'calls/f.g729: .*cannot decode' lsf-extract calls
    [ "$(names lsf-extract -k calls)" = "a;b;c;d;e;f;" ]
}

@test "telephone speech stored at a higher rate is counted, and the first is named" {
    mkdir d && cp "$CLIP" d/a.wav
    sox "$NARROW" -r 16000 d/b.wav
    sox "$NARROW" -r 44100 d/c.flac gain -20
    sox -D -n -r 16000 -b 16 d/silence.wav trim 0 1
    sox d/b.wav d/long.wav repeat 19 # divided into chunks
    sox d/long.wav "$CLIP" d/wide-at-the-end.wav
    for command in mfcc-extract "lsf-extract -r 16000"; do
        # shellcheck disable=SC2086 # the command has words
        set -- $command -o out
        run -0 "$@" -j 3 d
        [[ $output == *"; 3 with almost no sound above 4 kHz, as if upsampled (the first is d/b.wav)" ]]
        run -0 "$@" < <(cat d/long.wav)
        [[ $output == *"; 1 with almost no sound above 4 kHz"*"(standard input)" ]]
    done
    for command in "mfcc-extract -x d" "lsf-extract d" "mfcc-extract $DEMO"; do
        # shellcheck disable=SC2086 # the command has words
        set -- $command
        run -0 "$1" -o out "${@:2}"
        [[ $output != *"4 kHz"* ]]
    done
}

@test "directories are sorted by bytes, links are followed, and what is hidden is left out" {
    mkdir -p .d/{B,a,.git/deep} elsewhere
    for name in .d/{B/z,a/y,a-b,.git/deep/x,.hidden} elsewhere/w; do cp "$CLIP" "$name.wav"; done
    ln -s ../elsewhere .d/c && ln -s ../elsewhere .d/d && ln -s . .d/.loop && ln -s gone .d/notes.txt
    for spelling in .d .d/ "$PWD/.d/."; do
        [ "$(names mfcc-extract "$spelling")" = "B/z;a/y;a-b;c/w;d/w;" ]
    done
}

@test "a converted copy is left out, whatever is sorted between the two" {
    mkdir d
    cp "$CLIP" d/a.wav && cp "$CLIP" d/a.gsm.wav && sox "$CLIP" d/a.flac
    [ "$(names mfcc-extract d)" = "a;a.gsm;" ]
    [ "$(names mfcc-extract d d)" = "a;a.gsm;a;a.gsm;" ]
}

@test "lists work as people save them" {
    cp "$CLIP" "my voice.wav" && cp "$CLIP" "été.wav"
    printf '\xef\xbb\xbfmy voice.wav\r\n\r\n# a comment\r\n  été.wav \t' >windows.list
    printf 'one my voice.wav\ntwo\t%s\n' "$PWD/été.wav" >wav.scp
    tr '\n' '\r' <wav.scp >mac.scp
    printf 'one été.wav\ntwo touch was-run |\n' >commands.scp
    iconv -f UTF-8 -t UTF-16 wav.scp >wide.list
    head -c 9000 /dev/zero | tr '\0' a >endless.list
    for tool in "${TOOLS[@]}"; do
        [ "$(names "$tool" -L windows.list)" = "my voice;été;" ]
        [ "$(names "$tool" -L - été.wav <mac.scp)" = "été;one;two;" ]
        refuses 1 'commands.scp: line 2: .*never run' "$tool" -L commands.scp
        refuses 1 'wide.list: line 1: .*not UTF-8' "$tool" -L wide.list
        refuses 1 'endless.list: line 1: is over' "$tool" -L endless.list
        refuses 1 'not UTF-8' "$tool" -L "$CLIP"
    done
    [ ! -e was-run ]
}

@test "no audio, a missing file and a symlink loop are errors that name them" {
    mkdir -p bare loop/in dangling self
    echo words >bare/a.txt
    printf '\n \n' >blank.list
    echo "gone away.wav" >missing.list
    cp "$CLIP" loop/a.wav && ln -s .. loop/in/back
    cp "$CLIP" dangling/a.wav && ln -s nowhere dangling/b.wav
    ln -s me self/me
    for tool in "${TOOLS[@]}"; do
        refuses 1 'bare: no audio' "$tool" "$CLIP" bare
        refuses 1 'blank.list: .*no audio' "$tool" -L blank.list
        refuses 1 'gone away.wav: .*No such file' "$tool" -L missing.list
        refuses 1 'loop/in/back: is a symlink loop' "$tool" loop
        refuses 1 'self/me: .*symbolic links' "$tool" self
        refuses 1 'dangling/b.wav: .*No such file' "$tool" dangling
    done
}

@test "one bad file fails the job, and -k skips, names and counts it" {
    mkdir good
    for name in a c e; do cp "$CLIP" good/$name.wav; done
    cp -r good mixed
    head -c 5000 "$CLIP" >mixed/b.wav
    sox "$CLIP" -e float mixed/d.wav repeat 11 # long enough to be divided into chunks
    printf '\0\0\xc0\x7f' | dd of=mixed/d.wav bs=1 seek=1400058 conv=notrunc status=none
    for tool in "${TOOLS[@]}"; do
        refuses 1 'mixed/b.wav: cut short' "$tool" -j 3 mixed
        refuses 1 'mixed/d.wav: at 21.875 s' "$tool" -j 3 mixed/d.wav
        run -0 "$tool" -k -j 3 -o kept mixed
        [[ ${lines[0]} == *"skipped mixed/b.wav: "* && ${lines[1]} == *"mixed/d.wav: "*NaN* ]]
        [[ ${lines[2]} == *"3 utterances"*"; 2 skipped" ]]
        "$tool" -q good | cmp kept
        run -1 "$tool" -q -k -o none mixed/b.wav
        [[ ${lines[0]} == *skipped* && ! -e none ]]
    done
}

@test "-k skips a small file that goes bad after many frames" {
    sox "$CLIP" -e gsm-full-rate late.wav repeat 199 && cat "$CLIP" >>late.wav
    cat "$CLIP" "$CLIP" >joined.wav
    for arguments in "-p 20 late.wav" "-p 0.0625 joined.wav"; do
        # shellcheck disable=SC2086 # the arguments are words
        set -- $arguments
        run -0 mfcc-extract -k -o kept "$@" "$CLIP"
        [[ ${lines[0]} == *"skipped $3: "* && ${lines[1]} == *"1 utterance"*"; 1 skipped" ]]
        mfcc-extract -q "$1" "$2" "$CLIP" | cmp kept
    done
}

@test "the output never replaces audio that a directory or a list holds" {
    mkdir d && cp "$CLIP" d/a.wav && chmod u+w d/a.wav
    echo d/a.wav >list
    for tool in "${TOOLS[@]}"; do
        run -1 "$tool" -o d/a.wav d
        [[ $output == *"both an input and the output"* ]]
        run -1 "$tool" -o d/a.wav -L list
        run -1 "$tool" -o list -L list
        cmp "$CLIP" d/a.wav
        "$tool" -q -o d/all.feat d
        "$tool" -q d | cmp d/all.feat
        run -1 "$tool" -o /dev/full "$DEMO/test"
        [[ $output == *"No space left"* ]]
    done
}

@test "with standard error closed, messages stay out of the output" {
    mfcc-extract -k -o closed.feat "$CLIP" missing.wav 2>&-
    cmp closed.feat <(mfcc-extract -q "$CLIP")
}
