#!/usr/bin/env bats
# Directories of feature files as input, and indices as NumPy arrays.
load ../helpers

# A tree of shards with the files that lie around in one, and all their frames in all.npy.
setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p in/b/deep in/.cache
    numpy "
x = random.standard_normal((300, 6)).astype('f2')
np.save('all.npy', x.astype('f4'))
np.save('in/a10.npy', x[:100])
np.save('in/a2.npy', x[:0])
np.save('in/b/c.d.npy', np.asfortranarray(x[100:150].astype('>f8')))
np.save('in/b/deep/e.npy', x[150:].astype('f4'))
np.save('in/.cache/a.npy', x)"
    mv in/b/deep/e.{npy,NPY}
    echo 100 | tee in/a10.len in/train.tsv in/notes.txt in/.DS_Store in/._a10.npy >in/a10.npy.part
    LISTED=$'a10\t100\na2\t0\nb/c.d\t50\nb/deep/e\t150'
}

@test "a directory is its shards in order, named by their relative paths" {
    for directory in in in/ "$PWD/in"; do
        [ "$(bwe-info -u "$directory")" = "$LISTED" ]
    done
    bwe-info in | grep -x $'file\tin'
    feat-copy -q -f npy in | cmp - <(feat-copy -q -f npy all.npy)
    cmp <(lbg-train -q -b 3 -t in in) <(lbg-train -q -b 3 all.npy)
    cmp <(gmm-train -q -l 4+2 -n 2 in) <(gmm-train -q -l 4+2 -n 2 all.npy)
    [ "$(feat-copy -q in | eval-pg in | figure dcep_db)" = 0.0000 ]
}

@test "the files that are not read are counted, and their extensions listed" {
    cp in/a10.len in/b/a2.len
    numpy "np.savez('in/b/more', np.zeros((3, 6)))"
    for tool in lbg-train feat-copy bwe-info; do
        $tool -o out in 2>&1 |
            grep -x "$tool: warning: in: 6 files are not taken for features: .len .part .npz .txt .tsv"
    done
    [ -z "$(bwe-info -o out in/b/deep 2>&1)" ]
}

@test "features under another extension, or under two, are an error" {
    cp in/a10.npy in/b/shard.7
    refuses 1 'in/b/shard.7: is a NumPy array, but its extension' lbg-train in
    feat-copy -q -o in/b/shard.7 in/a10.npy
    refuses 1 'in/b/shard.7: is a feature stream, but its extension' lbg-train in
    rm in/b/shard.7
    cp in/a10.npy in/a10.more.npy
    [ "$(bwe-info -qu in | wc -l)" -eq 5 ]
    feat-copy -q -f htk -o in/a10.htk in/a10.npy
    refuses 1 'in/a10.htk and in/a10.npy differ only in their extensions' lbg-train in
}

@test "a directory that feat-copy wrote is read back, in every format" {
    feat-copy -q -f raw -o expected in
    for format in feat raw text npy htk ark; do
        rm -f in/a2.npy # an empty file is an error
        feat-copy -q -f $format -o $format/ in
        feat-copy -q -l 6 -f raw $format | cmp - expected
    done
}

@test "thousands of shards need few descriptors" {
    mkdir many
    numpy "[np.save(f'many/{i:04}.npy', np.full((2, 3), i, 'f2')) for i in range(2000)]"
    ulimit -n 32
    [ "$(lbg-train -q -b 0 many | model-export -f text)" = '999.5 999.5 999.5' ]
}

@test "a bad shard, or none, is an error that names it" {
    rm in/*.{len,tsv,txt,part}
    mkdir none
    echo 1 >none/a.len
    refuses 1 'none: is a directory with no features' feat-copy none
    numpy "np.save('in/z.npy', np.zeros((3, 5), 'f4'))"
    refuses 1 'in/z.npy .* does not match in/a10.npy' lbg-train in
    : >in/z.npy
    refuses 1 'in/z.npy: is empty' lbg-train in
    ln -sf nowhere in/z.npy
    refuses 1 'in/z.npy: cannot open' lbg-train in
    rm in/z.npy
    ln -s .. in/b/up
    refuses 1 'symlink loop' lbg-train in
}

@test "an output inside the input directory never replaces a shard, nor becomes one" {
    lbg-train -q -b 2 -o in/book.cb in
    lbg-train -q -b 2 in | cmp - in/book.cb
    run -1 feat-copy -f npy -o in/a10.npy in
    [[ $output == *'both an input and the output'* ]]
    run -1 pvq-encode -c in/book.cb -o in/ in
    [[ $output == *'in/a10.npy: is both an input and an output'* ]]
    [ "$(bwe-info -u in)" = "$LISTED" ]
    mkdir in/copy
    feat-copy -q -f npy -o in/copy/ in
    run -1 feat-copy -f npy -o in/copy/ in
    [[ $output == *'in/copy: is the output, and also a part of the input'* && ! -e in/copy/copy ]]
}

@test "indices are written as int32 arrays, in one file or a file for each input" {
    lbg-train -q -b 3,2 -o book in
    pvq-encode -q -c book -f text -o indices.txt in
    pvq-encode -q -c book -f npy -o indices.npy in
    pvq-encode -q -c book -o units/ in
    numpy "
expected, whole = np.loadtxt('indices.txt'), np.load('indices.npy')
parts = [np.load(f'units/{name}.npy') for name in ('a10', 'a2', 'b/c.d', 'b/deep/e')]
assert whole.dtype == parts[0].dtype == np.int32 and [len(part) for part in parts] == [100, 0, 50, 150]
assert np.array_equal(whole, expected) and np.array_equal(np.concatenate(parts), expected)"
    pvq-encode -q -c book -f text -o lines/ in
    head -n 100 indices.txt | cmp - lines/a10.txt
    refuses 2 'a bitstream is one file' pvq-encode -c book -f bits -o units/ in
}

@test "arrays of indices decode as the bitstream does" {
    lbg-train -q -b 3,2 -o book in
    pvq-encode -q -c book in | pvq-decode -q -c book -o expected
    pvq-encode -q -c book -o units/ in
    pvq-decode -q -c book units | cmp - expected
    pvq-encode -q -c book -f npy in | tee indices.npy | pvq-decode -q -c book -x in | cmp - expected
    numpy "
indices = np.load('indices.npy').astype('i8')
indices[7] = -1
np.save('lost.npy', indices)
indices[9, 1] = 4
np.save('bad.npy', indices)"
    pvq-decode -c book -T npy -o out lost.npy 2>&1 | grep '300 frames, 1 lost'
    refuses 1 'bad.npy: frame 9: 4 is no index of part 2' pvq-decode -c book bad.npy
    refuses 1 'has 6 values in a frame, but book takes 2' pvq-decode -c book in/b
}
