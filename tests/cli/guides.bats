# The commands of docs/guides, run as they stand, and what each guide says of their results.
# bats file_tags=native
load ../helpers

# follow GUIDE [SED_SCRIPT]: runs all its shell blocks, as at the top of the source tree.
follow() {
    ln -s "$ROOT"/{data,tests,include,examples,recipes} .
    ln -s "$BUILD" build
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$ROOT/docs/guides/$1.md" | sed "${2-}" >commands
    bash -eux -o pipefail commands </dev/null >printed
}

# printed N COLUMN: that figure of the Nth table with this column that the guide printed.
printed() {
    awk -v n="$1" -v name="\t$2\t" 'index($0 "\t", name) { n-- } n == 0' printed | figure "$2"
}

# Puts the guides' training speech into nested folders with spaces, and prints the sed script to use it.
nested_voices() {
    mkdir -p 'my voices/speaker 1'
    cp -r "$DEMO/train/en" 'my voices/speaker 1/'
    echo "s|^voices=.*|voices='my voices'|"
}

@test "a folder of calls is widened, and a model of the speaker does better" {
    follow widen-calls "$(nested_voices)"
    [ "$(find wide archive -type f | sort | xargs)" = \
        "$(echo archive/{monday/{0900,0930},tuesday/1400}.flac wide/{monday/{0900,0930},tuesday/1400}.wav)" ]
    for call in monday/0900 tuesday/1400; do
        [ "$(soxi -r wide/$call.wav)" = 16000 ]
        [ "$(soxi -D wide/$call.wav)" = "$(soxi -D calls/$call.wav)" ]
        [ "$(soxi -c wide/$call.wav)" = "$(soxi -c calls/$call.wav)" ]
    done
    grep -q 'skipped calls/tuesday/1500.wav' printed

    level() { mfcc-extract -q "$1" | feat-copy -q -d 15 -f text | awk '{ sum += $1 } END { print sum / NR }'; }
    usual=$(level wide/monday/0900.wav)
    holds "$(level careful.wav)" '< -0.5 +' "$usual"
    near "$(level quieter.wav)" "$usual - 6" 2
    holds "$(printed 2 upper_db)" '< -1 +' "$(printed 1 upper_db)"
}

@test "the core's delay is measured, and the layer beats blind extension on files and in a call" {
    follow add-the-layer "s/^cc /${CC:-cc} /; $(nested_voices)"
    near "$(printed 1 delay_ms)" 5 0.07
    near "$(printed 2 delay_ms)" 0 0.07
    near "$(printed 2 upper_db)" 8.5 0.5
    near "$(printed 2 sibilant_db)" 0 2
    holds "$(printed 3 upper_db)" '> 2 +' "$(printed 2 upper_db)"
    near "$(printed 4 delay_ms)" '6.5 + 10' 0.13
    near "$(printed 4 upper_db)" "$(printed 2 upper_db)" 0.5

    sox "$DEMO/test/en/vm-saveoper.flac" -t s16 - | ./opus_call mine.pvq 8000 0 >mine.raw
    near "$(eval-audio -R 16000 "$DEMO/test/en/vm-saveoper.flac" mine.raw | figure upper_db)" 8.5 0.5
}

