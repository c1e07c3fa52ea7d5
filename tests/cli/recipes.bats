# The recipes, on the demo speech and on trees of TIMIT's shape.
load ../helpers

SMALL_SONG_HAHN=(SIZES=4 "SWEEP=3 4" SHAPES=2x2 BITS=2 BEYOND=linear-intercept CLOSED_LOOP_BITS= VARIABLE_BITS= PREDICTIVE=2 NETWORKS=)
SMALL_COLLURA=(WORDS=8 "BETAS=1 2" FULL=3 "SPLIT2=2,2" "SPLIT3=2,2,2" "TABLE1=3" STAGES= PREDICTIVE=)

recipe() {
    local name=$1
    shift
    env -u MAKEFLAGS make -s -j2 -C "$ROOT/recipes/$name" OUT="$PWD/o ut" "$@"
}

# cell TABLE ROW COLUMN, where ROW is how the row begins.
cell() {
    { head -n 1 "o ut/$1" && grep -P "^\Q$2\E\t" "o ut/$1"; } | figure "$3"
}

# rate SCHEME BITS
rate() {
    cell fig3.tsv "$1"$'\t'"$2" dcep_db
}

remade() {
    find "o ut" -type f -newer marker -printf '%f\n' | sort | xargs
}

@test "song-hahn on the demo speech finds what the paper found, and goes beyond it" {
    recipe song-hahn MLP='-i 8' PVQ='-i 4' >log 2>errors
    [ ! -s errors ]
    grep -q 'Left out.*size-256.*8-bits' log
    grep -Eq '^gmm-64 +4\.59 +[0-9]' log
    holds "$(cell table1.tsv gmm-64 pg_db)" '> 0.5 +' "$(cell table1.tsv linear pg_db)"
    holds "$(cell table1.tsv mlp pg_db)" '>' "$(cell table1.tsv gmm-128 pg_db)"
    holds "$(cell table1.tsv gmm-64 pg_low_db)" '<' "$(cell table1.tsv gmm-64 pg_db)"
    [ "$(cell table1.tsv linear multiplications)" = 75 ]
    grep -q 'Intervals resample 4 speakers, such as en' log
    holds "$(cell table1.tsv pgmm-8 pg_db)" '>' "$(cell table1.tsv gmm-128 pg_db)"
    [ "$(cell cost.tsv pgmm-8 multiplications)" = 280 ]
    [ "$(cell cost.tsv mlp-1-x1 multiplications)" = 101 ]
    holds "$(cell cost.tsv mlp-180,180,180 multiplications)" '>=' 100000
    holds "$(cell cost.tsv mlp-6-x6 pg_db)" '>' "$(cell cost.tsv mlp-1-x1 pg_db)"
    grep -q 'GMM trained for prediction' "o ut/cost.svg"
    near "$(cell shapes.tsv hmm-16x4 pg_db)" "$(cell shapes.tsv hmm-1x64 pg_db)" 0.6
    holds "$(cell pairs.tsv full-32 diff_low_db)" '>' 0
    [ "$(wc -l <"o ut/fig2.tsv")" -eq 63 ]
    holds "$(cell fig2.tsv gmm-30 pg_db)" '>' "$(cell fig2.tsv gmm-3 pg_db)"
    holds "$(cell information.tsv gmm-128 train_mi_bits)" '>' "$(cell information.tsv gmm-128 test_mi_bits)"
    holds "$(rate plain 5)" '>' "$(rate linear 5)"
    holds "$(rate gmm-64 4)" '>' "$(rate gmm-64 5)"
    holds "$(rate gmm-64 5)" '>' "$(rate closed-loop 5)"
    near "$(cell fig3.tsv variable bits)" 3 0.5
    holds "$(cell fig3.tsv variable dcep_db)" '<' "$(rate gmm-64 3)"
    grep -q 'Prediction gain (dB)' "o ut/fig2.svg"
    [ "$(grep -c '<img' "o ut/report.html")" -eq 3 ]
}

