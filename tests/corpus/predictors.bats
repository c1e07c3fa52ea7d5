# The predictors of Song and Hahn, trained on libri-train and tested on libri-test.
load ../helpers

gain() {
    "$@" -q "$(corpus mfcc libri-train)" >model || return
    for set in an4-test libri-test; do
        pg_db=$(bwe-predict -q -m model "$(corpus mfcc $set)" | eval-pg "$(corpus mfcc $set)" |
            figure pg_db)
        echo "# $*: $set pg_db $pg_db" >&3
    done
    echo "$pg_db"
}

@test "the linear predictors" {
    near "$(gain linear-train -z)" 3.68 0.03
    near "$(gain linear-train)" 4.95 0.03
}

@test "the GMMs, and mutual information" {
    holds "$(gain gmm-train -n 256)" '>=' 5.1
    holds "$(gain gmm-train -F -n 32)" '>=' 5.85
    holds "$(gain gmm-train -n 64)" '>=' 4.8
    near "$(eval-mi -m model "$(corpus mfcc libri-train)" | figure mi_bits)" 1.32 0.1
    near "$(eval-mi -m model "$(corpus mfcc libri-test)" | figure mi_bits)" 1.14 0.1
}

@test "8 Gaussians that are trained for prediction, with any seed and instruction set" {
    for seed in 1 2 3; do
        holds "$(gain gmm-train -P -n 8 -s $seed)" '>=' 5.9
    done
    holds "$(BWEKIT_ISA=base gain gmm-train -P -n 8)" '>=' 5.9
    bwe-info model | grep -x $'multiplications\t280'
}

@test "the HMMs" {
    holds "$(gain hmm-train -n 64x1)" '>=' 4.3
    holds "$(gain hmm-train -n 256x1)" '>=' 4.7
}

@test "models are the same bytes on 1, 2 and 7 threads" {
    for trainer in linear-train "gmm-train -n 64" "gmm-train -F -n 8" "gmm-train -P -n 8" "hmm-train -n 16x4"; do
        $trainer -j 1 "$(corpus mfcc libri-train)" >model
        $trainer -j 2 "$(corpus mfcc libri-train)" | cmp - model
        $trainer -j 7 "$(corpus mfcc libri-train)" | cmp - model
    done
}

@test "training holds at most 1.5 times the data plus 100 MB, also in few dimensions" {
    numpy "random.standard_normal(16_000_000, 'f4').tofile('64MB.f32')"
    for command in "gmm-train -l 1+1" "gmm-train -l 4+1" "hmm-train -l 15+5"; do
        kilobytes=$(numpy "import resource, subprocess
subprocess.run('$command -q -j 2 -n 256 -i 1 -o model 64MB.f32'.split(), check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
        holds "$kilobytes" '<' $(((96 + 100) * 1000000 / 1024))
    done
}
