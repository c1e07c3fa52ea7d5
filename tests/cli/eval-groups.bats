# -g and -G in the eval tools: speakers, phones and sound classes.
# shellcheck disable=SC2086 # commands are held in strings
load ../helpers

# Sets MEASURES to a command of each tool, less its options, on the demo speech's test set.
prepare_measures() {
    cp "$(features mfcc test)" ref.feat
    cp "$(features lsf test)" ref.lsf
    gmm-train -q -n 4 -i 2 ref.feat >gmm
    bwe-predict -q -m gmm ref.feat >gmm.feat
    linear-train -q ref.feat | bwe-predict -q -m - ref.feat >linear.feat
    for bits in 3 4; do
        lbg-train -q -b $bits ref.lsf >book
        pvq-encode -q -c book ref.lsf | pvq-decode -q -c book >$bits.lsf
    done
    MEASURES=("eval-pg:ref.feat gmm.feat linear.feat" "eval-sd:ref.lsf 4.lsf 3.lsf" "eval-mi -m gmm:ref.feat")
    bwe-info -u ref.feat | awk -F'[/\t]' '{ print $1 "/" $2, $1 }' >utt2spk
}

# Two utterances of 4 frames, each frame with an error of its own size, and their transcriptions.
prepare_timit() {
    mkdir -p timit/DR1/{FAKS0,MDAB0}
    for speaker in FAKS0 MDAB0; do
        sox "$REFERENCE/clip16k.wav" timit/DR1/$speaker/SA1.WAV trim 0.5 1280s
    done
    # The middles of the frames are samples 160, 480, 800 and 1120.
    printf '0 160 h#\n160 481 sh\n481 1280 iy\n' >timit/DR1/FAKS0/SA1.PHN
    printf '0 480 s\n480 480 t\n480 800 sh\n900 1200 AA1\n' >timit/DR1/MDAB0/SA1.PHN
    mfcc-extract -q timit >ref.feat
    feat-copy -q -d y -f text ref.feat | awk '{ $1 += NR; print }' | split -l 4 - estimate_
    mkdir FAKS0 MDAB0 && cp estimate_aa FAKS0/SA1 && cp estimate_ab MDAB0/SA1
    feat-copy -q FAKS0/SA1 MDAB0/SA1 >est.feat
}

@test "-g gives the table of a stream that has one utterance for each group" {
    prepare_measures
    mkdir joined
    for stream in ref.feat gmm.feat linear.feat ref.lsf 4.lsf 3.lsf; do
        feat-copy -q -f text -o $stream.d/ $stream
        for speaker in en fr it ru; do cat $stream.d/$speaker/* >$speaker; done
        case $stream in
        ref.feat) form='-l 15+5' ;;
        *.lsf) form='-K lsf' ;;
        *) form= ;;
        esac
        feat-copy -q $form en fr it ru >joined/$stream
    done
    cp gmm joined
    for measure in "${MEASURES[@]}"; do
        tool=${measure%:*} operands=${measure#*:}
        $tool -g utt2spk $operands >grouped
        (cd joined && $tool $operands) | cmp - grouped
        run ! cmp grouped <($tool $operands)
        (cd joined && $tool -u $operands) | sed '1s/utterance$/group/' | cmp - <($tool -u -g utt2spk $operands)
        $tool -j 3 -g <(tac utt2spk) $operands | cmp - grouped
    done
}

@test "a group's utterances need not be neighbours, and one group gives no interval" {
    for u in 1 2 3 4; do echo $u >$u.txt && echo 0 >$u.zero; done
    feat-copy -q {1..4}.txt >ref.feat && feat-copy -q {1..4}.zero >est.feat
    printf '1 odd\n2 even\n3 ODD\n4 even\n5 unused\n' >groups
    [ "$(eval-pg -u -g groups ref.feat est.feat | cut -f 1,4,5 | xargs)" = 'frames dcep_db group 2 2.2361 odd 2 3.1623 even' ]
    [ "$(printf '%s all\n' 1 2 3 4 | eval-pg -g - ref.feat est.feat | figure pg_low_db)" = nan ]
}

@test "a file of groups may be saved in any of the usual ways, and name more or less of each path" {
    prepare_measures
    eval-pg -u -g utt2spk ref.feat gmm.feat >expected
    same() { eval-pg -u -g - ref.feat gmm.feat | cmp - expected; }
    { printf '\xef\xbb\xbf#speakers\r\n\r\n' && sed 's/$/ \r/' utt2spk utt2spk; } | same
    tr ' \n' '\t\r' <utt2spk | same
    sed 's|^.*/||' utt2spk | same
    sed 's|^|/my corpus/test/|; s/ \(..\)$/.flac  \1/' utt2spk | same
    awk '{ print toupper($1), $2 }' utt2spk | same
    # A better match hides a worse one.
    awk '{ print; print toupper($1), "other"; print "more/" $1, "other"; sub(/.*\//, ""); print $1, "other" }' utt2spk | same
}

