#!/usr/bin/env bats
# shellcheck disable=SC2002 # cat makes a pipe on purpose
load ../helpers

LSF=$REFERENCE/clip8k.lsf.txt
COARSE=$REFERENCE/clip8k.coarse.txt

# Three utterances of [1 | 2]: a.txt, b.txt and c.txt, and estimates of their y in a.y and so on.
make_streams() {
    printf '9 1 0\n9 3 4\n' >a.txt
    printf '9 5 2\n9 -1 2\n9 2 2\n' >b.txt
    printf '9 0 0\n9 4 4\n' >c.txt
    printf '1 1\n2 4\n' >a.y
    printf '4 2\n0 2\n2 1\n' >b.y
    printf '1 0\n3 4\n' >c.y
    feat-copy -q -l 1+2 a.txt b.txt c.txt >ref.feat
    feat-copy -q a.y b.y c.y >est.feat
}

@test "eval-sd gives the reference figures, in radians and in Hz" {
    eval-sd -K lsf "$LSF" "$COARSE" >table
    [ "$(head -1 table | xargs)" = 'frames sd_db pct_0_1 pct_1_2 pct_2_3 pct_3_4 pct_over_4 sd_low_db sd_high_db' ]
    [ "$(tail -1 table)" = "$(printf '99\t0.7617\t87.8788\t12.1212\t0.0000\t0.0000\t0.0000\tnan\tnan')" ]
    in_hz() { awk '{ for (i = 1; i <= NF; i++) $i *= 4000 / 3.14159265; print }' "$1"; }
    in_hz "$LSF" >hz.txt
    near "$(in_hz "$COARSE" | eval-sd -K lsf:hz hz.txt | figure sd_db)" 0.7617 0.0002
}

@test "eval-sd has a row per utterance or frame, and its bins count those frames" {
    feat-copy -q -K lsf "$LSF" "$LSF" >ref.feat
    feat-copy -q -K lsf - <(tac "$LSF") <"$COARSE" >far.feat
    [ "$(eval-sd -u ref.feat far.feat | figure sd_db)" = 0.7617 ]
    eval-sd -U ref.feat far.feat | tail -n +2 >frames
    [ "$(tail -1 frames | cut -f 1,9)" = "$(printf '1\t98')" ]
    eval-sd ref.feat far.feat >table
    near "$(figure sd_db <table)" "$(awk '{ s += $2 } END { print s / NR }' frames)" 0.0002
    near "$(figure pct_3_4 <table)" "$(awk 'int($2) == 3' frames | wc -l) / 1.98" 0.0001
    near "$(figure pct_over_4 <table)" "$(awk '$2 >= 4' frames | wc -l) / 1.98" 0.0001
}

