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

@test "the README's commands run, and print a gain" {
    follow README "$ROOT/README.md" >printed
    grep -q pg_db printed
    [ "$(soxi -r README.dir/wide.wav)" = 16000 ]
}

@test "the commands of every page of the manual run" {
    for page in "$ROOT"/docs/*.md; do
        follow "${page##*/}" "$page" >/dev/null
    done
    holds "$(cat ./*.dir/commands | wc -l)" '>' 50
}

@test "every link in the README and the manual leads to a file, and the README lists every page" {
    for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
        grep -oP '\]\(\K[^)#:]+(?=[#)])' "$page" | sed "s|^|${page%/*}/|" | xargs -r -d '\n' ls >/dev/null ||
            [ "${PIPESTATUS[2]}" -eq 0 ]
        [[ $page != */docs/* ]] || grep -qF "(docs/${page##*/})" "$ROOT/README.md"
    done
}
