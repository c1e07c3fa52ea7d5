load ../helpers

# held_out CODEBOOK: the spectral distortion of libri-test.
held_out() {
    local test
    test=$(corpus lsf libri-test)
    pvq-encode -q -c "$1" "$test" | pvq-decode -q -c "$1" | eval-sd "$test" | figure sd_db
}

@test "plain VQ of the upper band at 8 bits is within 2.06 dB" {
    test=$(corpus mfcc libri-test)
    lbg-train -q -b 8 "$(corpus mfcc libri-train)" >cb
    holds "$(pvq-encode -q -c cb "$test" | pvq-decode -q -c cb | eval-pg "$test" | figure dcep_db)" '<=' 2.06
}

@test "numbered for bit errors, it is within 3.6 dB with 1% of bits flipped, and 2.05 with none" {
    test=$(corpus mfcc libri-test)
    decoded() {
        pvq-decode -q -c cb "$@" bits | eval-pg "$test" | figure dcep_db
    }
    for isa in '' base; do
        for seed in 1 2 3; do
            env ${isa:+BWEKIT_ISA=$isa} lbg-train -q -b 8 -B 0.01 -s $seed "$(corpus mfcc libri-train)" >cb
            pvq-encode -q -c cb "$test" >bits
            holds "$(decoded)" '<=' 2.05
            holds "$(decoded -B 0.01)" '<=' 3.6
            for draw in {1..16}; do decoded -B 0.01 -s "$draw"; done >>draws
        done
    done
    # A draw of the errors moves the figure by about 0.03 dB, and a seed of training by 0.02, so the
    # mean over both is held too.
    holds "$(awk '{ sum += $1 } END { print sum / NR }' draws)" '<=' 3.6
}

@test "Collura and Tremain's six quantizers are within 0.02 dB of an independent implementation" {
    for row in 12:2.232 6,6:2.511 8,8:1.931 9,9:1.692 6,6,6:1.874 9,9,9:1.022; do
        lbg-train -q -W pa -b "${row%:*}" "$(corpus lsf libri-train)" >cb
        holds "$(held_out cb)" '<=' "${row#*:}"
    done
}

@test "FS-1016 is within 1.45 dB" {
    holds "$(held_out "$ROOT/data/models/fs1016.cb")" '<=' 1.45
}

@test "24 bits in three stages are within 1 dB" {
    lbg-train -q -b 8+8+8 "$(corpus lsf libri-train)" >cb
    holds "$(held_out cb)" '<=' 1.00
}

@test "a 16-bit codebook trains on 2^20 vectors in under 400 MB" {
    lsf-extract -q -p 4.5 "$SPEECH/libri-train" >big.lsf
    kilobytes=$(/usr/bin/python3 -c 'import resource, subprocess
subprocess.run("lbg-train -q -j 2 -b 16 -i 4 -o cb big.lsf".split(), check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)')
    holds "$kilobytes" '<' 390000
}