@test "eval-sd resamples utterances, and pairs the quantizer with a rival" {
    mkdir ref near far
    split -l 33 "$LSF" ref/ && split -l 33 "$COARSE" near/ && tac "$LSF" | split -l 33 - far/
    for set in ref near far; do feat-copy -q -K lsf $set/* >$set.feat; done
    eval-sd ref.feat near.feat far.feat >table
    cut -f 1-9 table | cmp - <(eval-sd ref.feat near.feat)
    [ "$(figure rival_sd_db <table)" = "$(eval-sd ref.feat far.feat | figure sd_db)" ]
    near "$(figure diff_db <table)" "0.7617 - $(figure rival_sd_db <table)" 0.0002
    # Of three utterances, the best and the worst are each drawn thrice in over 2.5% of the resamples.
    paste <(eval-sd -u ref.feat near.feat) <(eval-sd -u ref.feat far.feat) | tail -n +2 |
        awk -F'\t' '{ print $2, $2 - $10 }' >each
    for case in '1 sd' '2 diff'; do
        read -r column name <<<"$case"
        cut -d ' ' -f "$column" each | sort -g >sorted
        whole=$(figure "${name}_db" <table)
        widened="$whole + sqrt(3 / 2) * 4.303 / 1.96 *"
        near "$(figure "${name}_low_db" <table)" "$widened ($(head -1 sorted) - ($whole))" 0.001
        near "$(figure "${name}_high_db" <table)" "$widened ($(tail -1 sorted) - ($whole))" 0.001
    done
    refuses 1 'coarse.txt .* does not match ref.feat' eval-sd ref.feat near.feat "$COARSE"
}

@test "eval-sd prints the same for any number of threads" {
    for _ in {1..30}; do cat "$LSF"; done >long.txt
    tac long.txt >other.txt
    eval-sd -j 1 -U -K lsf long.txt other.txt | cmp - <(eval-sd -j 7 -U -K lsf long.txt other.txt)
}

@test "eval-sd refuses what is not a pair of whole LSF vectors" {
    refuses 1 'clip8k.lsf.txt .* -K lsf' eval-sd "$LSF" "$COARSE"
    feat-copy -q -K lsf "$LSF" >ref.feat
    feat-copy -q -K lsf:16000 "$LSF" >wide.feat
    feat-copy -q -d 0-3 ref.feat >part.feat
    refuses 1 'coarse.txt .* does not match ref.feat .* -K lsf' eval-sd ref.feat "$COARSE"
    refuses 1 'wide.feat .*16000 Hz.* ref.feat .*8000 Hz' eval-sd ref.feat wide.feat
    refuses 1 'part.feat .* whole LSF' eval-sd part.feat part.feat
    refuses 1 'outside \(0, pi\)' eval-sd -K lsf ref.feat <(echo 1 2 3 4 5 6 7 8 9 10)
}

@test "eval-pg gives figures worked out by hand, for y alone or [x | y], from a file or a pipe" {
    make_streams
    # The mean is (2, 2). The sums are 44 about it, 100 about zero, and 7 for the error.
    eval-pg ref.feat est.feat >table
    [ "$(cut -f 1-4 table)" = "$(printf 'frames\tpg_db\tpg_raw_db\tdcep_db\n7\t7.9835\t11.5490\t1.0000')" ]
    cat est.feat | eval-pg ref.feat | cmp - table
    feat-copy -q -x ref.feat est.feat | eval-pg - ref.feat | figure dcep_db | grep -x 1.0000
    [ "$(eval-pg ref.feat ref.feat | cut -f 2,4 | tail -1)" = "$(printf 'inf\t0.0000')" ]
}

@test "eval-pg resamples utterances, and pairs the estimate with a rival" {
    make_streams
    # Each of three utterances is drawn thrice in 1 of 27 resamples, which is over 2.5%.
    eval-pg ref.feat est.feat >table
    # Those gains lie apart from 44 / 7, and Student's t for three utterances is 4.303.
    widened='7.9835 + sqrt(3 / 2) * 4.303 / 1.96 * 10 / log(10) *'
    near "$(figure pg_low_db <table)" "$widened log(10 / 2 / (44 / 7))" 0.0002
    near "$(figure pg_high_db <table)" "$widened log(16 / 2 / (44 / 7))" 0.0002
    # A rival with twice the error in every frame loses by 6.02 dB in every resample.
    for u in a b c; do
        paste -d ' ' $u.txt $u.y | awk '{ print 2 * $4 - $2, 2 * $5 - $3 }' >$u.rival
    done
    feat-copy -q a.rival b.rival c.rival | eval-pg ref.feat est.feat - >table
    [ "$(cut -f 7- table | tail -1)" = "$(printf '1.9629\t6.0206\t6.0206\t6.0206')" ]
}

@test "eval-pg's interval depends on the seed alone" {
    mkdir ref est
    split -l 5 "$LSF" ref/ && split -l 5 "$COARSE" est/
    feat-copy -q ref/* >ref.feat && feat-copy -q est/* >est.feat
    [ "$(eval-pg ref.feat est.feat)" = "$(cat est.feat | eval-pg -j 7 ref.feat)" ]
    [ "$(eval-pg ref.feat est.feat)" != "$(eval-pg -s 2 ref.feat est.feat)" ]
}

@test "eval-pg keeps small figures, and names stay in their column" {
    name=$'a\tb\nc'
    printf '0.00001\n0.00003\n' >"$name.txt"
    printf '0.00002\n0.00002\n' >estimate.txt
    eval-pg -u "$name.txt" estimate.txt >table
    [ "$(figure dcep_db <table)" = 1e-05 ]
    [ "$(figure utterance <table)" = 'a\tb\nc' ]
    [ "$(eval-pg -U "$name.txt" estimate.txt | cut -f 2,6 | xargs)" = "pg_db frame nan 0 nan 1" ]
}

@test "eval-pg refuses streams that do not belong together" {
    make_streams
    feat-copy -q a.y c.y b.y >order.feat
    feat-copy -q a.y b.y >fewer.feat
    refuses 1 "utterance 2 has 3 frames in ref.feat .* 2 in order.feat" eval-pg -O ref.feat order.feat
    refuses 1 'ref.feat has 3 utterances, but fewer.feat has 2' eval-pg ref.feat est.feat fewer.feat
    refuses 1 'a.txt .* does not match ref.feat' eval-pg ref.feat a.txt
    feat-copy -q -d x ref.feat >x.feat
    refuses 1 'x.feat .* has no y' eval-pg x.feat x.feat
    linear-train -q -z ref.feat >linear.model
    bwe-predict -q -r -m linear.model ref.feat >residual.feat
    refuses 1 'residual.feat .*residual of model.* ref.feat' eval-pg ref.feat residual.feat
    refuses 1 'linear.model: seems to be a model' eval-pg ref.feat linear.model
}

@test "eval-pg refuses damaged input and bad usage" {
    make_streams
    head -c -1 est.feat >cut.feat
    refuses 1 'cut.feat: cut short' eval-pg ref.feat cut.feat
    refuses 1 'standard input: is empty' eval-pg ref.feat </dev/null
    refuses 1 'frame 1: .*NaN' eval-pg a.y <(printf '1.5 1\nnan 4\n')
    refuses 2 'exclude' eval-pg -u -U ref.feat est.feat
    refuses 2 'operands' eval-pg
    refuses 2 'two inputs are standard input' eval-pg - <ref.feat
}

@test "eval-pg -l X+Y takes a foreign estimate of y alone" {
    printf '9 1.0\n9 3.0\n' >reference.txt
    printf '1.5\n2.5\n' >estimate.txt
    near "$(eval-pg -l 1+1 reference.txt estimate.txt | figure pg_db)" 6.0206 0.0001
}

@test "foreign frames that were not split are told about -l" {
    feat-copy -q -f npy -o whole.npy "$(features mfcc test)"
    refuses 1 'does not match.*-l X\+Y' eval-pg "$(features mfcc test)" whole.npy
}