@test "collura-tremain on the demo speech keeps the undertrained points" {
    recipe collura-tremain LBG='-i 3' PVQ='-i 2' >log 2>errors
    [ ! -s errors ]
    grep -q 'Left out for lack of vectors: beta-32 .*beta-1024 15-bits 16-bits$' log
    near "$(cell fig1.tsv 1 within_sd_db)" 0 0.001
    holds "$(cell fig1.tsv 16 within_sd_db)" '<' "$(cell fig1.tsv 16 disjoint_sd_db)"
    holds "$(cell fig1.tsv 16 disjoint_sd_db)" '<' "$(cell fig1.tsv 1 disjoint_sd_db)"
    holds "$(cell fig2.tsv pa-14,13 beta)" '<' 2
    holds "$(cell table1.tsv pa-9,9 sd_db)" '<' "$(cell table1.tsv pa-6,6,6 sd_db)"
    holds "$(cell table1.tsv pa-9,9,9 sd_db)" '<' "$(cell table1.tsv fs1016 sd_db)"
    [ "$(cell table1.tsv pa-6,6 paper_sd_db)" = 2.329 ]
    [[ $(cell table1.tsv pa-6,6 efficiency_pct) =~ ^[0-9.]+/[0-9.]+$ ]]
    [ "$(grep -c '<img' "o ut/report.html")" -eq 2 ]
}

@test "a recipe redoes just what a setting, the corpus or an interruption affects" {
    cp -r "$DEMO/test" 'a <b> corpus'
    find "$DEMO/train/en" -name '*.flac' >list
    run_it() {
        touch marker && sleep 0.02
        recipe song-hahn "${SMALL_SONG_HAHN[@]}" TRAIN=list TEST='a <b> corpus' GNUPLOT=absent "$@"
    }
    run_it | grep 'gnuplot is not installed'
    grep -q 'a &lt;b&gt; corpus' "o ut/report.html"
    run_it
    [ "$(remade)" = "" ]
    run_it HMM='-i 1'
    [[ $(remade) == *hmm-4x1.model*table1.tsv && $(remade) != *gmm-4.model* ]]
    rm -r 'a <b> corpus/ru'
    run_it HMM='-i 1'
    [[ $(remade) == *gmm-4.gain*test.feat* && $(remade) != *.model* ]]
    cp "o ut/fig3.tsv" whole.tsv
    rm "o ut/fig3.tsv" "o ut/work/linear.2".*
    run_it HMM='-i 1'
    [[ $(remade) == "fig3.tsv linear.2.bits linear.2.cb linear.2.rate"?(" report.html") ]]
    cmp "o ut/fig3.tsv" whole.tsv
}

@test "song-hahn takes another rate, other bands and other counts" {
    run_it() {
        recipe song-hahn "${SMALL_SONG_HAHN[@]}" TRAIN="$DEMO/train/en" GNUPLOT=absent MLP='-i 1' TEST="$DEMO/test" "$@"
    }
    run_it
    [ "$(cell table1.tsv linear paper_pg_db)" = 3.79 ]
    run_it RATE=12000 BANDS=100,2000,6000 CEPSTRA=6+8 NETWORKS='2-x2 2-x8 2'
    [ "$(cell table1.tsv linear paper_pg_db)" = - ]
    mfcc-extract -q -r 12000 -B 100,2000,6000 -n 6+8 "$DEMO/test" | cmp - "o ut/work/test.feat"
    [ "$(cell table1.tsv linear multiplications)" = 48 ]
    [ "$(cut -f 1 "o ut/cost.tsv" | xargs)" = 'model pgmm-2 mlp-2-x2 mlp-2' ]
}