@test "an utterance with no group or with two is refused, and so is a file that is no such list" {
    prepare_measures
    refused() { refuses 1 "$1" eval-pg -g groups ref.feat gmm.feat; }
    grep -v it/tt-allbusy utt2spk >groups
    refused "groups: has no line for utterance 'it/tt-allbusy', but names such as .*bwe-info -u"
    sed 's|^it/tt|it/xtt|; s|^ru/|peru/|' utt2spk >groups
    refused 'has no line'
    { cat utt2spk && echo 'it/tt-allbusy fr'; } >groups
    refused "gives utterance 'it/tt-allbusy' two groups.* fr' and .* it'"
    sed '3s/ .*//' utt2spk >groups
    refused 'groups: line 3: .* is not an utterance and its group'
    sed 's/ /\t/; s/$/\tf/' utt2spk >groups
    refused 'groups: line 1: has more columns'
    : >groups
    refused 'groups: names no utterance'
    cp gmm groups
    refused 'groups: line 1: .*not UTF-8 text'
    rm groups
    refused 'groups: cannot open'
    refuses 2 'two inputs are standard input' eval-pg -g - ref.feat <utt2spk
    run -1 eval-pg -g utt2spk -o utt2spk ref.feat gmm.feat
    [[ $output == *"both an input and the output"* ]]
}

@test "-G gives each frame the phone at its middle, and a row to each class and phone" {
    prepare_timit
    eval-pg -G timit ref.feat est.feat >table
    awk -F'\t' 'NR == 1 { print $7, $8 } NR > 1 { printf "%s %s %d %.0f\n", $7, $8, $1, $1 * $4 * $4 }' table |
        diff - <(printf '%s\n' 'kind label' 'class vowel 2 25' 'class fricative 4 66' 'class other 2 113' \
            'phone iy 2 25' 'phone s 1 25' 'phone sh 3 41' 'phone unlabelled 1 49' 'phone aa1 1 64')
    # Only the rows with frames of both utterances have an interval.
    [ "$(awk -F'\t' 'NR > 1 && $5 != "nan" { print $8 }' table | xargs)" = 'fricative sh' ]
    printf 'FAKS0/SA1 one\nMDAB0/SA1 one\n' >groups
    [ "$(eval-pg -g groups -G timit ref.feat est.feat | cut -f 5 | sort -u | xargs)" = 'nan pg_low_db' ]
}

