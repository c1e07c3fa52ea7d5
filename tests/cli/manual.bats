# The commands of the README and the manual, a page at a time, with the demo speech as the corpus.
load ../helpers

# Blocks that run make, a cluster or another toolkit are left to the tests of those.
commands_of() {
    awk '/^```sh$/ { inside = 1; block = ""; next }
         inside && /^```$/ { inside = 0; if (block !~ /(^|\n)(make|mpirun|srun|SHARDS|env=)|pkg-config|copy-feats|sptk/) printf "%s", block }
         inside { block = block $0 "\n" }' "$1"
}

follow() {
    mkdir "$1.dir"
    cd "$1.dir" || return
    ln -s "$ROOT"/{data,tests,include,examples} .
    ln -s "$BUILD" build
    for set in train test; do
        cp "$(features mfcc $set)" $set.feat
        cp "$(features lsf $set)" $set.lsf
    done
    commands_of "$2" >commands
    bash -eux commands </dev/null
    cd ..
}

@test "the README's commands widen a file, and train a coder that works" {
    follow README "$ROOT/README.md" >printed
    holds "$(figure dcep_db <printed)" '<' 1.9
    [ "$(soxi -r README.dir/wide.wav)" = 16000 ]
}

@test "the commands of every page of the manual run" {
    for page in "$ROOT"/docs/*.md; do
        follow "${page##*/}" "$page" >/dev/null
    done
    holds "$(cat ./*.dir/commands | wc -l)" '>' 50
}

# anchors PAGE: its headings, as links name them.
anchors() {
    sed -n 's/^##* //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

@test "every link leads to a file and to a heading in it, and the README lists every page" {
    cd "$ROOT"
    for page in README.md docs/*.md docs/guides/*.md; do
        [ "$page" = README.md ] || grep -qF "($page)" README.md || echo "README.md lacks $page"
        while IFS='#' read -r file anchor; do
            target=$(dirname "$page")/${file:-${page##*/}}
            [ -e "$target" ] && { [ -z "$anchor" ] || grep -qxF "$anchor" <(anchors "$target"); } ||
                echo "$page: no $file#$anchor"
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
    done >"$BATS_TEST_TMPDIR/faults"
    diff /dev/null "$BATS_TEST_TMPDIR/faults"
}
