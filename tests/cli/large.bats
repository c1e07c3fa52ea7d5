#!/usr/bin/env bats
# Wide and large data: float16, loading on many threads, and training beyond the memory limit.
load ../helpers

# 40 MB as float32, in four shards.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    numpy "
centres = 4 * random.standard_normal((8, 256))
x = (centres[random.integers(8, size=40000)] + random.standard_normal((40000, 256))).astype('f2')
np.save('all.npy', x.astype('f4'))
for i, part in enumerate(np.split(x, [9000, 9000, 25000])):
    np.save(f'part{i}.npy', part)"
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && ln -s "$BATS_FILE_TMPDIR"/*.npy .
}

@test "every finite float16 is read exactly, in either byte order and either layout" {
    numpy "
x = np.arange(65536, dtype='u2').view('f2')
x = x[np.isfinite(x)].reshape(-1, 62)
x.astype('f4').tofile('expected')
for i, kind in enumerate(('<f2', '>f2')):
    np.save(f'c{i}.npy', x.astype(kind))
    np.save(f'f{i}.npy', np.asfortranarray(x.astype(kind)))"
    for file in {c,f}{0,1}.npy; do
        feat-copy -q -f raw "$file" | cmp - expected
        feat-copy -q -f raw < <(cat "$file") | cmp - expected
    done
}

@test "the data set is the same from any format, from a pipe, and for any number of threads" {
    numpy "
x = np.load('all.npy')
np.save('columns.npy', np.asfortranarray(x.astype('>f2')))
np.save('doubles.npy', x.astype('f8'))"
    for format in feat raw htk ark; do
        feat-copy -q -l 56+200 -f $format -o all.$format all.npy
    done
    lbg-train -q -j 1 -l 56+200 -b 1 -i 1 < <(cat all.npy) | model-export -f text >expected
    for input in all.{npy,feat,raw,htk,ark} columns.npy doubles.npy 'part[0-3].npy'; do
        # shellcheck disable=SC2086 # one input is a pattern
        lbg-train -q -j 3 -l 56+200 -b 1 -i 1 $input | model-export -f text | cmp - expected
    done
}

@test "wide frames are coded alike from a file and from a pipe, for any number of threads" {
    lbg-train -q -b 3 -i 1 -o book part0.npy
    pvq-encode -q -j 1 -c book -f text < <(cat all.npy) >expected
    [ "$(sort -u expected | wc -l)" -eq 8 ]
    for threads in 1 2 5; do
        pvq-encode -q -j $threads -c book -f text part[0-3].npy | cmp - expected
    done
}

@test "of several bad frames the first is named, for any number of threads" {
    numpy "
x = np.load('part2.npy')
x[5000, 7], x[5001, 0], x[15999, 3] = np.inf, np.nan, np.nan
np.save('bad.npy', x)"
    head -c 100000 part3.npy >cut.npy
    for threads in 1 4; do
        for tool in lbg-train feat-copy; do
            refuses 1 "bad.npy: utterance 'bad', frame 5000: a value is NaN or infinite" \
                $tool -j $threads part0.npy bad.npy cut.npy
            refuses 1 'cut.npy: cut short .* after 195 of 15000 frames' \
                $tool -j $threads part0.npy cut.npy bad.npy
        done
    done
}

@test "long text is read alike, and its first bad line is named, for any number of threads" {
    numpy "
x = random.standard_normal((60000, 5)).astype('f4')
x.tofile('expected')
np.savetxt('good.txt', x, '%.9g')"
    sed '40000s/ / x/; 40001s/ /\x00/; 59000s/ .*//' good.txt >word.txt
    sed '40001s/ /\x00/; 40002s/ / x/' good.txt >zero.txt
    for threads in 1 3; do
        feat-copy -q -j $threads -f raw good.txt | cmp - expected
        feat-copy -q -j $threads -f raw < <(cat good.txt) | cmp - expected
        refuses 1 "line 40000: value 2, 'x" feat-copy -j $threads word.txt
        refuses 1 'line 40001: holds a zero byte' feat-copy -j $threads zero.txt
    done
}

# bats test_tags=native
@test "data that is twice the memory limit trains to the same bytes, and leaves no file" {
    mkdir temporary
    export TMPDIR=$PWD/temporary
    for trainer in 'lbg-train -b 3' 'lbg-train -b 2+2' 'gmm-train -n 4'; do
        $trainer -q -i 2 -o expected part[0-3].npy
        (ulimit -d 20000 && $trainer -q -i 2 -j 64 -o limited part[0-3].npy)
        cmp expected limited
    done
    (ulimit -d 20000 && gmm-train -n 4 -q -i 2 -o piped < <(feat-copy -q part[0-3].npy))
    cmp expected piped
    rmdir temporary
}

# bats test_tags=native
@test "without room for a temporary file, the error names the directory" {
    ulimit -d 20000
    TMPDIR=missing refuses 1 'missing: cannot hold 41.0 MB .* No such file .*; set TMPDIR' lbg-train all.npy
    ulimit -f 10000
    refuses 1 'cannot hold 41.0 MB that do not fit in memory: File too large' gmm-train all.npy
}
