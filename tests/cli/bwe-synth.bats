#!/usr/bin/env bats
load ../helpers
load ../synthesis

WIDE=$REFERENCE/clip16k.wav
NARROW=$REFERENCE/clip8k.wav

model() {
    made linear-test linear-train -q "$(features mfcc test)"
}

envelope() {
    made clip-mfcc mfcc-extract -q "$WIDE"
}

envelope_error() {
    mfcc-extract -q <"$1" | eval-pg -q <(mfcc-extract -q <"$2") | figure dcep_db
}

@test "the output analyses to the envelope asked for, at any window and hop" {
    sox "$WIDE" -r 8000 -e u-law phone.wav sinc 300-3400
    for settings in "-w 20 -p 20" "-w 25 -p 10" "-w 40 -p 50"; do
        for input in "$NARROW" phone.wav; do
            # shellcheck disable=SC2086 # the settings are words
            set -- $settings
            mfcc-extract -q "$@" "$WIDE" >asked
            bwe-synth -q -y asked -o out.wav "$input"
            holds "$(mfcc-extract -q "$@" out.wav | eval-pg -q asked | figure dcep_db)" '<' 1.5
        done
    done
}

@test "the lower band is kept, aligned, and the length is exact" {
    bwe-synth -q -y "$(envelope)" -o out.wav "$NARROW"
    [ "$(soxi -r out.wav) $(soxi -s out.wav)" = "16000 32000" ]
    holds "$(lower_band_match "$NARROW" out.wav)" '>' 55
    for length in 0 1 159 160 4999; do
        sox "$NARROW" part.wav trim 0 ${length}s
        bwe-synth -q -m "$(model)" -o out.wav part.wav
        [ "$(soxi -s out.wav) $(wc -c <out.wav)" = "$((2 * length)) $((44 + 4 * length))" ]
    done
}

@test "a delay that leaves no audio is refused" {
    refuses 1 'clip8k.wav: has only 16000 samples' bwe-synth -m "$(model)" -D 20000 "$NARROW"
    bwe-synth -q -m "$(model)" -D 15999 -o out.wav "$NARROW"
    [ "$(soxi -s out.wav)" = 2 ]
}

@test "a model gives what its prediction gives through -y, also with a delay" {
    mlp-train -q -a 3 -i 1 "$(features mfcc test)" >ahead.model
    hmm-train -q -n 3 -i 1 "$(features mfcc test)" >hmm.model
    for model in "$(model)" ahead.model hmm.model; do
        mfcc-extract -q -x "$NARROW" | bwe-predict -q -m "$model" | bwe-synth -q -y - "$NARROW" >a.wav
        bwe-synth -q -a 0 -m "$model" "$NARROW" >b.wav
        holds "$(envelope_error a.wav b.wav)" '<' 0.5
    done
}

@test "a decoded or a headerless envelope serves" {
    lbg-train -q -b 4 "$(features mfcc test)" >cb
    pvq-encode -q -c cb "$(envelope)" | pvq-decode -q -c cb >decoded
    bwe-synth -q -y decoded "$NARROW" >out.wav
    holds "$(mfcc-extract -q out.wav | eval-pg -q decoded | figure dcep_db)" '<' 2
    feat-copy -q -f raw decoded | bwe-synth -q -l 5 -y - "$NARROW" | cmp out.wav
}

@test "-c decodes a bitstream as pvq-decode does, in open and closed loop and with look-ahead" {
    train=$(features mfcc test)
    lbg-train -q -b 4 "$train" >plain.cb
    mlp-train -q -a 2 -i 1 "$train" >ahead.model
    bwe-predict -q -r -m ahead.model "$train" | lbg-train -q -b 3+3 >residual.cb
    mfcc-extract -q -x "$NARROW" | feat-copy -q -x - "$(envelope)" >sent
    for coder in "-c plain.cb" "-c residual.cb -m ahead.model" "-c $ROOT/data/models/layer300.pvq"; do
        # shellcheck disable=SC2086 # the options are words
        set -- $coder
        pvq-encode -q "$@" sent >bits
        pvq-decode -q "$@" -x sent bits | bwe-synth -q -y - "$NARROW" >a.wav
        bwe-synth -q "$@" -y bits "$NARROW" >b.wav
        holds "$(envelope_error a.wav b.wav)" '<' 0.5
    done
    refuses 1 'bits was encoded with codebook .*plain.cb' bwe-synth -c plain.cb -y bits "$NARROW"
    refuses 1 'give that model with -m' bwe-synth -c residual.cb -y bits "$NARROW"
    refuses 1 'bits.*bitstream' bwe-synth -y bits "$NARROW"
    refuses 2 'give that with -y' bwe-synth -c plain.cb "$NARROW"
    refuses 2 'blind estimate' bwe-synth -a 2 -y sent "$NARROW"
}

