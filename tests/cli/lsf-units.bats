#!/usr/bin/env bats
# Other programs' LSFs: their units and rates, gains beside them, and bad frames among them.
load ../helpers

UNITS=(rad cycles khz hz)
declare -gA NAMES=([rad]=radians [cycles]=cycles [khz]=kHz [hz]=Hz)
LSF=$REFERENCE/clip8k.lsf.txt
COARSE=$REFERENCE/clip8k.coarse.txt

# in_units FILE RATE PREFIX: has NumPy convert a table of radians to PREFIX.rad, PREFIX.hz and so on.
in_units() {
    numpy "
for unit, nyquist in dict(rad=np.pi, cycles=0.5, khz=$2 / 2000, hz=$2 / 2).items():
    np.savetxt('$3.' + unit, np.loadtxt('$1') * nyquist / np.pi)"
}

# same A B: two tables hold the same numbers, to the precision of a float.
same() {
    numpy "np.testing.assert_allclose(np.loadtxt('$1'), np.loadtxt('$2'), rtol=1e-6)"
}

# advice PATTERN: that part of the last error.
# shellcheck disable=SC2154 # set by refuses
advice() {
    grep -oP -- "$1" <<<"$stderr"
}

@test "every unit is read and written, at 8 and 16 kHz" {
    for rate in 8000 16000; do
        lsf-extract -q -r $rate -o ours "$REFERENCE/clip16k.wav"
        feat-copy -q -f text -o radians ours
        in_units radians $rate theirs
        lbg-train -q -b 2 -o codebook ours
        model-export -o codewords codebook
        in_units codewords $rate codewords
        for unit in "${UNITS[@]}"; do
            feat-copy -q -K "lsf:$unit" -f text -o written ours
            same written "theirs.$unit"
            feat-copy -q -K "lsf:$unit:$rate" "theirs.$unit" | feat-copy -q -f text -o read
            same read radians
            model-export -K "lsf:$unit" -o exported codebook
            same exported "codewords.$unit"
            model-export -K "lsf:$unit" -f c codebook | grep "; in ${NAMES[$unit]}\."
        done
    done
}

@test "any unit that is taken for another is named, and the advice gives the right distortion" {
    for setting in 8000:10 8000:6 16000:16 16000:10; do
        rate=${setting%:*}
        lsf-extract -q -r "$rate" -n "${setting#*:}" -o ours "$REFERENCE/clip16k.wav"
        feat-copy -q -f text -o radians ours
        tac radians >reversed
        in_units radians "$rate" a
        in_units reversed "$rate" b
        right=$(eval-sd -K "lsf:$rate" ours reversed | figure sd_db)
        for real in "${UNITS[@]}"; do
            for declared in "${UNITS[@]}"; do
                [ "$real" != "$declared" ] || continue
                refuses 1 "seem to be in ${NAMES[$real]}" eval-sd -K "lsf:$declared:$rate" {a,b}."$real"
                near "$(eval-sd -K "$(advice 'use -K \K[^,]*')" {a,b}."$real" | figure sd_db)" "$right" 0.001
            done
        done
    done
}

@test "a wrong rate is named, whether it is too low or too high" {
    lsf-extract -q -r 16000 -o wide "$REFERENCE/clip16k.wav"
    feat-copy -q -f text -o radians wide
    in_units radians 16000 wide
    in_units "$LSF" 8000 narrow
    for unit in hz khz; do
        refuses 1 "sampled at 16000 Hz; use -K lsf:$unit:16000," feat-copy -K lsf:$unit wide.$unit
        refuses 1 "sampled at 16000 Hz; use -K lsf:$unit:16000," feat-copy -K lsf wide.$unit
        refuses 1 "sampled at 8000 Hz; use -K lsf:$unit," feat-copy -K lsf:$unit:16000 narrow.$unit
    done
    refuses 1 'declare foreign LSFs with -K lsf:16000 ' eval-sd wide wide.rad
    refuses 1 'declare foreign LSFs with -K lsf:16000 ' eval-sd wide.rad wide
    refuses 1 'give the rate with -K lsf:cycles:16000$' eval-sd -K lsf:cycles wide wide.cycles
    refuses 1 'give the rate with -K lsf:cycles:16000$' eval-sd -K lsf:cycles wide.cycles wide
}

@test "a wrong unit is found in any file of a list, in short utterances, and after silence" {
    in_units "$LSF" 8000 lsf
    refuses 1 'lsf.cycles: .* in cycles' lbg-train -b 1 -K lsf lsf.rad lsf.cycles lsf.rad
    awk '{ print "u" NR, "[", $0, "]" }' lsf.khz >frames.ark
    refuses 1 "'u1', frame 0: .* in kHz" feat-copy -K lsf frames.ark
    { yes '0 0 0 0 0 0 0 0 0 0' | head -n 2000 || true; } >zeros
    refuses 1 'in cycles' feat-copy -k -K lsf <(cat zeros lsf.cycles)
    refuses 1 'in kHz' feat-copy -k -K lsf <(cat zeros lsf.khz)
    feat-copy -k -K lsf -f text -o kept <(cat zeros lsf.rad)
    same kept "$LSF"
}

