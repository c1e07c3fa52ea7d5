#!/usr/bin/env bats
# Blind extension with the shipped model: caution, and what real calls hold besides clean speech.
load ../helpers
load ../synthesis

NARROW=$REFERENCE/clip8k.wav

# added FILE EFFECTS...: the level above 4.2 kHz.
added() {
    sox_level 'RMS lev dB' "$1" sinc 4200 "${@:2}"
}

minus() {
    awk "BEGIN { print ($1) - ($2) }"
}

speech() {
    made blind-speech sox -D "$DEMO"/test/en/* -r 8000 -b 16 -t wav - gain -n -6
}

# levels OPTIONS...: x0 and y0 of what bwe-synth makes of that speech, a frame to a line.
levels() {
    bwe-synth -q "$@" "$(speech)" | mfcc-extract -q | feat-copy -q -d 0,15 -f text
}

@test "-a 0 gives the mean of bwe-predict, and more caution lowers vowels before fricatives" {
    mfcc-extract -q -x "$(speech)" | bwe-predict -q -m "$ROOT/data/models/wideband.model" >mean
    levels -y mean >given && levels -a 0 >a0 && levels >a1 && levels -a 2 >a2
    numpy "given, a0, a1, a2 = (np.loadtxt(name) for name in ('given', 'a0', 'a1', 'a2'))
tilt = a0[:, 1] - a0[:, 0]
vowels, fricatives = (a0[:, 0] > a0[:, 0].max() - 12) & (tilt < -10), tilt > 12
assert vowels.sum() > 50 and fricatives.sum() > 10
assert np.sqrt(np.mean((a0 - given)[:, 1] ** 2)) < 0.5
once, twice = (a0 - a1)[:, 1], (a0 - a2)[:, 1]
assert 3 < once[vowels].mean() < 10 and twice[vowels].mean() > once[vowels].mean() + 1.5
assert -5 < once[fricatives].mean() < 1 and twice[fricatives].mean() > once[fricatives].mean() + 1.5"
}

@test "a model that does not say how unsure it is gives its mean at any caution" {
    bwe-synth -q -a 0 -m "$ROOT/data/models/blind.model" "$NARROW" >mean.wav
    bwe-synth -q -a 3 -m "$ROOT/data/models/blind.model" "$NARROW" | cmp mean.wav
}

@test "tones and hold music get almost no upper band, and speech after them gets its own" {
    sox -n -r 8000 -b 16 ringing.wav synth 2 sine 440 synth sine mix 480 gain -12 pad 0 1 repeat 2
    sox -n -r 8000 -b 16 digits.wav synth 0.1 sine 852 synth sine mix 1477 gain -12 pad 0 0.1 repeat 20
    sox /usr/share/asterisk/moh/macroform-cold_day.wav music.wav trim 60 30
    sox -n -r 8000 -b 16 whistle.wav synth 9 sine 3400 gain -12
    for sound in ringing digits whistle music; do
        bwe-synth -q -o wide.wav $sound.wav
        holds "$(minus "$(sox_level 'RMS lev dB' $sound.wav)" "$(added wide.wav trim 1)")" '>' 35
    done
    sox music.wav "$(speech)" both.wav
    bwe-synth -q -o after.wav both.wav
    bwe-synth -q -o alone.wav "$(speech)"
    near "$(added after.wav trim 31 5)" "$(added alone.wav trim 1 5)" 4
}

@test "speech over a tone or over music keeps its upper band" {
    sox -R "$(speech)" tone.wav synth sine 1000 gain -n -30
    sox /usr/share/asterisk/moh/reno_project-system.wav music.wav trim 60 "$(soxi -D "$(speech)")" gain -n -24
    for sound in tone music; do
        sox -R -m -v 1 "$(speech)" -v 1 $sound.wav mixed.wav
        bwe-synth -q -o wide.wav mixed.wav
        bwe-synth -q -a 0 -o mean.wav mixed.wav
        # Caution may take some dB, since the model is less sure. Muting would take tens.
        holds "$(minus "$(added mean.wav)" "$(added wide.wav)")" '<' 10
    done
}

@test "a noisy pause gets no fricatives" {
    sox -R "$(speech)" padded.wav pad 0 3
    for colour in white pink; do
        sox -R padded.wav noise.wav synth ${colour}noise gain -n -32
        sox -R -m -v 1 padded.wav -v 1 noise.wav noisy.wav
        bwe-synth -q -o wide.wav noisy.wav
        holds "$(sox_level 'RMS Pk dB' wide.wav sinc 4200 trim -2.5)" '<' \
            "$(minus "$(sox_level 'RMS lev dB' noise.wav)" 6)"
    done
}

@test "clipped vowels keep their upper band" {
    sox -V1 -D "$(speech)" clipped.wav gain 18
    sox -D clipped.wav softer.wav gain -12
    for input in clipped softer; do
        bwe-synth -q $input.wav | mfcc-extract -q | feat-copy -q -d 0,15 -f text >$input
    done
    numpy "clipped, softer = np.loadtxt('clipped'), np.loadtxt('softer')
loud = softer[:, 0] > softer[:, 0].max() - 6
lost = (softer[:, 1] - softer[:, 0] - clipped[:, 1] + clipped[:, 0])[loud]
assert loud.sum() > 50 and lost.mean() < 1.5 and lost.max() < 6, (lost.mean(), lost.max())"
}

@test "the gap under the upper band is filled for telephone speech, and only there" {
    band() {
        sox_level 'RMS lev dB' "$1" sinc -t 40 "$2"
    }
    sox -D "$(speech)" -e u-law phone.wav sinc 300-3400
    bwe-synth -q -o phone-wide.wav phone.wav
    holds "$(minus "$(band phone.wav 3100-3300)" "$(band phone.wav 3500-3700)")" '>' 15
    near "$(band phone-wide.wav 3500-3700)" "$(band phone-wide.wav 3800-4000)" 5
    holds "$(lower_band_match phone.wav phone-wide.wav)" '>' 40
    bwe-synth -q -o wide.wav "$(speech)"
    near "$(band wide.wav 3400-3550)" "$(band "$(speech)" 3400-3550)" 0.2
}

@test "mlp-train -N learns a detector, and -I keeps it" {
    sox -R -n -r 8000 -b 16 learned.wav synth 0.3 square 200-900 fade 0.01 0 0.1 gain -12 repeat 40
    sox -R -n -r 8000 -b 16 other.wav synth 0.25 square 250-800 fade 0.01 0 0.1 gain -20 repeat 20
    mfcc-extract -q -x learned.wav >tones
    mlp-train -q -i 1 -n 16 "$(features mfcc test)" >plain
    mlp-train -i 1 -n 16 -j 1 -N tones "$(features mfcc test)" >detecting 2>log
    run ! grep warning log
    mlp-train -i 1 -n 16 -N "$(features mfcc test)" "$(features mfcc test)" 2>&1 >/dev/null |
        grep 'warning: the detector can hardly tell'
    mlp-train -q -i 1 -n 16 -j 3 -N tones "$(features mfcc test)" | cmp detecting
    mlp-train -q -i 0 -I detecting "$(features mfcc test)" >kept
    for model in plain detecting kept; do
        bwe-synth -q -m $model -o $model.wav other.wav
        bwe-synth -q -m $model -o $model-speech.wav "$(speech)"
    done
    cmp detecting.wav kept.wav
    holds "$(minus "$(added plain.wav trim 1)" "$(added detecting.wav trim 1)")" '>' 15
    near "$(added plain-speech.wav)" "$(added detecting-speech.wav)" 0.5
    cmp <(bwe-predict -q -m plain tones) <(bwe-predict -q -m detecting tones)
    refuses 1 'non-speech.*does not match' mlp-train -N "$(features lsf test)" "$(features mfcc test)"
    refuses 1 'detector.*upper band' mlp-train -G no -N tones "$(features mfcc test)"
}