@test "-g changes the added band by that much, and the lower band not at all" {
    bwe-synth -q -m "$(model)" "$NARROW" >plain.wav
    bwe-synth -q -m "$(model)" -g -9 "$NARROW" >quiet.wav
    change=$(awk "BEGIN { print $(sox_level 'RMS lev dB' plain.wav sinc 4300) - ($(sox_level 'RMS lev dB' quiet.wav sinc 4300)) }")
    holds "$change" '>' 8.7
    holds "$change" '<' 9.3
    holds "$(lower_band_match "$NARROW" quiet.wav)" '>' 55
}

@test "each channel is widened as if it were alone, at any rate" {
    for rate in 8000 44100; do
        sox -D "$NARROW" -r $rate left.wav && sox -D left.wav right.wav reverse
        sox -M left.wav right.wav call.wav
        bwe-synth -q -m "$(model)" -o wide.flac call.wav
        [ "$(soxi -c wide.flac)" = 2 ]
        bwe-synth -q -m "$(model)" left.wav | tail -c +45 | cmp <(sox -D wide.flac -t s16 - remix 1)
        bwe-synth -q -m "$(model)" right.wav | tail -c +45 | cmp <(sox -D wide.flac -t s16 - remix 2)
        bwe-synth -q -m "$(model)" -C 2 call.wav | cmp <(bwe-synth -q -m "$(model)" right.wav)
    done
    refuses 1 'channels differ.*-C' bwe-synth -y "$(envelope)" call.wav
}

make_calls() {
    mkdir -p calls/monday calls/tuesday
    cp "$NARROW" calls/monday/a.wav
    sox "$NARROW" -t ul "calls/monday/b c.ULAW" trim 0.5
    sox -D "$NARROW" -r 22050 calls/tuesday/a.flac reverse
    echo notes >calls/monday/a.txt
}

@test "a directory or a list keeps its tree, and each file is as if it were widened alone" {
    make_calls
    run -0 bwe-synth -m "$(model)" -j 3 -o wide/ calls
    [[ $output == *"3 files, 5.50 s"* ]]
    [ "$(find wide -type f | sort | tr '\n' :)" = "wide/monday/a.wav:wide/monday/b c.wav:wide/tuesday/a.wav:" ]
    for file in monday/a.wav "monday/b c.ULAW" tuesday/a.flac; do
        bwe-synth -q -m "$(model)" -o alone.wav "calls/$file"
        cmp alone.wav "wide/${file%.*}.wav"
    done
    printf 'calls/tuesday/a.flac\r\n../../name calls/monday/a.wav\r\n' >list
    bwe-synth -q -m "$(model)" -f flac -L list -o listed/
    sox listed/calls/tuesday/a.flac -t s16 - | cmp <(tail -c +45 wide/tuesday/a.wav)
    [ -f listed/%2E%2E/%2E%2E/name.flac ]
    refuses 2 '3 recordings.*-o DIRECTORY/' bwe-synth calls
    refuses 2 'extension chooses' bwe-synth -f flac "$NARROW"
}

@test "a stereo call that is stored in two formats is widened once" {
    mkdir calls
    sox "$NARROW" right.wav reverse
    sox -M "$NARROW" right.wav calls/a.wav && sox calls/a.wav calls/a.flac
    run -0 bwe-synth -m "$(model)" -o wide/ calls
    [[ $output == *"1 left out as a copy"* && $(soxi -c wide/a.wav) == 2 ]]
    sox -M "$NARROW" "$NARROW" calls/a.flac
    run -1 bwe-synth -m "$(model)" -o other/ calls
    [[ $output == *"calls/a.flac and calls/a.wav would both be written as a.wav in other/"* ]]
}

