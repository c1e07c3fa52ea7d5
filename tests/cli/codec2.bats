#!/usr/bin/env bats
# Codec 2's codebooks, read as features and as the start of lbg-train.
load ../helpers

# codewords WIDTH SIZE: writes that many random ones to the files rows and data.npy.
codewords() {
    numpy "rows = random.normal(size=($2, $1)).round(4) + 0.00005
np.savetxt('rows', rows, '%.5f'); np.save('data.npy', np.tile(rows, (2, 1)))"
    feat-copy -q -T text -f raw -o expected rows
}

# reads FILE: it holds those codewords, as features, from a pipe and for -I.
reads() {
    feat-copy -q -f raw "$1" | cmp - expected
    feat-copy -q -T codec2 -f raw <(cat "$1") | cmp - expected
    lbg-train -q -I "$1" -i 0 data.npy | model-export -f npy | feat-copy -q -f raw | cmp - expected
}

@test "a codebook of any width is read, however its values are laid out" {
    for width in 1 2 3 4 10 20 41; do
        codewords $width 16
        { echo "$width 16" && cat rows; } >plain
        { echo " $width   16" && sed 's/^/  /; s/$/ /' rows && echo; } >padded
        { echo "$width, 16" && sed 's/ /, /g; s/$/,/' rows; } >commas
        { echo "$width 16" && tr ' ' '\n' <rows; } >column
        tr ' ' '\n' <plain >all-in-a-column
        { echo "$width 16" && xargs -n 7 <rows; } >wrapped
        { echo "$width 16" && xargs -n 2 <rows; } >pairs
        { echo "$width 16" && xargs <rows; } >one-line
        { printf '#LSP codebook, 4 bits\r\n# from 2 hours\r\n' && sed 's/$/ # 1.5, 2\r/' plain; } >comments
        for file in plain padded commas column all-in-a-column wrapped pairs one-line comments; do
            reads $file
        done
    done
}

@test "our own export is read back, at any size and with whole numbers" {
    for shape in '1 1' '1 2' '2 1' '2 2' '2 4' '4 2' '17 3' '2 300'; do
        read -r width size <<<"$shape"
        for values in 'random.normal(size=n)' 'np.arange(n) + 1.0'; do
            numpy "n = $width * $size; np.save('data.npy', ($values).reshape(-1, $width))"
            lbg-train -q -I data.npy -i 0 -o ours data.npy
            model-export -f codec2 -o book ours
            lbg-train -q -I book -i 0 data.npy | cmp - ours
        done
    done
}

@test "the levels of one LSF in Hz start a codebook for that column" {
    feat-copy -q -d 2 -o third "$(features lsf test)"
    printf '1 4\n500\n700\n900\n1100\n\n' >levels
    [ "$(feat-copy -f text levels | xargs)" = '500 700 900 1100' ]
    refuses 1 '-K lsf:hz' lbg-train -I levels third
    refuses 1 'seem to be in Hz' lbg-train -K lsf -I levels third
    lbg-train -q -K lsf:hz -I levels -i 0 third | model-export -K lsf:hz | xargs printf '%.0f ' >back
    [ "$(cat back)" = '500 700 900 1100 ' ]
}

@test "a part of a split codebook, or a codebook of residuals, comes back for its own data" {
    for columns in 0-1 0-3 4-9; do
        feat-copy -q -d $columns -o part "$(features lsf test)"
        lbg-train -q -b 4 -o ours part
        model-export -f codec2 -o book ours
        lbg-train -q -K lsf -I book -i 0 part | model-export | cmp - <(model-export ours)
        model-export -f codec2 -K lsf:cycles -o book ours
        refuses 1 'seem to be in cycles' lbg-train -K lsf -I book part
    done
    linear-train -q "$(features mfcc test)" | bwe-predict -q -r -m - "$(features mfcc test)" >residual
    lbg-train -q -b 2 residual | model-export -f codec2 >book
    lbg-train -q -I book -i 0 residual | model-export -f codec2 | cmp - book
}

