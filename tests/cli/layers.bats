# The structure that docs/architecture.md describes, checked on the source and on the object files.
# bats file_tags=native
load ../helpers

LAYERS=(base kernels algebra core dsp vq model codec parallel io pipeline eval train)
RUNTIME=("${LAYERS[@]:0:8}")
RUNTIME_HEADERS='core|limits|spectral|quantizer|model|codec|live'

# objects FOLDER...: the object files of the sources below these folders.
objects() {
    (cd "$ROOT" && find "$@" -name '*.c') | sed "s|^|$BUILD/obj/|; s/\.isa\.c$/.base.o/; s/\.c$/.o/" |
        grep -v -e cluster_mpi -e tools/tables
}

# calls OBJECT...: a line "caller callee" for each file that uses a symbol that another defines.
calls() {
    nm -A "$@" | sed "s|^$BUILD/obj/||; s/:[0-9a-f]* */ /" | awk '
        $2 == "U" { used[$1 " " $3] }
        $2 ~ /^[TDBR]$/ && $3 != "main" { home[$3] = $1 }
        END { for (use in used) { split(use, f); if (f[2] in home) print f[1], home[f[2]] } }' | sort -u
}

@test "a layer includes and calls nothing from the layers after it" {
    diff <(printf '%s\n' "${LAYERS[@]}" | sort) <(ls "$ROOT/src")
    mapfile -t all < <(objects src)
    calls "${all[@]}" >graph
    holds "$(wc -l <graph)" '>' 100
    for depth in "${!LAYERS[@]}"; do # not i, which bats' run overwrites
        later=$(printf '%s|' "${LAYERS[@]:depth+1}")'cli|inspect'
        run ! grep -rE "#include \"($later)/" "$ROOT/src/${LAYERS[depth]}"
        run ! grep -E "^src/${LAYERS[depth]}/\S* src/($later)/" graph
    done
}

@test "the runtime includes only its own public headers, opens no file and starts no thread" {
    cd "$ROOT"
    eval "headers=(include/bwekit/{${RUNTIME_HEADERS//|/,}}.h)"
    # shellcheck disable=SC2154 # set by eval
    grep -rh '#include "bwekit/' "${RUNTIME[@]/#/src/}" "${headers[@]}" >"$BATS_TEST_TMPDIR/included"
    run ! grep -vE "bwekit/($RUNTIME_HEADERS)\.h" "$BATS_TEST_TMPDIR/included"
    mapfile -t runtime < <(objects "${RUNTIME[@]/#/src/}")
    nm -u "${runtime[@]}" >"$BATS_TEST_TMPDIR/needed"
    grep -qw calloc "$BATS_TEST_TMPDIR/needed"
    run ! grep -E ' (f?open(at)?|f?read|f?write|f?stat|mmap|f?puts|v?f?printf|exit|fork|(pthread|thrd)_create|sf_\w+|soxr_\w+)(64)?$' \
        "$BATS_TEST_TMPDIR/needed"
}

@test "no files call each other in a circle" {
    mapfile -t all < <(objects src tools)
    calls "${all[@]}" | tsort >/dev/null
}

@test "no message of the library names an option or a tool" {
    tools=$(find "$BUILD/bin" -type f -printf '%f|')
    grep -rhoP '"([^"\\]|\\.)*"' --include '*.[ch]' "$ROOT/src" >literals
    grep -q 'cut short' literals
    # Options of other people's programs may stand after their names.
    run ! grep -P "${tools}(?<!sph2pipe)[ \"(]-[a-zA-Z]\b" literals
}

@test "there are at most 16 public headers, and 16 C files in a folder" {
    holds "$(find "$ROOT/include" -name '*.h' | wc -l)" '<=' 16
    fullest=$(find "$ROOT"/{src,tools,tests} -name '*.c' -printf '%h\n' | sort | uniq -c | sort -n | awk 'END { print $1 }')
    holds "$fullest" '<=' 16
}