@test "a directory is written whole or not at all, and never over its input" {
    make_calls
    run -1 bwe-synth -m "$(model)" -o calls calls
    [[ $output == *"both an input and an output"* ]]
    cmp "$NARROW" calls/monday/a.wav
    head -c 20000 "$NARROW" >calls/monday/cut.wav
    run -1 bwe-synth -m "$(model)" -o wide/ calls
    [[ $output == *"cut.wav"*"cut short"* && ! -e wide ]]
    run -0 bwe-synth -m "$(model)" -k -o wide/ calls
    [[ $output == *"skipped calls/monday/cut.wav"*"1 skipped"* ]]
    [ "$(find wide -type f | wc -l)" = 3 ]
    sox "$NARROW" calls/monday/a.au trim 1
    run -1 bwe-synth -m "$(model)" -k -o again/ calls
    [[ $output == *"calls/monday/a.au and calls/monday/a.wav would both"* && ! -e again ]]
}

@test "side information for a directory is paired by name" {
    make_calls
    mkdir -p original/monday original/tuesday
    cp "$WIDE" original/monday/a.wav
    sox "$WIDE" "original/monday/b c.wav" trim 0.5
    sox "$WIDE" original/tuesday/a.wav reverse
    mfcc-extract -q original >sent
    lbg-train -q -b 4 "$(features mfcc test)" >cb
    pvq-encode -q -c cb sent >bits
    bwe-synth -q -y sent -o given/ calls
    bwe-synth -q -c cb -y bits -o decoded/ calls
    mfcc-extract -q original/tuesday/a.wav >last
    bwe-synth -q -y last -o alone.wav calls/tuesday/a.flac && cmp alone.wav given/tuesday/a.wav
    pvq-encode -q -c cb last | bwe-synth -q -c cb -y - -o alone.wav calls/tuesday/a.flac
    cmp alone.wav decoded/tuesday/a.wav
    head -c 20000 "$NARROW" | tee calls/monday/aa.wav >calls/tuesday/last.wav
    bwe-synth -q -k -y sent -o kept/ calls
    diff -r given kept
    rm calls/monday/aa.wav calls/tuesday/last.wav
    mv calls/tuesday/a.flac calls/tuesday/z.flac
    run -1 bwe-synth -y sent -o out/ calls
    [[ $output == *"tuesday/z"*"tuesday/a"*"-O"* && ! -e out ]]
    bwe-synth -q -O -y sent -o out/ calls
    run -1 bwe-synth -y sent -o fewer/ calls/monday
    [[ $output == *"goes on with 'tuesday/a'"* ]]
    run -1 bwe-synth -y <(mfcc-extract -q original/monday) -o more/ calls
    [[ $output == *"ends after 2 utterances"* ]]
}

@test "with -k, a bad file does not take the side information of another of its base name" {
    mkdir -p {calls,original}/{1,2,3}
    for day in 1 2 3; do
        sox -D "$WIDE" original/$day/a.wav trim 0.$day 1
        sox -D original/$day/a.wav -r 8000 calls/$day/a.wav
    done
    mfcc-extract -q original >all
    bwe-synth -q -y all -o expected/ calls
    mfcc-extract -q original/[13]/a.wav >two
    truncate -s 3000 calls/2/a.wav
    rm -r expected/2
    for side in all two; do
        run -0 bwe-synth -k -y $side -o $side.out/ calls
        [[ $output == *"skipped calls/2/a.wav: cut short"*"2 files"*"1 skipped"* ]]
        diff -r expected $side.out
    done
}

