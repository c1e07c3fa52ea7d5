# What a release stored opens in every later one. The files in tests/stored are never made again.
load ../helpers

opens_as_then() {
    cd "$ROOT/tests/stored/version-$1" || return
    for file in *.{feat,model,cb,pvq,bits}; do
        [ "$(od -An -tu4 -j4 -N4 "$file")" -eq "$1" ]
    done
    LC_ALL=C ../values >"$BATS_TEST_TMPDIR/now"
    [ "$(wc -l <"$BATS_TEST_TMPDIR/now")" -eq "$(wc -l <values.txt)" ]
    holds "$(paste values.txt "$BATS_TEST_TMPDIR/now" |
        awk '{ d = $1 - $2; if (d * d > worst) worst = d * d } END { print sqrt(worst) }')" '<' 1e-3
    for file in mfcc.{feat,pvq} ./*.model; do
        [ "$(bwe-info "$file" | awk '/^._(low|high)_hz/ { print $2 }' | xargs)" = "$2" ]
    done
}

@test "files of format version 1 open to the values that they gave then" {
    opens_as_then 1 '50 3700 3700 8000'
}

@test "files of format version 2 open to the values that they gave then" {
    opens_as_then 2 '100 3400 3400 7000'
    bwe-info -u names.bits | diff names.txt -
}

@test "bitstreams of both versions may be joined" {
    cd "$ROOT/tests/stored/version-1"
    new=$BATS_TEST_TMPDIR/new
    pvq-encode -q -c split.cb lsf.feat >"$new"
    cat split.bits "$new" "$new" split.bits "$new" | pvq-decode -q -c split.cb |
        cmp - <(pvq-decode -q -c split.cb split.bits{,,,,})
}

@test "a file of a newer version is refused by name" {
    for file in "$ROOT"/tests/stored/version-2/*.{feat,model,cb,pvq,bits}; do
        { head -c 4 "$file" && printf '\3' && tail -c +6 "$file"; } >newer
        refuses 1 'newer: has format version 3.*newer bwekit' bwe-info newer
    done
}
