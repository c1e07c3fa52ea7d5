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