@test "a plot with no points is left out, and one with few gives no warning" {
    sets=(TRAIN="$DEMO/train/en" TEST="$DEMO/test/en")
    recipe song-hahn "${SMALL_SONG_HAHN[@]}" "${sets[@]}" BANDS=300,3400,7000 SWEEP=3 PREDICTIVE= 2>errors
    [ "$(grep -c '<img' "o ut/report.html")" = 3 ]
    recipe song-hahn "${SMALL_SONG_HAHN[@]}" "${sets[@]}" BANDS=300,3400,7000 SWEEP= BITS= 2>>errors
    [ "$(grep -c '<img' "o ut/report.html")" = 1 ]
    rm -r "o ut"
    recipe collura-tremain "${SMALL_COLLURA[@]}" "${sets[@]}" LSF='-n 12' BETAS= SPLIT2= SPLIT3= TABLE1=6,6 2>>errors
    [ "$(grep -c '<img' "o ut/report.html")" = 1 ]
    [ "$(cell table1.tsv pa-6,6 paper_sd_db)" = - ]
    diff /dev/null errors
}

@test "intervals resample the speakers that directories or a file name, and otherwise utterances" {
    run_it() {
        recipe song-hahn "${SMALL_SONG_HAHN[@]}" TRAIN="$DEMO/train/en" GNUPLOT=absent "$@" >log
        bwe-predict -q -m "o ut/work/linear.model" "o ut/work/test.feat" >estimate
    }
    agrees() { [ "$(cell table1.tsv linear pg_low_db)" = "$(eval-pg "$@" "o ut/work/test.feat" estimate | figure pg_low_db)" ]; }
    mkdir flat kaldi
    count=0
    for file in "$DEMO"/test/*/*; do
        speaker=$((++count % 3)) name=$speaker-$count-0
        mkdir -p libri/$speaker/$count arctic/$speaker/wav
        ln -s "$file" libri/$speaker/$count/$name.flac
        ln -s "$file" arctic/$speaker/wav/$name.flac
        ln -s "$file" flat/$name.flac
        echo "$name $file" >>kaldi/wav.scp
        echo "$name $speaker" >>kaldi/utt2spk
    done
    for set in libri arctic kaldi/wav.scp "flat SPEAKERS=kaldi/utt2spk"; do
        read -ra settings <<<"TEST=$set"
        run_it "${settings[@]}"
        grep -q 'resample 3 speakers' log
        agrees -g kaldi/utt2spk
    done
    for set in flat "libri SPEAKERS=none"; do
        read -ra settings <<<"TEST=$set"
        run_it "${settings[@]}"
        grep -q 'resample utterances' log
        agrees
    done
    run -2 recipe song-hahn SPEAKERS=absent
    [[ $output == *"absent: no such file"* ]]
}

@test "every form of TIMIT gives the papers' sets, and the same tables" {
    for form in upper lower doubled; do
        timit $form $form
        recipe song-hahn "${SMALL_SONG_HAHN[@]}" TIMIT=$form LEAST_RATIO=300 GNUPLOT=absent >log 2>&1
        grep -q 'TIMIT train: 4620 utterances' log
        grep -q 'test: .* 192 utterances' log
        grep -q 'Intervals resample 24 speakers' log
        grep -Eq '^gmm-4 +vowel +192 ' log
        cat "o ut"/{table1,classes}.tsv >$form.tsv
    done
    cmp upper.tsv lower.tsv
    cmp upper.tsv doubled.tsv
    [ "$(cut -f 2 "o ut/classes.tsv" | xargs)" = 'class vowel semivowel nasal fricative affricate stop closure silence' ]
    near "$(awk 'NR > 1 { sum += $3 * $4 } END { print sum / 576 }' "o ut/classes.tsv")" \
        "$(cell information.tsv gmm-4 test_mi_bits)" 0.001
    rm doubled/data/TEST/DR1/MDAB0/SX5.PHN
    recipe song-hahn "${SMALL_SONG_HAHN[@]}" TIMIT=doubled LEAST_RATIO=300 GNUPLOT=absent | grep 'No sound classes'
    [ "$(wc -l <"o ut/classes.tsv")" -eq 1 ]
    recipe collura-tremain "${SMALL_COLLURA[@]}" TIMIT=doubled TRAIN="$DEMO/test" SCORED=1000 >log 2>&1
    grep -q ' 1000 test vectors scored' log
    [ "$(cut -f 2 "o ut/work/scored.speakers" | sort -u | wc -l)" -eq "$(grep -oP 'resample \K\d+' log)" ]
    holds "$(cell table1.tsv pa-3 sd_low_db)" '<' "$(cell table1.tsv pa-3 sd_db)"
    grep -q 'test: .* 1230 utterances' log
    grep -q 'train: .* 11 utterances' log
    rm lower/test/dr1/mdab0/sx5.wav
    run -2 recipe song-hahn TIMIT=lower
    [[ $output == *"191 utterances, not 192"* ]]
}

@test "of two copies of TIMIT either will do, but two recordings are an error" {
    timit lower corpus/a
    list() { "$ROOT/recipes/common/timit-list" corpus core-test; }
    cp -al corpus/a corpus/b
    [ "$(list | wc -l)" -eq 192 ]
    speaker=corpus/a/test/dr2/mtas1
    sox -t sph $speaker/sx5.wav $speaker/sx5.flac
    [ "$(list | wc -l)" -eq 192 ]
    for other in $speaker/sx37.noisy.wav $speaker/sx37.flac $speaker/SX37.WAV corpus/c/TEST/DR2/MTAS1/SX37.WAV; do
        mkdir -p "${other%/*}"
        sox -D -t sph $speaker/sx37.wav "$other" vol 0.9
        run -1 list
        [[ $output == *"$other"* && $output == *"not the same audio"* && ${#lines[@]} -eq 1 ]]
        rm "$other"
    done
}

@test "a recipe notices a change below a directory that a list names" {
    mkdir -p corpus/speaker
    cp "$REFERENCE/clip16k.wav" corpus/speaker/a.wav
    printf 'corpus\r' >list
    note() {
        PATH=$ROOT/recipes/common:$PATH TRAIN=list TEST=list note-corpus out/work "$ROOT/recipes/models/Makefile"
        cat out/work/train.corpus
    }
    before=$(note)
    [ "$(note)" = "$before" ]
    cp "$REFERENCE/clip8k.wav" corpus/speaker/a.wav
    [ "$(note)" != "$before" ]
}

@test "the recipe of the shipped models makes all three, for every channel" {
    recipe models TRAIN="$DEMO/train/en" TEST="$DEMO/test/en" MLP='-i 2 -n 32' PVQ='-i 1 -n 32' \
        WIDEBAND='-i 2 -n 32' MUSIC=/usr/share/asterisk/moh
    [[ $(bwe-info "o ut/wideband.model") == *detector_1* ]]
    for channel in clean g711 gsm telephone-gsm; do
        holds "$(cell channels.tsv $channel blind_pg_db)" '>' 3
        holds "$(cell channels.tsv $channel wideband_pg_db)" '>' 3
        holds "$(cell channels.tsv $channel coded_dcep_db)" '<' 3.5
    done
}

@test "no channel of that recipe delays the speech or changes its level" {
    mkdir speech && cp "$REFERENCE/clip16k.wav" speech
    sox -D speech/clip16k.wav -r 8000 middle.wav sinc 500-2300
    mfcc-extract -q -x middle.wav | feat-copy -q -d 0 -f text >clean
    for channel in g711 gsm telephone-gsm amr opus hiss clipped cut-off; do
        "$ROOT/recipes/models/channel" $channel "$PWD/heard" -- speech
        near "$(eval-audio -q speech/clip16k.wav heard/clip16k.wav | figure delay_ms)" 0 0.5
        sox -D heard/clip16k.wav middle.wav sinc 500-2300
        mfcc-extract -q -x middle.wav | feat-copy -q -d 0 -f text >levels
        numpy "clean, levels = np.loadtxt('clean'), np.loadtxt('levels')[:100]
# Clipping lowers the loud frames, and the other channels add noise to the quiet ones.
change = (levels - clean)[(clean > np.median(clean)) != ('$channel' == 'clipped')]
assert np.abs(change).max() > 0.1 and abs(np.median(change)) < 4.5, np.median(change)"
    done
}
