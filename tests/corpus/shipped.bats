# The shipped models, on speech that has been through a telephone.
load ../helpers
load ../synthesis

@test "the blind model serves G.711 telephone-band speech" {
    for set in an4-test libri-test; do
        "$ROOT/recipes/models/channel" g711 "$PWD/$set" -- "$SPEECH/$set"
        mfcc-extract -x $set | feat-copy -x - "$(corpus mfcc $set)" >heard.feat
        pg_db=$(bwe-predict -m "$ROOT/data/models/blind.model" heard.feat | eval-pg heard.feat | figure pg_db)
        echo "# $set: pg_db $pg_db" >&3
    done
    holds "$pg_db" '>=' 6.2
}

@test "wideband.model predicts for adults and children, through each channel" {
    for case in libri-test:6.8 ocean-test:5.9 an4-test:5.8; do
        set=${case%:*}
        pg_db=$(bwe-predict -q -m "$ROOT/data/models/wideband.model" "$(corpus mfcc "$set")" |
            eval-pg -q "$(corpus mfcc "$set")" | figure pg_db)
        echo "# $set: pg_db $pg_db" >&3
        holds "$pg_db" '>=' "${case#*:}"
    done
    for channel in g711 gsm telephone-gsm amr opus; do
        "$ROOT/recipes/models/channel" $channel "$PWD/heard" -- "$SPEECH/libri-test"
        mfcc-extract -q -x heard | feat-copy -q -x - "$(corpus mfcc libri-test)" >heard.feat
        pg_db=$(bwe-predict -q -m "$ROOT/data/models/wideband.model" heard.feat | eval-pg -q heard.feat | figure pg_db)
        echo "# libri-test, $channel: pg_db $pg_db" >&3
        holds "$pg_db" '>=' 5.8
    done
}

@test "wideband.model adds almost nothing to hold music that it was not trained on" {
    for music in /usr/share/asterisk/moh/*.wav; do
        bwe-synth -q -o wide.wav "$music"
        under=$(awk "BEGIN { print $(sox_level 'RMS lev dB' "$music") - ($(sox_level 'RMS lev dB' wide.wav sinc 4000)) }")
        echo "# ${music##*/}: $under dB under the input" >&3
        holds "$under" '>=' 30
    done
}