@test "-G goes by the window and the hop of the reference, and by true positions under -k" {
    prepare_timit
    # With a window of 30 ms, the middles are samples 240, 560 and 880.
    lsf-extract -q timit >ref.lsf
    feat-copy -q -f ark ref.lsf >windowless.ark
    [ "$(eval-sd -K lsf -G timit ref.lsf windowless.ark | grep phone | cut -f 1,11 | xargs)" = '2 iy 1 s 2 sh 1 unlabelled' ]
    sed -i '1s/^[^ ]*/nan/' estimate_aa
    eval-pg -q -k -G timit ref.feat <(numpy "import struct, sys
for name, file in ('DR1/FAKS0/SA1', 'aa'), ('DR1/MDAB0/SA1', 'ab'):
    sys.stdout.buffer.write(name.encode() + b' \0BFM ' + struct.pack('<bibi', 4, 4, 4, 5) + np.loadtxt('estimate_' + file, 'f4').tobytes())") >table
    [ "$(grep phone table | cut -f 1,8 | xargs)" = '2 iy 1 s 2 sh 1 unlabelled 1 aa1' ]
}

@test "the rows of -G are the means of their frames, in every tool and for any threads" {
    prepare_measures
    bwe-info -u ref.feat | while IFS=$'\t' read -r name frames; do
        mkdir -p "labels/${name%/*}"
        printf '0 16000 z\n16000 %d m\n' $((320 * frames + 640)) >"labels/$name.phn"
    done
    for measure in "${MEASURES[@]:1}"; do
        tool=${measure%:*} operands=${measure#*:}
        $tool -G labels $operands >table
        $tool -j 3 -G labels $operands | cmp - table
        mean=$($tool -U $operands | awk -F'\t' 'NR > 1 && $NF < 50 { sum += $2; n++ } END { print sum / n }')
        near "$(grep 'fricative$' table | cut -f 2)" "$mean" 0.0002
        [ "$(grep -P '\tz$' table | cut -f 1)" -eq 550 ]
    done
}

@test "transcriptions are found in any letter case, at any depth, and under Kaldi's names" {
    prepare_timit
    eval-pg -G timit ref.feat est.feat >expected
    mkdir -p other/copy/test/dr1/{faks0,mdab0}
    for speaker in FAKS0 MDAB0; do
        { printf '\xef\xbb\xbf' && tr 'a-z ' 'A-Z\t' <timit/DR1/$speaker/SA1.PHN | sed 's/$/\r\n/'; } \
            >other/copy/test/dr1/${speaker,,}/sa1.phn
        echo junk >other/copy/test/dr1/${speaker,,}/._sa1.phn
        echo "${speaker}_SA1 timit/DR1/$speaker/SA1.WAV" >>wav.scp
    done
    for directory in other other/copy/test/ timit/DR1; do
        eval-pg -G $directory ref.feat est.feat | cmp - expected
    done
    mfcc-extract -q "$PWD"/timit/*/*/*.WAV | eval-pg -G other/copy/test - est.feat | cmp - expected
    mfcc-extract -q -L wav.scp | eval-pg -O -G timit - est.feat | cmp - expected
}

@test "-G refuses transcriptions that are missing, doubled, malformed or of other speech" {
    prepare_timit
    file=timit/DR1/MDAB0/SA1.PHN
    refused() { refuses 1 "$1" eval-pg -G "${2-timit}" ref.feat est.feat; }
    mkdir empty twice && cp -r timit twice/a && cp -r timit twice/b
    refused 'may be twice/a/DR1/FAKS0/SA1.PHN or twice/b/' twice
    refused 'empty: no .PHN file' empty
    refused 'absent: cannot list' absent
    refused 'cannot list' ''
    refused 'SA1.PHN: is a file' $file
    run -1 eval-pg -G timit -o $file ref.feat est.feat
    [[ $output == *"both an input and the output"* ]]
    for case in '0.0 0.08 s:line 1: .* is not a first sample' '0 1280:line 1' '0 1280 two words:line 1' \
        '600 1280 s\n0 600 z:line 2: .* back in time' '600 0 s:back in time' ':holds no phones' \
        '0 16000 s:ends at 1.00 s, but utterance .DR1/MDAB0/SA1. lasts 0.08 s'; do
        printf '%b\n' "${case%%:*}" >$file
        refused "$file: .*${case#*:}"
    done
    rm $file
    refused "timit: has no .PHN file for utterance 'DR1/MDAB0/SA1'"
    refuses 1 'est.feat .* does not record its hop' eval-pg -G timit est.feat est.feat
    feat-copy -q -n 4 ref.feat >sampled.feat
    refuses 1 'sampled.feat: .* time order' eval-pg -G timit sampled.feat sampled.feat
    refuses 2 '-G and -u exclude' eval-pg -u -G timit ref.feat est.feat
}
