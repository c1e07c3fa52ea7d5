#!/usr/bin/env bats
# shellcheck disable=SC2002 # cat makes a pipe on purpose
load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" && /usr/bin/python3 "$BATS_TEST_DIRNAME/foreign.py"
}

F=$BATS_FILE_TMPDIR

# archive NAME...: a text-mode Kaldi archive with one frame under each name.
archive() {
    local count=0
    for name; do
        echo "$name [ $((++count)) -0.5 ]"
    done
}

keys() {
    feat-copy -q -f ark "$@" | LC_ALL=C grep -aoP '[!-~]+(?= \x00BFM )' | xargs
}

@test "files that NumPy wrote give the same values, from a file and from a pipe" {
    for file in "$F"/exact/*; do
        feat-copy -f raw "$file" | cmp - "$F/values.f32"
        cat "$file" | feat-copy -l 4+2 -f raw | cmp - "$F/values.f32"
    done
    feat-copy -T f64 -l 6 -f raw "$F/values.f64" | cmp - "$F/values.f32"
    feat-copy -l 6 -f raw "$F/flat.npy" | cmp - "$F/values.f32"
    feat-copy -f raw "$F/long.npy" | cmp - "$F/long.f32"
    cat "$F/long.npy" | feat-copy -f raw | cmp - "$F/long.f32"
    [ "$(feat-copy -f text "$F"/integers-*.npy | sort | uniq -c | xargs)" = '5 1 2 5 3 100' ]
}

@test "NumPy reads what we write, and compressed files are within their step" {
    for format in f64 text npy htk ark; do
        feat-copy -l 6 -f $format -o ours.$format "$F/values.f32"
    done
    for file in "$F"/close/*; do
        feat-copy -f npy -o "${file##*/}.npy" "$file"
    done
    /usr/bin/python3 - "$F/values.f32" <<'PYTHON'
import sys, numpy as np
values = np.fromfile(sys.argv[1], "<f4").reshape(-1, 6)
assert np.array_equal(np.load("ours.npy"), values)
assert np.array_equal(np.loadtxt("ours.text", "f4"), values)
assert np.array_equal(np.fromfile("ours.f64"), values.ravel())
assert np.fromfile("ours.htk", ">i4,>i4,>i2,>i2", 1).item() == (70, 100000, 24, 9)
assert np.array_equal(np.fromfile("ours.htk", ">f4", offset=12), values.ravel())
assert open("ours.ark", "rb").read().endswith(b"values \0BFM \4\x46\0\0\0\4\6\0\0\0" + values.tobytes())
each, whole = np.ptp(values, axis=0), np.ptp(values)
steps = {"big.htk": each / 65534, "little.htk": each / 65534, "65535.ark": whole / 65535,
         "255.ark": whole / 255, "percentiles.ark": each / 126 + whole / 65535}
for name, step in steps.items():
    assert (abs(np.load(name + ".npy") - values) <= 0.52 * step).all(), name
PYTHON
}

@test "a file that is not what the options say is refused by name" {
    refuses 1 'seems to be headerless float64.*-T f64' feat-copy -l 6 "$F/values.f64"
    refuses 1 'seems to be float32' feat-copy -T f64 -l 3 "$F/values.f32"
    refuses 1 'no HTK header' feat-copy -T htk "$F/values.f32"
    refuses 1 'where a NumPy array belongs' feat-copy -T npy "$F/values.f32"
    refuses 1 'frames of 6 columns, but 5 were declared; check -l' feat-copy -l 3+2 "$F/exact/big.htk"
    refuses 1 'shape \(7, 10, 6\)' feat-copy "$F/cube.npy"
    refuses 1 "dtype '<c8'" feat-copy "$F/complex.npy"
    refuses 1 'npz' feat-copy "$F/bundle.npz"
    refuses 1 'something follows' feat-copy <(cat "$F/flat.npy" "$F/flat.npy")
    refuses 1 'UTF-16' feat-copy <(iconv -t UTF-16 "$F/exact/savetxt.txt")
    refuses 1 '-l contradicts' feat-copy -l 10+10 "$(features mfcc test)"
    refuses 1 '-K contradicts' feat-copy -K lsf "$(features mfcc test)"
    refuses 1 '-K contradicts' feat-copy -K lsf:hz:16000 -f text "$(features lsf test)"
}

