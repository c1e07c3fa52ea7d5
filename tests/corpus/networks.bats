# The network and the closed-loop coder, trained on libri-train and tested on libri-test.
# shellcheck disable=SC2086 # options are held in strings
load ../helpers

# frames_of KIND SET: the path of the features. The kind `wideband` is 16 LSFs at 16 kHz.
frames_of() {
    if [ "$1" = wideband ]; then
        made "$1-$2" lsf-extract -q -r 16000 -n 16 "$SPEECH/$2"
    else
        corpus "$1" "$2"
    fi
}

# score KIND SET DECODER-OPTIONS...: the table for the file `coder`.
score() {
    local kind=$1 features x=() evaluate=eval-sd
    features=$(frames_of "$1" "$2")
    [ "$kind" != mfcc ] || x=(-x "$features") evaluate=eval-pg
    pvq-encode -q -c coder "$features" | pvq-decode -q -c coder "${x[@]}" "${@:3}" | $evaluate "$features"
}

# report KIND BITS MEASURE: trains `coder`, prints its figures, and leaves libri-test's in `table`.
report() {
    pvq-train -q -b "$2" "$(frames_of "$1" libri-train)" >coder
    score "$1" libri-test >table
    echo "# pvq-train -b $2: $3 $(figure "$3" <table)," \
        "1% lost $(score "$1" libri-test -E 0.01 | figure "$3")," \
        "5% lost $(score "$1" libri-test -E 0.05 | figure "$3")," \
        "an4-test $(score "$1" an4-test | figure "$3")" >&3
}

# inject_errors KIND: libri-test as one utterance, with a wrong index in every 100th frame. A second after
# 99% of them y is back, and 90 frames after every one. With an x, neither noise on it nor another
# instruction set moves y.
inject_errors() {
    local options="-c coder -l 15+5" ends="-x frames" evaluate=eval-pg measure=dcep_db
    [ "$1" = mfcc ] || options="-c coder -l 10 -K lsf" ends=-1 evaluate=eval-sd measure=sd_db
    [ "$1" != wideband ] || options="-c coder -l 16 -K lsf:rad:16000"
    # worst FROM [RANK]: the greatest change from that frame of each hundred on, in the hundred of this rank.
    worst() {
        $evaluate -U decoded | awk -F'\t' -v name=$measure -v from="$1" '
            NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; next }
            { run = int((NR - 2) / 100) }
            (NR - 2) % 100 >= from && $column >= most[run] { most[run] = $column }
            END { for (run in most) print most[run] }' | sort -gr | sed -n "${2:-1}p"
    }
    feat-copy -q -f raw "$(frames_of "$1" libri-test)" >frames
    pvq-encode -q $options -f text frames >indices
    local decode="pvq-decode -q $options -T text"
    $decode $ends indices >decoded
    awk 'NR % 100 == 1 { $1 = ($1 + NR) % 32 } 1' indices | $decode $ends >corrupted
    holds "$(worst 50 4 <corrupted)" '<' 0.5
    holds "$(worst 90 <corrupted)" '<' 0.5
    holds "$(BWEKIT_ISA=base $decode $ends indices | worst 0)" '<' 0.01
    [ "$1" = mfcc ] || return 0
    numpy "f = np.fromfile('frames', 'f4'); (f + 1e-4 * random.normal(size=len(f))).astype('f4').tofile('noisy')"
    holds "$($decode -x noisy indices | worst 0)" '<' 0.01
}

@test "the network, at any recording level" {
    mlp-train -q "$(corpus mfcc libri-train)" >model
    for set in an4-test libri-test; do
        pg_db=$(bwe-predict -q -m model "$(corpus mfcc $set)" | eval-pg "$(corpus mfcc $set)" | figure pg_db)
        echo "# mlp-train: $set pg_db $pg_db" >&3
    done
    holds "$pg_db" '>=' 6.9
    feat-copy -q -f raw "$(corpus mfcc libri-test)" >moved0
    numpy "f = np.fromfile('moved0', 'f4').reshape(-1, 20); level = np.isin(np.arange(20), [0, 15])
for db in 20, -20: (f + db * level).astype('f4').tofile(f'moved{db}')"
    for db in 0 20 -20; do
        pg_db=$(bwe-predict -q -m model -l 15+5 moved$db | eval-pg -l 15+5 moved$db | figure pg_db)
        near "$pg_db" "${unmoved:=$pg_db}" 0.05
    done
}

@test "the closed-loop coder at 5, 6 and 8 bits" {
    for case in 5:1.89 6:1.75 8:1.35; do
        report mfcc ${case%:*} dcep_db
        holds "$(figure dcep_db <table)" '<=' ${case#*:}
        inject_errors mfcc
    done
}

@test "the closed-loop coder at a variable rate gives 1.94 dB in 4.1 bits, counted in the file" {
    pvq-train -q -b 8 -A 4 "$(corpus mfcc libri-train)" >coder
    pvq-encode -q -c coder "$(corpus mfcc libri-test)" >bits
    in_file=$(bwe-info bits | awk -v bytes="$(wc -c <bits)" '$1 == "frames" { print 8 * bytes / $2 }')
    dcep_db=$(score mfcc libri-test | figure dcep_db)
    echo "# pvq-train -b 8 -A 4: dcep_db $dcep_db in $in_file bits of the file" >&3
    holds "$dcep_db" '<=' 1.94
    holds "$in_file" '<=' 4.1
    inject_errors mfcc
}

# transparent KIND BITS
transparent() {
    report "$1" "$2" sd_db
    local outliers
    outliers=$(awk "BEGIN { print $(figure pct_2_3 <table) + $(figure pct_3_4 <table) }")
    echo "# $outliers% in 2-4 dB, $(figure pct_over_4 <table)% over 4 dB" >&3
    holds "$(figure sd_db <table)" '<=' 1
    holds "$outliers" '<' 2
    holds "$(figure pct_over_4 <table)" '<' 0.05
    inject_errors "$1"
}

@test "LSFs are transparent at 18 bits" {
    transparent lsf 9+9
}

@test "LSFs are transparent at 21 bits in smaller stages" {
    transparent lsf 7+7+7
}

@test "16 LSFs at 16 kHz are transparent at 27 bits" {
    transparent wideband 9+9+9
}
