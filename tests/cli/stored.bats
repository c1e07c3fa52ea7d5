# What a release stored opens in every later one. The files in tests/stored are never made again.
load ../helpers

@test "files of format version 1 open to the values that they gave then" {
    cd "$ROOT/tests/stored/version-1"
    LC_ALL=C ../values >"$BATS_TEST_TMPDIR/now"
    [ "$(wc -l <"$BATS_TEST_TMPDIR/now")" -eq "$(wc -l <values.txt)" ]
    holds "$(paste values.txt "$BATS_TEST_TMPDIR/now" |
        awk '{ d = $1 - $2; if (d * d > worst) worst = d * d } END { print sqrt(worst) }')" '<' 1e-3
}

@test "a file of a newer version is refused by name" {
    for file in "$ROOT"/tests/stored/version-1/*.{feat,model,cb,pvq,bits}; do
        { head -c 4 "$file" && printf '\2' && tail -c +6 "$file"; } >newer
        refuses 1 'newer: has format version 2.*newer bwekit' bwe-info newer
    done
}