@test "a line of text is no float32, however short" {
    echo '1.0 2.0 nan 4.0 5.0' >short.txt
    refuses 1 'NaN' feat-copy -l 5 short.txt
}

@test "a column of one short number with an exponent is text, wherever its first bytes end" {
    for number in 1e-3 1E-3 2e+10 +1e-03 1.5e-07; do
        for pad in '' 0 00 000; do
            { echo "1$pad" && seq 500 | sed "s/.*/$number/"; } >column.txt
            [ "$(feat-copy -q -f text <column.txt | wc -l)" = 501 ]
        done
    done
}

@test "a script file's command is never run, and its archives are never replaced" {
    echo 'key touch ran |' >command.scp
    refuses 1 'line 1: is a command' feat-copy command.scp
    [ ! -e ran ]
    refuses 1 'line 1: gone.ark: cannot open' feat-copy <(echo 'key gone.ark:4')
    cp "$F/exact/float.ark" mine.ark
    run -1 feat-copy -f text -o mine.ark <(echo 'key mine.ark:4')
    cmp mine.ark "$F/exact/float.ark"
}

@test "names survive in an archive, with blanks encoded" {
    echo '1 2' >$'a b\tc.txt'
    [ "$(keys <(archive one x/two) a*.txt)" = 'one x/two a%20b%09c' ]
}

@test "a directory gets a file for each utterance, and none lands outside it" {
    mkdir deep
    archive plain a/b ../../up /etc/root .. 'star*/x' | feat-copy -f htk -o deep/out/
    [ "$(find . -name '*.htk' | LC_ALL=C sort | sed s,./deep/out/,, | xargs)" = \
        '%2E%2E.htk %2E%2E/%2E%2E/up.htk a/b.htk etc/root.htk plain.htk star*/x.htk' ]
    [ "$(feat-copy -f text deep/out/a/b.htk)" = '2 -0.5' ]
    [ -z "$(find . -name '.bwekit-*')" ]
    archive plain | feat-copy -f npy -o deep/out
    [ "$(feat-copy -f text deep/out/plain.npy)" = '1 -0.5' ]
}

