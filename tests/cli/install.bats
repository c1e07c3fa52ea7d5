# Installing, and the commands of the README.
load ../helpers

project_make() {
    env -u MAKEFLAGS make -s -C "$ROOT" BUILD="${BUILD#"$ROOT"/}" "$@"
}

@test "an installed tree works without the checkout, and uninstalls" {
    project_make install DESTDIR="$PWD/stage" PREFIX="$PWD/prefix"
    mv "stage$PWD/prefix" prefix
    PATH=$PWD/prefix/bin:${PATH#"$BUILD/bin:"}
    run ! grep -rlF "$ROOT" prefix/share/bwekit/recipes prefix/lib/pkgconfig
    [ -z "$(find prefix -xtype l -o -lname '/*')" ]
    for page in prefix/share/doc/bwekit/{.,docs,docs/guides}/*.md; do
        sed -n 's/](/\n&/gp' "$page" | sed -n "s,^](\([^):#]\+\)[)#].*,${page%/*}/\1,p"
    done | xargs ls -dL >/dev/null

    bwe-synth -o wide.wav "$REFERENCE/clip8k.wav"
    [ "$(soxi -r wide.wav)" = 16000 ]
    cp -r prefix/share/bwekit/recipes/song-hahn copy
    env -u BUILD -u MAKEFLAGS make -s -C copy SIZES=4 SWEEP=3 SHAPES= BITS=2 BEYOND= \
        CLOSED_LOOP_BITS= VARIABLE_BITS= GNUPLOT=absent | grep "train: $PWD/prefix/share/bwekit/demo/train"

    read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs bwekit)
    ${CC:-cc} -o example prefix/share/bwekit/examples/frame_by_frame.c "${flags[@]}"
    ldd example | grep -F "libbwekit.so.0 => $PWD/prefix/lib/"
    for header in prefix/include/bwekit/*.h; do
        ${CC:-cc} -std=c11 -Wall -Wextra -pedantic -Werror -fsyntax-only "${flags[0]}" -x c - \
            <<<"#include <bwekit/${header##*/}>"$'\nint unused;'
    done

    # A C++ program that takes the address of every public function links only if all are extern "C".
    {
        (cd prefix/include && printf '#include <%s>\n' bwekit/*.h)
        echo 'int main() { void (*volatile function)();'
        nm --defined-only prefix/lib/libbwekit.a | awk '$2 == "T" { print $3 }' |
            grep -rowhF -f - prefix/include/bwekit | sort -u | sed 's/.*/function = (void (*)())&;/'
        echo 'return !function; }'
    } >all.cc
    holds "$(grep -c bwe_ all.cc)" '>' 100
    read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --static --cflags --libs bwekit)
    c++ -Wall -Wextra -pedantic -Werror -o all all.cc "${flags[@]}"
    ./all
    [ "$(nm -Du all | grep -c bwe_)" -eq 0 ]

    project_make uninstall PREFIX="$PWD/prefix"
    [ -z "$(find prefix ! -type d)" ]
}

# needed FILE: the shared libraries that it names, other than those of C and its mathematics.
needed() {
    readelf -d "$1" | awk -F'[][]' '/NEEDED/ && $2 !~ /^(lib[cm]\.|ld-linux)/ { print $2 }'
}

@test "the shared library needs only libm, and exports the public names but for those of audio" {
    library=$BUILD/libbwekit.so.0
    readelf -d "$library" | grep 'SONAME.*\[libbwekit.so.0\]'
    [ -z "$(needed "$library")" ]
    nm --defined-only --extern-only "$BUILD/libbwekit.a" | awk 'NF == 3 { print $3 }' >defined
    find "$ROOT/include" -name '*.h' ! -name audio.h -exec cat {} + | grep -v '^ */\?\*' |
        grep -owF -f defined | sort -u >public
    holds "$(wc -l <public)" '>' 100
    nm -D --defined-only "$library" | awk '{ print $3 }' | sort | diff - public
}

@test "the live example runs on the installed shared library, with its model from a file or built in" {
    project_make install PREFIX="$PWD/prefix"
    rm prefix/lib/libbwekit.a
    linear-train -q -o linear.model "$(features mfcc test)"
    model-export -f bytes -o model.h linear.model
    compile() {
        ${CC:-cc} -std=c11 -Wall -Wextra -pedantic -Werror -I. -Iprefix/include "$@" \
            prefix/share/bwekit/examples/live.c -Lprefix/lib -lbwekit -lm
    }
    compile -o from-file
    compile -o built-in -DMODEL_HEADER='"model.h"'
    [ "$(needed built-in)" = libbwekit.so.0 ]
    sox "$REFERENCE/clip8k.wav" narrow.raw trim 0 1
    LD_LIBRARY_PATH=prefix/lib ./built-in <narrow.raw >wide.raw
    LD_LIBRARY_PATH=prefix/lib ./from-file linear.model <narrow.raw | cmp - wide.raw
    [ "$(wc -c <wide.raw)" -eq 32000 ]
    # The upper band is near the level that the model predicts, where upsampling alone leaves none.
    level() { feat-copy -q -d y -f text | awk '{ sum += $1 } END { print sum / NR }'; }
    near "$(mfcc-extract -q -R 16000 -D 160 wide.raw | level)" \
        "$(mfcc-extract -qx -R 8000 narrow.raw | bwe-predict -q -m linear.model | level)" 2
}

@test "each tool's man page is clean, and has the options of its -h" {
    for path in "$BUILD"/bin/*; do
        "$path" --man >page
        [ -z "$(groff -man -ww -z page 2>&1)" ]
        diff <("$path" -h | sed -n 's/^  -\(.\)\( .*\)\?$/\1/p') <(sed -n 's/^\\fB\\-\(.\).*/\1/p' page)
        grep -qF "$(basename "$path" | sed 's/-/\\-/')" "$ROOT/docs/man/bwekit.7"
    done
    [ -z "$(groff -t -man -ww -z "$ROOT"/docs/man/* 2>&1)" ]
}

@test "the tarball holds every file of the project" {
    project_make dist TARBALL="$PWD/source.tar.gz"
    tar -xzf source.tar.gz --strip-components=1
    rm source.tar.gz
    env -u MAKEFLAGS -u BUILD make -n install test >/dev/null
    diff -r "$ROOT/data" data
    diff -r "$ROOT/src" src
}

@test "make demo prints its table and leaves sound to listen to" {
    "$ROOT/scripts/demo" "$ROOT/data" out >table
    read -r plain closed < <(awk '/^plain|^closed/ { printf "%s ", $NF } END { print "" }' table)
    holds "$closed" '< -0.3 +' "$plain"
    for name in blind coded original; do
        [ "$(soxi -r out/$name.wav)" = 16000 ]
        mfcc-extract -o $name.feat out/$name.wav
    done
    holds "$(eval-pg original.feat coded.feat blind.feat | figure diff_db)" '>' 3
    [[ -s out/narrowband.wav && -s out/spectrograms.png ]]
}