@test "jumps in the envelope make no clicks" {
    sox -R -n -r 8000 -b 16 steady.wav synth 2 whitenoise gain -20 sinc -2500
    awk 'BEGIN { for (n = 0; n < 100; n++) print n % 2 ? -25 : -65, 0, 0, 0, 0 }' >jumps
    bwe-synth -q -l 5 -y <(feat-copy -q -T text jumps) steady.wav >out.wav
    # A click is broadband, so it would show in the gap between the bands.
    holds "$(sox_level 'Pk lev dB' out.wav sinc -t 100 2800-3250 trim 0.1 1.8)" '<' -65
    holds "$(sox_level 'RMS lev dB' out.wav sinc 4000)" '>' -36
}

@test "silence stays silent, whatever is asked for" {
    sox -D "$NARROW" gaps.wav trim 0.5 0.5 pad 0.75 0.75
    for source in "-y$(envelope)" "-m$(model)"; do
        bwe-synth -q "$source" gaps.wav >out.wav
        [ "$(sox_level 'Max level' out.wav trim 0 0.7)" = 0.000000 ]
        [ "$(sox_level 'Max level' out.wav trim 1.3)" = 0.000000 ]
        holds "$(sox_level 'RMS lev dB' out.wav sinc 4000)" '>' -60
    done
}

@test "nothing clips: the upper band gives way first" {
    awk 'BEGIN { for (n = 0; n < 100; n++) print 1e9, 0, 0, 0, 0 }' | feat-copy -q -T text >deafening
    sox "$NARROW" loud.wav gain -n -1
    sox -V1 "$NARROW" clipped.wav gain -n 20
    for input in loud clipped; do
        bwe-synth -q -y deafening $input.wav >$input-out.wav
        holds "$(sox_level 'Max level' $input-out.wav)" '<' 0.9995
        holds "$(sox_level 'Min level' $input-out.wav)" '>' -0.9995
    done
    holds "$(lower_band_match loud.wav loud-out.wav)" '>' 20
}

@test "a pipe gives the same samples as a file, and flows" {
    bwe-synth -q -m "$(model)" -o file.wav "$NARROW"
    bwe-synth -q -m "$(model)" "$NARROW" | cmp file.wav
    dd if="$NARROW" bs=333 status=none | bwe-synth -q -m "$(model)" >redirected.wav
    cmp file.wav redirected.wav
    mkfifo narrow wide
    bwe-synth -q -m "$(model)" <narrow >wide 3>&- &
    exec 5>narrow 6<wide
    head -c 20000 "$NARROW" >&5
    timeout 20 dd bs=30000 count=1 iflag=fullblock status=none <&6 >live.wav
    tail -c +20001 "$NARROW" >&5
    exec 5>&-
    cat <&6 >>live.wav
    cmp <(sox -V1 live.wav -t raw -) <(sox file.wav -t raw -)
}

@test "the output flows while the side information is awaited" {
    bwe-synth -q -y "$(envelope)" -o file.wav "$NARROW"
    mkfifo side wide
    bwe-synth -q -y - "$NARROW" <side >wide 3>&- &
    exec 5>side 6<wide
    head -c -100 "$(envelope)" >&5
    timeout 20 dd bs=40000 count=1 iflag=fullblock status=none <&6 >live.wav
    tail -c 100 "$(envelope)" >&5
    exec 5>&-
    cat <&6 >>live.wav
    cmp live.wav file.wav
}

@test "the extension of the output chooses its format" {
    bwe-synth -q -m "$(model)" "$NARROW" >expected.wav
    sox expected.wav expected.s16
    for pair in WAV:wav FLAC:flac aif:aiff au:au sph:sph caf:caf w64:w64 rf64:wav other:wav; do
        bwe-synth -q -m "$(model)" -o "out.${pair%:*}" "$NARROW"
        sox -t "${pair#*:}" "out.${pair%:*}" -t s16 - | cmp expected.s16
        mfcc-extract -q <"out.${pair%:*}" | cmp <(mfcc-extract -q <expected.wav)
    done
    for type in raw sln16; do
        bwe-synth -q -m "$(model)" -o out.$type "$NARROW"
        cmp out.$type expected.s16
    done
    for pair in ogg:vorbis opus:OpusHead mp3:LAME; do
        bwe-synth -q -m "$(model)" -o "out.${pair%:*}" "$NARROW"
        grep -qa "${pair#*:}" "out.${pair%:*}"
        holds "$(mfcc-extract -q <"out.${pair%:*}" | eval-pg -q <(mfcc-extract -q <expected.wav) |
            figure dcep_db)" '<' 3
    done
}