@test "a codebook that its header miscounts is refused" {
    codewords 3 16
    refuses 1 'ends without all the 51 values' feat-copy <(echo 3 17 && cat rows)
    refuses 1 'goes beyond the 45 values' feat-copy <(echo 3 15 && cat rows)
    refuses 1 'does not start as a Codec 2 codebook' feat-copy -T codec2 rows
    refuses 1 'does not start as a Codec 2 codebook' feat-copy -T codec2 <(echo 3 0)
    codewords 2 16
    for header in '2 15' '2 17' '16 2'; do
        refuses 1 "ambiguous: its start, '$header'" feat-copy <(echo "$header" && cat rows)
    done
}

@test "a few pairs may be a codebook or a table, and each remedy says which" {
    printf '2 2\n0.5 0.25\n1.5 2.5\n' >either
    refuses 1 'ambiguous.*write 2.0 .*-T codec2 or -T text' feat-copy either
    [ "$(feat-copy -T codec2 -f text either | xargs)" = '0.5 0.25 1.5 2.5' ]
    [ "$(feat-copy -T text -f text either | xargs)" = '2 2 0.5 0.25 1.5 2.5' ]
    [ "$(sed '1s/2/2.0/' either | feat-copy -f text | xargs)" = '2 2 0.5 0.25 1.5 2.5' ]
}

@test "the parts of any structure go out and come back, in any unit" {
    lsf=$(features lsf test)
    for shape in '3,2 -d 3,7' '2,2,2 -d interleaved' '3+2+2' '3+2,2 -d 5,5' '2,2+3 -d interleaved' \
        1,1,1,1,1,1,1,1,2,2; do
        read -ra options <<<"$shape"
        lbg-train -q -b "${options[@]}" -i 2 -o ours "$lsf"
        for unit in rad hz; do
            starts=()
            for part in $(seq "$(bwe-info ours | awk '$1 == "parts" { print $2 }')"); do
                model-export -f codec2 -K lsf:$unit -P "$part" -o "book$part" ours
                starts+=(-I "book$part")
            done
            lbg-train -q -K lsf:$unit "${starts[@]}" -b "${options[@]}" -i 0 -o back "$lsf"
            pvq-encode -q -c back "$lsf" | pvq-decode -q -c back >decoded
            holds "$(pvq-encode -q -c ours "$lsf" | pvq-decode -q -c ours | eval-sd decoded | figure sd_db)" '<' 0.001
        done
    done
}

@test "parts that do not make a codebook, or may make two, are refused" {
    lsf=$(features lsf test)
    lbg-train -q -b 4+3,3 -d 5,5 -i 1 -o ours "$lsf"
    for part in 1 2 3; do model-export -f codec2 -P $part -o book$part ours; done
    starts=(-I book1 -I book2 -I book3)
    refuses 2 'book3: .*side by side.*-d interleaved' lbg-train -K lsf "${starts[@]}" "$lsf"
    refuses 2 'another shape than -d' lbg-train -K lsf -d 4,6 "${starts[@]}" "$lsf"
    refuses 2 'another shape than -d' lbg-train -d interleaved -I ours "$lsf"
    refuses 2 'another shape than -b' lbg-train -K lsf -b 4+3+3 -d 5,5 "${starts[@]}" "$lsf"
    refuses 1 'book1 .*declare foreign LSFs' lbg-train -d 5,5 "${starts[@]}" "$lsf"
    refuses 1 'book1: .*seem to be in radians' lbg-train -K lsf:hz -d 5,5 "${starts[@]}" "$lsf"
    refuses 1 'book2: .*only 5 of the 10 columns' lbg-train -K lsf -I book1 -I book2 "$lsf"
    refuses 1 'book1: has 10 columns, .* only 5' lbg-train -K lsf -I book1 -I book2 -I book1 "$lsf"
    refuses 1 'ours .*does not match' lbg-train -I ours -I book1 <(feat-copy -q -d 0-9 "$(features mfcc test)" | feat-copy -q -f npy)
    run -1 lbg-train -K lsf -d 5,5 "${starts[@]}" -o book3 "$lsf"
    [[ $output == *'book3: is both an input and the output'* ]]
}