@test "a codec's tables are retrained from their files, and the new files code better" {
    follow retrain-a-quantizer
    holds "$(printed 3 sd_db)" '< -0.1 +' "$(printed 1 sd_db)"
    holds "$(printed 4 sd_db)" '< -0.1 +' "$(printed 2 sd_db)"
    pvq-encode -q -c retrained.cb -w test.weights -f text test.lsf >indices
    # A greedy search in NumPy, which knows only the text files.
    numpy "y = np.fromfile('test.f32', 'f4').reshape(-1, 10).astype(float); w = np.loadtxt('test.weights')
def code(stem):
    left, indices = y.copy(), []
    for part, columns in enumerate([slice(10), slice(0, 10, 2), slice(1, 10, 2)]):
        book = np.loadtxt(f'{stem}{part + 1}.txt', skiprows=1)
        indices.append((w[:, None, columns] * (left[:, None, columns] - book) ** 2).sum(2).argmin(1))
        left[:, columns] -= book[indices[-1]]
    return np.transpose(indices), (w * left ** 2).mean()
indices, error = code('new')
assert (indices != np.loadtxt('indices')).any(1).mean() < 1e-3 and error < 0.9 * code('lspjmv')[1]"

    [ "$(bwe-info longer.cb | grep -c -e 'part_[23]_column_step.2' -e '^parts.4')" = 3 ]
    pvq-encode -q -c longer.cb -w test.weights test.lsf | pvq-decode -q -c longer.cb >longer.lsf
    holds "$(eval-sd test.lsf longer.lsf | figure sd_db)" '< -0.1 +' "$(printed 3 sd_db)"
}

@test "both papers run on a mock of TIMIT, with their own analysis and with another" {
    mkdir 'my experiments' && cd 'my experiments'
    timit upper corpus
    # The mock has 21 distinct frames, so the sizes that the guide leaves alone are made small.
    MAKEFLAGS='-s SIZES=4 SWEEP=3 SHAPES= BITS=2 BEYOND=pgmm-8 CLOSED_LOOP_BITS= VARIABLE_BITS= PREDICTIVE= NETWORKS=
        LEAST_RATIO=300 WORDS=4 BETAS=1 FULL=2 SPLIT2=2,2 SPLIT3=2,2,2 TABLE1=2 STAGES= SCORED=1000 GNUPLOT=absent' \
        follow timit "s|/corpora/timit|\$PWD/corpus|"
    [[ -s paper/report.html && -s paper/pairs.tsv && -s telephone/report.html && -s wideband/report.html ]]
    bwe-info paper/work/pgmm-8.model | grep '15 lower.* 50-3700 Hz | 5 upper.* 3700-8000 Hz'
    bwe-info telephone/work/pgmm-8.model | grep '12 lower.* 300-3400 Hz | 6 upper.* 3400-7000 Hz'
    grep -xP 'model\tpg_db\tpg_db' printed
    grep -xP "linear\t$(figure pg_db <paper/table1.tsv)\t$(figure pg_db <telephone/table1.tsv)" printed
    grep -P '^192\t.*\tclass\tvowel$' printed
    [ "$(soxi -r heard.wav)" = 16000 ]
    [ "$(bwe-info wideband/work/test.feat | grep -cxP 'y_dim\t16|y_rate\t16000')" = 2 ]
}

@test "shards of float16 get their nearest centroids, and residual codes that NumPy decodes" {
    follow embeddings 's|^python3|/usr/bin/python3|'
    [ "$(cd units && find . -type f | sort)" = "$(cd shards && find . -type f | sort)" ]
    numpy "x, centroids = np.load('shards/test/d.npy').astype(float), np.load('centroids.npy').astype(float)
units, codes = np.load('units/test/d.npy'), np.load('codes/test/d.npy')
assert units.dtype == np.int32 and units.shape == (5000, 1) and codes.shape == (5000, 4)
distances = (x ** 2).sum(1)[:, None] - 2 * x @ centroids.T + (centroids ** 2).sum(1)
assert np.allclose(np.take_along_axis(distances, units, 1)[:, 0], distances.min(1), rtol=1e-5)
# The 50 true centres would leave 0.3 on each of 8 axes, which the mixing stretches by about 8.
kmeans = np.sqrt(distances.min(1).mean())
assert kmeans < 0.3 * 8 * 8 ** 0.5
decoded = np.sqrt(((np.load('decoded/test/d.npy') - x) ** 2).sum(1).mean())
assert abs(decoded - $(summary error <printed)) < 1e-4 and decoded < 0.5 * kmeans"
    [[ -s quick.cb && ! -e units.checkpoint ]]
}