@test "a format that cannot be written is refused, and the old file stays" {
    for pair in "m4a:cannot be written" "ulaw:at 8000 Hz" "gsm:at 8000 Hz" "sln:at 8000 Hz"; do
        echo old >"out.${pair%:*}"
        run -2 bwe-synth -m "$(model)" -o "out.${pair%:*}" "$NARROW"
        [[ $output == *"${pair#*:}"* && $(cat "out.${pair%:*}") == old ]]
    done
    echo old >out.flac
    run -1 bwe-synth -m "$(model)" -o out.flac < <(head -c 20000 "$NARROW")
    [ "$(cat out.flac)" = old ]
    ln -s /dev/full full.flac && ln -s /dev/null null.aiff
    run -1 bwe-synth -m "$(model)" -o full.flac "$NARROW"
    [[ $output == *"No space left"* ]]
    run -2 bwe-synth -m "$(model)" -o null.aiff "$NARROW"
    [[ $output == *"needs a regular file"* ]]
    mkfifo pipe.flac
    cat pipe.flac >piped.flac 3>&- &
    bwe-synth -q -m "$(model)" -o pipe.flac "$NARROW"
    wait $!
    cmp <(sox piped.flac -t s16 -) <(bwe-synth -q -m "$(model)" "$NARROW" | tail -c +45)
    mfcc-extract -q piped.flac >/dev/null
}

@test "an envelope that does not belong to the audio is refused" {
    sox "$NARROW" padded.wav pad 0 0.04 && sox "$NARROW" trimmed.wav trim 0 1.96
    bwe-synth -q -y "$(envelope)" padded.wav >/dev/null
    bwe-synth -q -y "$(envelope)" trimmed.wav >/dev/null
    sox "$NARROW" long.wav pad 0 0.06 && sox "$NARROW" short.wav trim 0 1.94
    refuses 1 'ends after 100 frames, but long.wav goes on' bwe-synth -y "$(envelope)" long.wav
    refuses 1 'short.wav: ends after 97 frames' bwe-synth -y "$(envelope)" short.wav
    bwe-predict -q -r -m "$(model)" "$(envelope)" >residual
    feat-copy -q -n 99 "$(envelope)" >sampled
    cat "$(envelope)" "$(envelope)" >two
    head -c -9 "$(envelope)" >cut-off
    refuses 1 'residual: its y is a residual' bwe-synth -y residual "$NARROW"
    refuses 1 'sampled .*time order' bwe-synth -y sampled "$NARROW"
    refuses 1 'two: holds more than one utterance' bwe-synth -y two "$NARROW"
    refuses 1 'cut-off: cut short' bwe-synth -y cut-off "$NARROW"
    refuses 1 'LSFs.*does not match' bwe-synth -y "$(features lsf test)" "$NARROW"
    feat-copy -q -f raw "$(envelope)" | linear-train -q -l 16+4 >other.model
    refuses 1 'other.model .*does not match' bwe-synth -m other.model "$NARROW"
    refuses 2 'choose one' bwe-synth -y two -m "$(model)" "$NARROW"
    refuses 2 'two inputs are standard input' bwe-synth -y - </dev/null
}

# bats test_tags=native
@test "the default model is found from the program's own place" {
    mkdir -p prefix/bin prefix/share/bwekit/models
    cp "$BUILD/bin/bwe-synth" prefix/bin
    ln -s prefix/bin/bwe-synth link
    run -1 ./link -o out.wav "$NARROW"
    [[ $output == *"wideband.model: the shipped model is missing"* ]]
    cp "$(model)" prefix/share/bwekit/models/wideband.model
    ./link -q "$NARROW" | cmp <(bwe-synth -q -m "$(model)" "$NARROW")
    [ "$(readlink -f "$BUILD/share/bwekit/models")" = "$(readlink -f "$ROOT/data/models")" ]
}
