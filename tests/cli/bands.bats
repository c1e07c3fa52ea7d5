# MFCCs of other rates, band edges and counts.
load ../helpers

CLIP=$REFERENCE/clip16k.wav
OTHER=$ROOT/tests/stored/version-2

# fullband RATE FILE: speech with sound up to half of any rate, from the clip and a faster copy of it.
fullband() {
    sox -R -V1 -m "|sox -R -V1 $CLIP -p rate $1" \
        "|sox -R -V1 $CLIP -p speed $(($1 / 16))e-3 rate $1 repeat 2" -b 16 "$2"
}

@test "features at other settings are within 0.002 dB of NumPy's" {
    while read -r rate edges counts window hop; do
        fullband "$rate" speech.raw
        mfcc-extract -q -R "$rate" -r "$rate" -B "$edges" -n "$counts" -w "$window" -p "$hop" speech.raw |
            feat-copy -q -f npy -o ours.npy
        worst=$(/usr/bin/python3 "$BATS_TEST_DIRNAME/mfcc_reference.py" speech.raw ours.npy \
            "$rate" "$edges" "$counts" "$window" "$hop")
        echo "$rate $edges $counts: $worst dB"
        holds "$worst" '<' 0.002
    done <<-END
		16000 50,3700,8000 15+5 20 20
		16000 300,3400,7000 36+12 25 10
		8000 0,2000,4000 10+4 20 20
		16000 50,3700,8000 0+7 5 2.5
		32000 50,7400,16000 20+6 20 20
		44100 100,8000,20000 24+9 23 11
		48000 50,7400,24000 40+17 20 10
		48000 20,3700,20000 128+64 100 50
		96000 0,20000,48000 33+3 250 40
	END
}

@test "a stream records its settings, and bwe-info shows them" {
    fullband 32000 speech.wav
    mfcc-extract -q -r 32000 -B 0,7400,15000 -n 20+6 speech.wav | bwe-info >info
    [ "$(awk '/^[xy]_(dim|low_hz|high_hz|rate)/ { print $2 }' info | xargs)" = \
        '20 0 7400 32000 6 7400 15000 32000' ]
}

@test "-m takes all settings from a model or a coder" {
    fullband 48000 speech.wav
    settings=(-q -r 32000 -B '100,7000,14000' -n 12+4 -w 25 -p 7.3)
    mfcc-extract "${settings[@]}" -o whole.feat speech.wav
    linear-train -q -o whole.model whole.feat
    mfcc-extract -q -m whole.model speech.wav | cmp - whole.feat
    mfcc-extract -qx -m whole.model "$CLIP" | cmp - <(mfcc-extract -x "${settings[@]}" "$CLIP")
    feat-copy -q -d 1-14 whole.feat | linear-train -q -o cut.model
    mfcc-extract -q -m cut.model speech.wav | cmp - whole.feat
    lbg-train -q -n 4 -o y.cb whole.feat
    mfcc-extract -q -m y.cb speech.wav | cmp - <(mfcc-extract "${settings[@]}" -n 0+4 speech.wav)
    mfcc-extract -q -m "$OTHER/mfcc.pvq" "$CLIP" | pvq-encode -q -c "$OTHER/mfcc.pvq" -o coded.bits
    mfcc-extract -q -m "$OTHER/../version-1/gmm.model" "$CLIP" | cmp - <(mfcc-extract -q "$CLIP")

    for option in -r16000 -B50,3700,8000 -n15+5 -w20 -p20; do
        refuses 2 "-m and ${option:0:2} exclude" mfcc-extract -m whole.model "$option" speech.wav
    done
    feat-copy -q -f raw whole.feat | linear-train -q -l 12+4 -o foreign.model
    for file in foreign.model "$OTHER/split.cb"; do
        refuses 1 'does not record one analysis of MFCCs' mfcc-extract -m "$file" speech.wav
    done
    refuses 1 'one analysis of lower-band MFCCs' mfcc-extract -x -m y.cb speech.wav
    mfcc-extract -qx -w 30 -o long.feat "$CLIP"
    mfcc-extract -q "$CLIP" | feat-copy -q -x long.feat | linear-train -q -o mixed.model
    refuses 1 'windows 30 and 20 ms.*one analysis' mfcc-extract -m mixed.model "$CLIP"
}

