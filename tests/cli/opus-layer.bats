# The recipe opus-layer and the example opus_call.c, on the demo speech.
load ../helpers

SPEECH=$DEMO/test/en/vm-saveoper.flac
LAYER=$ROOT/data/models/layer300.pvq

recipe() {
    env -u MAKEFLAGS make -s -j2 -C "$ROOT/recipes/opus-layer" OUT="$PWD/o ut" "$@"
}

# cell SCHEME COLUMN, for a scheme that has one row.
cell() {
    { head -n 1 "o ut/quality.tsv" && grep -P "^\Q$1\E\t" "o ut/quality.tsv"; } | figure "$2"
}

@test "over Opus, a layer costs a byte a packet and beats blind extension" {
    options=(TRAIN="$DEMO/train/en" TEST="$DEMO/test/en" RATES=8000 RIVAL_RATES=9000 PVQ='-i 2 -n 32')
    recipe "${options[@]}" >log 2>errors
    [ ! -s errors ]
    near "$(cell opus-nb kbit_s)" 7.6 0.6
    near "$(cell opus-wb kbit_s)" 8.6 0.6
    near "$(cell opus-nb+blind kbit_s)" "$(cell opus-nb kbit_s)" 0
    for scheme in layer:6 trained8:8; do
        name=opus-nb+${scheme%:*}
        [ "$(cell "$name" layer_bits)" = "${scheme#*:}" ]
        near "$(cell "$name" kbit_s)" "$(cell opus-nb kbit_s) + 0.4" 0.011
        holds "$(cell "$name" upper_db)" '< -0.5 +' "$(cell opus-nb+blind upper_db)"
        near "$(cell "$name" sibilant_db)" 0 3
    done
    [ "$(bwe-info "o ut/trained8.pvq" | grep ^y_dim | cut -f2)" = 10 ]
    holds "$(cell opus-wb upper_db)" '<' 10
    for folder in "o ut"/audio/*; do
        near "$(eval-audio "$DEMO/test/en" "$folder" | figure delay_ms)" 0 0.13
    done
    grep -q 'opus-nb+trained8' "o ut/quality.svg"
    grep -q 'data:image/svg' "o ut/report.html"

    # A further measure scores again, and makes no speech or coder again.
    # shellcheck disable=SC2016 # the script expands these
    printf '#!/bin/sh\necho seconds; soxi -T -D "$2"/*\n' | install /dev/stdin measure
    touch marker
    recipe "${options[@]}" MEASURE="$PWD/measure" >log
    [ "$(cell opus-wb seconds)" = "$(soxi -T -D "$DEMO"/test/en/*)" ]
    grep -q '>seconds<' "o ut/quality.svg"
    [ -z "$(find "o ut" -newer marker \( -name '*.wav' -o -name '*.pvq' \))" ]
}

@test "the core is a variable, and a list alone trains nothing" {
    mkdir speech
    sox "$SPEECH" -r 44100 "speech/a b.wav" trim 0 2.0199
    printf '%s\n' "$PWD/speech/a b.wav" "../up $DEMO/test/fr/vm-tmpexists.flac" >list
    recipe CORE=gsm TEST="$PWD/list" RIVAL_RATES= >log
    [ "$(cut -f1,4 "o ut/quality.tsv" | xargs)" = 'scheme kbit_s gsm 13.20 gsm+blind 13.20 gsm+layer 13.60' ]
    holds "$(cell gsm+layer upper_db)" '< -0.5 +' "$(cell gsm+blind upper_db)"
    [ "$(find "o ut/audio/gsm_13000_layer" -name '*.wav' | wc -l)" -eq 2 ]
    [ "$(bwe-info "o ut/work/gsm_13000_layer.bits" | grep ^bit_rate | cut -f2)" = 300 ]

    cp "$LAYER" mine.pvq
    recipe CORE=amr-nb RATES=7400 TEST="$PWD/list" RIVAL_RATES= CODER=mine.pvq >log
    near "$(cell amr-nb+layer kbit_s)" 7.6 0.4 # 20 bytes, but fewer in pauses
    near "$(eval-audio "o ut"/audio/{original,amr-nb_7400_layer} | figure delay_ms)" 0 0.07
}

@test "a layer of variable rate or with a shorter hop is charged in full" {
    mfcc-extract -q -p 10 "$DEMO/test" | pvq-train -q -b 6 -i 1 -n 8 >short.pvq
    recipe CORE=gsm TEST="$DEMO/test/fr" RIVAL_RATES= CODER="$PWD/short.pvq" >log
    [ "$(cell gsm+layer layer_bits) $(cell gsm+layer kbit_s)" = "12 14.00" ]
    pvq-train -q -b 6 -A 4 -i 1 -n 8 "$(features mfcc test)" >variable.pvq
    recipe CORE=gsm TEST="$DEMO/test/fr" RIVAL_RATES= CODER="$PWD/variable.pvq" >log
    holds "$(cell gsm+layer layer_bits)" '>' 4
    holds "$(cell gsm+layer kbit_s)" '>' 13.5
}

@test "narrowband originals and unknown codecs are refused" {
    mkdir speech
    cp "$REFERENCE/clip8k.wav" speech
    run ! recipe TEST="$PWD/speech"
    [[ $output == *clip8k.wav*8000* ]]
    run ! recipe TEST="$DEMO/test/fr" CORE=g729 RATES=8000 RIVAL_RATES=
    [[ $output == *"no codec is called 'g729'"* && ! -e "o ut/quality.tsv" ]]
}

@test "the live call is as good as the tools, and survives lost packets" {
    read -ra opus < <(pkg-config --cflags --libs opus)
    ${CC:-cc} -std=c11 -Wall -Wextra -Werror -I"$ROOT/include" -o call "$ROOT/examples/opus_call.c" \
        "$BUILD/libbwekit.a" "${opus[@]}" -lm
    sox "$SPEECH" -t s16 speech.raw
    for loss in 0 10; do
        ./call "$LAYER" 8000 $loss <speech.raw 2>summary$loss | eval-audio -R 16000 "$SPEECH" >table$loss
        near "$(figure delay_ms <table$loss)" '6.5 + 10' 0.13
    done
    mkdir speech
    cp "$SPEECH" speech
    recipe TEST="$PWD/speech" RATES=8000 RIVAL_RATES= >log
    near "$(figure upper_db <table0)" "$(cell opus-nb+layer upper_db)" 0.2
    near "$(summary bit/s <summary0)" "1000 * $(cell opus-nb+layer kbit_s)" 200
    [ "$(summary lost <summary0)" = 0 ]
    near "$(summary lost <summary10)" 26 12
    holds "$(figure lsd <table10)" '>' "$(figure lsd <table0)"
    holds "$(figure upper_db <table10)" '<' "$(cell opus-nb+blind upper_db)"
    run ! ./call "$ROOT/data/models/fs1016.cb" 8000 0 <speech.raw
}