@test "a directory is left as it was after a collision, a bad input or a symlink" {
    run -1 feat-copy -f htk -o new/ <(archive a/b ./a//b)
    [[ $output == *'would share this file'* && ! -e new ]]
    mkdir out elsewhere
    ln -s ../elsewhere out/link
    echo '7 8' >out/a.txt
    run -1 feat-copy -f text -o out <(archive a b && echo 'c [ 1')
    run -1 feat-copy -f text -o out <(archive a link/b)
    cd out
    run -1 feat-copy -d 0 -f text -o . a.txt
    [[ $output == *'both an input and an output'* && $(cat a.txt) == '7 8' ]]
    [ "$(find . ../elsewhere | sort | xargs)" = "$(printf '%s\n' . ./a.txt ./link ../elsewhere | sort | xargs)" ]
    archive k >k.ark
    run -1 feat-copy -f ark -o . <(echo 'k ./k.ark:2')
    [[ $output == *'both an input and an output'* ]]
    refuses 1 'holds one utterance.*-o DIRECTORY/' feat-copy -f htk <(archive a b)
}

@test "-d keeps columns on their sides" {
    echo '0 1 2 3 4.5' | feat-copy -l 3+2 -o five.feat
    [ "$(feat-copy -d x -f text five.feat)" = '0 1 2' ]
    [ "$(feat-copy -d y -f text five.feat)" = '3 4.5' ]
    [ "$(feat-copy -d 4 -f text five.feat)" = '4.5' ]
    [ "$(feat-copy -d 1-3 five.feat | feat-copy -d y -f text)" = '3' ]
    refuses 1 'lacks the columns.*0-4' feat-copy -d 3-5 five.feat
    refuses 1 'lacks the columns' feat-copy -d x <(feat-copy -q -d y five.feat)
    refuses 2 'comes before' feat-copy -d 3-1 five.feat
}

@test "-d takes any list of columns" {
    echo '10 11 12 13 14 15 16' | feat-copy -l 3+4 -o seven.feat
    [ "$(feat-copy -d 0,2,4-6 -f text seven.feat)" = '10 12 14 15 16' ]
    [ "$(feat-copy -d 0,2,4-6 seven.feat | feat-copy -d y -f text)" = '14 15 16' ]
    [ "$(feat-copy -d 2,0,0,6,3-4 -f text seven.feat)" = '12 10 10 16 13 14' ]
    mfcc=$(features mfcc test)
    feat-copy -d 1,2-14,15,16 "$mfcc" | cmp - <(feat-copy -d 1-16 "$mfcc")
    [[ $(feat-copy -d 0,2,15-19 "$mfcc" | bwe-info) == *'[2 values | 5 upper-band MFCCs of 3700-8000 Hz]'* ]]
    feat-copy -d 0,2,17,19 -f text "$mfcc" | cmp - <(feat-copy -f text "$mfcc" | cut -d ' ' -f 1,3,18,20)
    refuses 1 'column 0 belongs to x' feat-copy -d 4,0 seven.feat
    refuses 1 'lacks the columns' feat-copy -d 0,7 seven.feat
    for list in '' '0,' ',0' '0,,1' 1- -1 1-2-3 1x 0,y 4096 99999999999999999999999 0-4095,0; do
        refuses 2 '-d' feat-copy -d "$list" seven.feat
    done
}

@test "-k drops and counts frames that are not finite, in the columns that are kept" {
    printf '1.5 nan\n2 3\n-inf 4\n5 1e20\n6 7\n' >holes.txt
    refuses 1 'frame 0: .*NaN.*; feat-copy -k drops' feat-copy holes.txt
    [ "$(feat-copy -k -f text holes.txt 2>summary | xargs)" = '2 3 6 7' ]
    grep '2 frames.*; 3 dropped' summary
    [ "$(feat-copy -k -d 0 -f text holes.txt | xargs)" = '1.5 2 5 6' ]
    [ "$(seq 11 15 | feat-copy -k -x holes.txt -f text | xargs)" = '2 3 12 6 7 15' ]
    seq 1000 | awk '{ print $1 % 100 < 70 ? "nan" : $1 }' | feat-copy -k -T text -f text |
        cmp - <(seq 1000 | awk '$1 % 100 >= 70')
    refuses 1 'none of the 2 frames is valid' feat-copy -k <(printf '1.5 nan\ninf 2\n')
}

@test "float64 of whole numbers is not taken for float32" {
    numpy "np.r_[np.zeros(200), np.arange(40)].tofile('whole.f64')"
    refuses 1 'ambiguous.*-T f64 or -T raw' feat-copy -l 4 whole.f64
    [ "$(feat-copy -T f64 -l 4 -f text whole.f64 | tail -n 1)" = '36 37 38 39' ]
    feat-copy -T raw -l 4 -f raw whole.f64 | cmp - whole.f64
    numpy "np.c_[np.zeros(40), np.arange(40)].astype('f4').tofile('whole.f32')"
    feat-copy -l 2 -f raw whole.f32 | cmp - whole.f32
}

@test "a header that comes again where tables were concatenated is no frame" {
    { echo 0,1,2,3,4 && seq -f %g.5 100 | paste -d , - - - - -; } >table.csv
    [ "$(feat-copy -f text table.csv table.csv | wc -l)" -eq 40 ]
    refuses 1 'line 22: is ambiguous' feat-copy <(cat table.csv table.csv)
}

@test "-x replaces x, and trims at most two frames" {
    mfcc=$(features mfcc test)
    feat-copy -d y "$mfcc" | feat-copy -x "$mfcc" >joined.feat
    cmp joined.feat "$mfcc"
    seq 4 >four.txt
    [ "$(seq 11 12 | feat-copy -x four.txt -f text | xargs)" = '1 11 2 12' ]
    [[ $(seq 11 12 | feat-copy -x four.txt -o /dev/null 2>&1) == *'2 trimmed'* ]]
    refuses 1 'has 4 frames.*but 1' feat-copy -x four.txt <(echo 11)
}

@test "-n and -N draw by the seed, without replacement" {
    seq 100 >rows.txt
    feat-copy -n 100 -f text rows.txt | sort -n | cmp - rows.txt
    feat-copy -n 60 -f text -o first rows.txt
    [ "$(sort -u first | wc -l)" -eq 60 ]
    cat rows.txt | feat-copy -n 60 -f text | cmp - first
    [ "$(feat-copy -n 60 -s 2 -f text rows.txt | sort)" != "$(sort first)" ]
    [[ $(feat-copy -n 3 -o /dev/null rows.txt 2>&1) == *sampled* ]]
    refuses 1 'after 100 frames, so 101 cannot' feat-copy -n 101 rows.txt
    archive {a..j} >ten.ark
    [[ $(keys -N 4 ten.ark) =~ ^([a-j]\ ){3}[a-j]$ ]]
    keys -N 4 ten.ark | tr ' ' '\n' | sort -cu
    refuses 1 'after 10 utterances, so 11 cannot' feat-copy -N 11 ten.ark
}

@test "-K lsf:hz reads and writes Hz" {
    echo '1000 2000' | feat-copy -K lsf:hz -o lsf.feat
    [ "$(feat-copy -f text lsf.feat)" = '0.7853982 1.5707964' ]
    [ "$(feat-copy -K lsf:hz -f text lsf.feat)" = '1000 2000' ]
    refuses 1 'use -K lsf:hz' feat-copy -K lsf <(echo '1000 2000')
    refuses 1 'use -K lsf:rad' feat-copy -K lsf:hz <(echo '1 2')
    refuses 1 'rising order' feat-copy -K lsf <(echo '2 1')
}

@test "only text goes to a terminal" {
    echo '1 2' >row.txt
    [[ $(script -qec 'feat-copy -q -f text row.txt' /dev/null </dev/null) == '1 2'* ]]
    run -2 script -qec 'feat-copy row.txt' /dev/null </dev/null
}

# bats test_tags=native
@test "a long stream passes in constant memory" {
    head -c 80M /dev/zero | (
        ulimit -v 32768
        feat-copy -l 20 | feat-copy -d y -f text | feat-copy -f f64
    ) | cmp - <(head -c 160M /dev/zero)
}

@test "foreign files may stand among our own, which must still agree with each other" {
    mfcc-extract -q -o a.feat "$REFERENCE/clip16k.wav"
    mfcc-extract -q -w 30 -o window.feat "$REFERENCE/clip16k.wav"
    mfcc-extract -q -p 10 "$REFERENCE/clip16k.wav" | feat-copy -q -f htk -o hop.htk
    feat-copy -q -f raw -o a.f32 a.feat
    cmp <(feat-copy -q -l 15+5 -f raw a.f32 a.feat a.f32) <(cat a.f32 a.f32 a.f32)
    refuses 1 'window.feat .*does not match a.feat' feat-copy -l 15+5 a.f32 a.feat a.f32 window.feat
    refuses 1 'a.feat .*does not match hop.htk' feat-copy -l 15+5 a.f32 hop.htk a.feat
}

@test "a wrong -d is told what it takes" {
    refuses 2 '-d X: takes x, y' feat-copy -d X "$(features mfcc test)"
}