@test "impossible settings are usage errors" {
    refuses 2 'takes three edges' mfcc-extract -B 50,3700 "$CLIP"
    refuses 2 'must rise' mfcc-extract -B 50,8000,3700 "$CLIP"
    refuses 2 'edge of 8000 Hz needs a rate' mfcc-extract -r 8000 "$CLIP"
    refuses 2 'a count for each band' mfcc-extract -n 15 "$CLIP"
    refuses 2 'one must have some' mfcc-extract -x -n 0+5 "$CLIP"
    refuses 2 'mel filters are too many' mfcc-extract -B 50,500,8000 -n 100+5 "$CLIP"
}

@test "audio must hold the highest edge, or with -x the split" {
    wide=(-r 32000 -B '50,7400,16000')
    refuses 1 'at 16000 Hz.*up to 16000 Hz, which needs 32000 Hz; give -x.*-B' mfcc-extract "${wide[@]}" "$CLIP"
    mfcc-extract -qx "${wide[@]}" -o lower.feat "$CLIP"
    refuses 1 'at 8000 Hz; the lower band needs at least 14800' mfcc-extract -x "${wide[@]}" "$REFERENCE/clip8k.wav"
    mfcc-extract -q -B 50,2000,4000 -o low.feat "$REFERENCE/clip8k.wav"
}

@test "upsampled audio is counted only if it leaves the upper band empty" {
    fullband 48000 full.wav
    sox -R "$CLIP" -r 48000 wide.wav
    sox -R "$REFERENCE/clip8k.wav" -r 48000 narrow.wav
    run -0 mfcc-extract -r 32000 -B 50,7000,16000 -o out full.wav wide.wav narrow.wav
    [[ $output == *'; 2 with almost no sound above '*'the first is wide.wav)' ]]
    run -0 mfcc-extract -r 32000 -B 50,3700,16000 -o out full.wav wide.wav narrow.wav
    [[ $output == *'; 1 with almost no sound above 4 kHz'*'(narrow.wav)' ]]
    run -0 mfcc-extract -B 50,2000,4000 -o out narrow.wav
    [[ $output != *'no sound'* ]]
}

@test "every tool refuses other band edges, and shows both" {
    mfcc-extract -q -o usual.feat "$CLIP"
    mfcc-extract -q -m "$OTHER/gmm.model" -o other.feat "$CLIP"
    both='3700-8000 Hz.*3400-7000 Hz|3400-7000 Hz.*3700-8000 Hz'
    ln -s "$OTHER"/{*.model,*.cb,*.pvq,*.bits} .
    lbg-train -q -n 4 -o y.cb other.feat
    while read -ra command; do
        refuses 1 "$both" "${command[@]}"
    done <<-END
		feat-copy usual.feat other.feat
		bwe-predict -m gmm.model usual.feat
		pvq-encode -c y.cb usual.feat
		pvq-encode -c mfcc.pvq usual.feat
		pvq-encode -m gmm.model -c residual.cb usual.feat
		pvq-decode -c mfcc.pvq -x usual.feat mfcc.bits
		eval-pg usual.feat other.feat
		eval-mi -m gmm.model usual.feat
		linear-train usual.feat other.feat
		mlp-train usual.feat other.feat
		pvq-train -b 2 usual.feat other.feat
		hmm-train -n 2 usual.feat other.feat
		gmm-train -I gmm.model usual.feat
		lbg-train -I y.cb usual.feat
	END
    cat usual.feat other.feat >joined.feat
    refuses 1 "$both" bwe-info joined.feat
}
