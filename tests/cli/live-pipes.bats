# Live pipes, in lock step: a frame is written only once the result of the last has been read. A tool
# that holds a frame back therefore stops the test, and the time limit only makes that a failure.
load ../helpers

STORED=$ROOT/tests/stored/version-1
FRAMES=70 # more than a block of a feature stream

# send PIECE: moves so many bytes, or one line, from descriptor 7 to standard output.
send() {
    if [ "$1" = line ]; then
        IFS= read -r text <&7 && echo "$text"
    else
        dd bs="$1" count=1 status=none <&7
    fi
}

# in_step INPUT PIECE LAG PIPELINE: from piece LAG on, counted from 0, each piece of the input must
# give a line of output. All of it must be what the pipeline makes of the same input as a file.
in_step() {
    local input=$1 piece=$2 lag=$3 pipeline="set -o pipefail; $4" step line
    bash -c "$pipeline" <"$input" >expected
    rm -f to from && mkfifo to from
    bash -c "$pipeline" <to >from 3>&- &
    exec 5>to 6<from 7<"$input"
    for ((step = 0; step < FRAMES; step++)); do
        send "$piece" >&5
        ((step >= lag)) || continue
        IFS= read -r -t 60 line <&6 || { echo "nothing came of piece $step" >&2 && return 1; }
        echo "$line"
    done >results
    cat <&7 >&5
    exec 5>&-
    cat <&6 >>results
    wait $!
    cmp results expected
}

speech() {
    sox "$REFERENCE/clip$1.wav" "${@:2}" speech.raw
}

TEXT='feat-copy -q -f text'
MFCC='mfcc-extract -q -R 16000'

@test "features leave the extractors frame by frame" {
    speech 16k
    in_step speech.raw 640 0 "$MFCC | $TEXT"
    in_step speech.raw 320 2 "$MFCC -w 25 -p 10 | feat-copy -q -d y | $TEXT"
    in_step speech.raw 640 1 "$MFCC -D 100 | $TEXT"
    speech 8k -e mu-law
    in_step speech.raw 160 1 "lsf-extract -q -R 8000:ulaw | $TEXT"
}

@test "a frame is not held where the audio passes from one chunk to the next" {
    speech 16k
    for _ in {1..9}; do cat speech.raw; done >long.raw
    in_step long.raw 8000 0 "$MFCC -j 2 -w 250 -p 250 | $TEXT"
}

@test "indices leave the encoder frame by frame, as text and as bits, and so do decoded frames" {
    speech 16k
    coder="-q -m $STORED/gmm.model -c $STORED/residual.cb"
    in_step speech.raw 640 0 "$MFCC | pvq-encode $coder -f text"
    mkfifo x
    in_step speech.raw 640 0 "$MFCC | tee x | pvq-encode $coder | pvq-decode $coder -x x | $TEXT"
    coder="-q -c $STORED/mfcc.pvq"
    in_step speech.raw 640 0 "$MFCC | tee x | pvq-encode $coder | pvq-decode $coder -x x | $TEXT"
    speech 8k
    coder="-q -c $STORED/split.cb"
    in_step speech.raw 320 1 \
        "lsf-extract -q -R 8000 | pvq-encode $coder -f text | pvq-decode $coder -T text | $TEXT"
}

@test "a predictor lags by its look-ahead, and by no more" {
    speech 16k
    in_step speech.raw 640 0 "$MFCC | bwe-predict -q -m $STORED/linear.model | $TEXT"
    lag=$(bwe-info "$STORED/mlp.model" | awk '$1 == "lookahead" { print $2 }')
    holds "$lag" '>' 0
    in_step speech.raw 640 "$lag" "$MFCC | bwe-predict -q -m $STORED/mlp.model | $TEXT"
}

# passes_first FEATURES MORE PIPELINE: the pipeline is sent the stream of one utterance, and then of
# a second copy only the header, the name and MORE bytes. It must give all of the first utterance.
passes_first() {
    local pipeline="set -o pipefail; $3" name part
    bash -c "$pipeline" <"$1" >expected
    cat "$1" "$1" >two.feat
    name=$(bwe-info -u "$1" | cut -f1)
    part=$(($(wc -c <"$1") + 88 + ${#name} + $2))
    rm -f to from && mkfifo to from
    bash -c "$pipeline" <to >from 3>&- &
    exec 5>to 6<from
    head -c $part two.feat >&5
    timeout 60 head -n "$(wc -l <expected)" <&6 | cmp - expected
    tail -c +$((part + 1)) two.feat >&5
    exec 5>&-
    cmp - expected <&6
    wait $!
}

@test "an utterance is passed on whole while the next has only begun" {
    mfcc-extract -q -o one.feat "$REFERENCE/clip16k.wav"
    # The second stream stops before its first frame, and then after one frame of 80 bytes.
    for more in 0 88; do
        passes_first one.feat $more "bwe-predict -q -m $STORED/mlp.model | $TEXT"
    done
}

@test "a block of bits, which may hold many utterances, does not wait for the next one" {
    speech 8k
    lsf-extract -q -R 8000 -o one.feat speech.raw
    coder="-q -c $STORED/split.cb"
    passes_first one.feat 0 "pvq-encode $coder | pvq-decode $coder | $TEXT"
}

@test "the measures give a row for each frame as it comes" {
    speech 16k
    mkfifo x
    in_step speech.raw 640 0 "$MFCC | eval-mi -q -U -m $STORED/gmm.model | sed -u 1d"
    in_step speech.raw 640 0 \
        "$MFCC | tee x | bwe-predict -q -m $STORED/gmm.model | eval-pg -q -U x | sed -u 1d"
    speech 8k
    coder="-q -c $STORED/split.cb"
    in_step speech.raw 320 1 \
        "lsf-extract -q -R 8000 | tee x | pvq-encode $coder | pvq-decode $coder | eval-sd -q -U x | sed -u 1d"
}

@test "text and headerless floats flow too" {
    lsf-extract -q -o clip.lsf "$REFERENCE/clip8k.wav"
    $TEXT clip.lsf | sed 's/$/\r/' >clip.txt
    in_step clip.txt line 0 "pvq-encode -q -K lsf -c $STORED/split.cb -f text"
    # The first 512 bytes show what headerless input is.
    feat-copy -q -f raw -o clip.f32 clip.lsf
    in_step clip.f32 40 12 "feat-copy -q -l 10 | $TEXT | sed -u 1,12d"
}

@test "a regular file gets whole blocks, however slowly the input comes" {
    speech 16k
    coder="-q -m $STORED/gmm.model -c $STORED/residual.cb"
    $MFCC <speech.raw >expected.feat
    eval "pvq-encode $coder expected.feat" >expected.bits
    mkfifo audio features
    in_step speech.raw 640 0 "$MFCC <audio >slow.feat & pvq-encode $coder features >slow.bits &
        tee audio | $MFCC | tee features | $TEXT; wait"
    cmp slow.feat expected.feat
    cmp slow.bits expected.bits
}