@test "a gain beside the LSFs is named, whatever its size, and each remedy works" {
    in_units "$LSF" 8000 lsf
    in_units "$COARSE" 8000 coarse
    for unit in "${UNITS[@]}"; do
        kind=(-K "lsf:$unit")
        for gain in '10 ** random.uniform(-4, -2, 99)' '10 ** random.uniform(1, 4, 99)' 'random.normal(-2, 1, 99)'; do
            numpy "gain = $gain; lsf = np.loadtxt('lsf.$unit')
np.save('first.npy', np.c_[gain, lsf]); np.save('last.npy', np.c_[lsf, gain])"
            refuses 1 'first column .* gain .* -l 1\+10, .* feat-copy -d 1-10$' eval-sd "${kind[@]}" first.npy first.npy
            refuses 1 'last column .* gain .* feat-copy -d 0-9$' feat-copy -k "${kind[@]}" last.npy
            feat-copy -q -d 1-10 -o 1 first.npy
            feat-copy -q -d 1-10 "${kind[@]}" -o 2 first.npy
            feat-copy -q -d 0-9 "${kind[@]}" -o 3 last.npy
            for file in 1 2 3; do
                near "$(eval-sd "${kind[@]}" $file "coarse.$unit" | figure sd_db)" 0.7617 0.0002
            done
            near "$(eval-sd -l 1+10 "${kind[@]}" first.npy "coarse.$unit" | figure sd_db)" 0.7617 0.0002
        done
    done
    feat-copy -q -K lsf -o ours "$LSF"
    refuses 1 'does not match .* -l 1\+10' eval-sd -K lsf:hz ours first.npy
}

@test "-d with -K cuts whole LSFs, or frees them of other columns" {
    [[ $(feat-copy -K lsf -d 0-3 "$LSF" | bwe-info) == *'columns 0-3 of 10 LSFs'* ]]
    awk '{ print 50, 1, $0, 0, 120 }' "$LSF" | feat-copy -q -f raw -o wide.f32
    refuses 1 'few of its frames could be 14 LSFs; .*feat-copy -d' feat-copy -K lsf -l 14 wide.f32
    feat-copy -K lsf -l 14 -d 2-11 wide.f32 wide.f32 | eval-sd -O - <(feat-copy -K lsf "$COARSE" "$COARSE") >table
    [ "$(figure sd_db <table)" = 0.7617 ]
    refuses 1 'few of its frames could be 7 LSFs; check -l' feat-copy -K lsf -l 7 wide.f32
}

@test "bad frames are told from a wrong unit, and -k drops just those" {
    in_units "$LSF" 8000 lsf
    in_units "$COARSE" 8000 coarse
    # shellcheck disable=SC2016 # these are for awk
    for damage in 't = $1; $1 = $2; $2 = t' 't = $9; $9 = $10; $10 = t' '$10 *= 1.3' '$1 = 0' '$5 = "nan"'; do
        for unit in "${UNITS[@]}"; do
            awk "NR == 1 || NR == 50 || NR == 51 { $damage } 1" "lsf.$unit" >bad
            refuses 1 "frame 0: [^;]*; feat-copy -k -K lsf:$unit drops" feat-copy -K "lsf:$unit" bad
            feat-copy -k -K "lsf:$unit" -f text -o kept bad 2>summary
            grep '96 frames .*; 3 dropped' summary
            sed '1d;50,51d' "lsf.$unit" >expected
            same kept expected
        done
    done
    sed -i '70s/^[^ ]*/-1/' coarse.hz
    refuses 1 '-k leaves such frames out' eval-sd -K lsf:hz bad coarse.hz
    eval-sd -k -K lsf:hz bad coarse.hz 2>summary |
        cmp - <(eval-sd -K lsf:hz <(sed '1d;50,51d;70d' bad) <(sed '1d;50,51d;70d' coarse.hz))
    grep '4 dropped' summary
}

@test "-k drops our own estimates that cross" {
    printf '0 1 2\n1 1.4 1.6\n' | linear-train -q -l 1+2 -K lsf -o model
    printf '0.0\n5\n1\n' | bwe-predict -q -m model -l 1+0 >estimates
    [ "$(feat-copy -f text estimates | wc -l)" -eq 3 ]
    feat-copy -k -f text estimates | cmp - <(feat-copy -f text estimates | sed 2d)
}
