"""Times our tools and the fastest peers on the same features, from the same start.

Runs in a scratch directory that bench.mk has filled. Arguments, if any, are patterns of jobs.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple

import embeddings
import numpy as np
import peers
from harness import (
    THREADS,
    chosen,
    fastest,
    iteration_seconds,
    megabytes,
    print_row,
    seconds,
    shell,
    side_by_side,
)
from numpy._core._multiarray_umath import __cpu_dispatch__
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

Array = Any
PEERS = Path(os.environ["PEERS"])
SCORED = 50_000  # training vectors, evenly spaced, on which quality is measured
SEQUENCE = 150  # frames per utterance in Baum-Welch, as in TIMIT
ISA = shell("bwe-info -V").split()[-1]


class Row(NamedTuple):
    peer: str
    peer_seconds: float
    seconds: float
    command: str  # whose memory is measured
    multiply_adds: int  # of the plain algorithm, with nothing pruned
    measure: str
    peer_quality: float
    quality: float


def peer_isa(env: str) -> str:
    """Settings that give a peer our instruction set. OpenBLAS does not know every new processor."""
    if ISA == "avx512":
        return "OPENBLAS_CORETYPE=SkylakeX"
    if ISA != "avx2":
        return ""
    wider = [name for name in __cpu_dispatch__ if "512" in name or name == "X86_V4"]
    numpy = f"NPY_DISABLE_CPU_FEATURES={','.join(wider)}" if env == "python" else ""
    return f"OPENBLAS_CORETYPE=Haswell {numpy}"


def run_peer(function: str, shards: Sequence[Sequence[Any]], env: str = "python") -> list[Array]:
    """One process with all threads, or one single-threaded process for each of several shards.

    Shards cannot merge their statistics, so their time is a bound in the peer's favour, and the
    result is that of the first.
    """
    python = quote(str(PEERS / env / "bin/python"))
    # These let the peer reuse its large temporaries, instead of faulting them in again.
    malloc = f"MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_={2**34}"
    for i, arguments in enumerate(shards):
        np.savez(f"request{i}", *arguments)
    command = f"{malloc} {peer_isa(env)} {python} -B {quote(peers.__file__)} {function}"
    count = len(shards)
    side_by_side([f"{command} request{i}.npz reply{i}" for i in range(count)], THREADS // count)
    replies = [list(np.load(f"reply{i}.npz").values()) for i in range(count)]
    return [max(float(reply[0]) for reply in replies), *replies[0][1:]]


def vectors(path: str) -> Array:
    shell(f"feat-copy -q -f npy -o vectors.npy {path}")
    return np.load("vectors.npy")


def arrays(model: str, *names: str) -> list[Array]:
    for name in names:
        shell(f"model-export -q -f npy -P {name} -o {name}.npy {model}")
    return [np.load(f"{name}.npy") for name in names]


def codewords(codebook: str) -> Array:
    shell(f"model-export -q -f npy -o codewords.npy {codebook}")
    return np.load("codewords.npy")


def squared_error(x: Array, codebook: Array) -> float:
    x, codebook = x[:: max(1, len(x) // SCORED)].astype(float), codebook.astype(float)
    squares = np.square(codebook).sum(1)
    least = [(squares - 2 * some @ codebook.T).min(1) for some in np.array_split(x, 100)]
    return float(np.concatenate(least).mean() + np.square(x).sum(1).mean())


def log_likelihood(x: Array, weights: Array, means: Array, covariances: Array) -> float:
    x = x[:: max(1, len(x) // SCORED)]
    densities = [
        multivariate_normal.logpdf(x, mean, covariance.astype(float))
        for mean, covariance in zip(means, covariances, strict=True)
    ]
    return float(logsumexp(densities, axis=0, b=weights.reshape(-1, 1)).mean())


def lsfs() -> str:
    return "lsf.feat"


def wide(kind: str, count: int, dim: int) -> Callable[[], str]:
    def write() -> str:
        np.save("wide", embeddings.make(kind, count, dim))
        return "wide.npy"

    return write


def lloyd(data: Callable[[], str], size: int, iterations: int) -> Iterator[Row]:
    """The start is the first LSF vectors, or wide vectors that are drawn at random."""
    path = data()
    x, train = vectors(path), f"lbg-train -q -W none -I start.cb -e 0 -i {{}} {path}"
    if data is lsfs:
        shell(f"feat-copy -q -n {size} {path} | lbg-train -q -i 0 -I - -o start.cb {path}")
    else:
        np.save("start", x[np.random.default_rng(0).choice(len(x), size, replace=False)])
        shell(f"lbg-train -q -i 0 -I start.npy -o start.cb {path}")
    theirs, codebook = run_peer(
        "faiss_lloyd", [(x, codewords("start.cb"), iterations)], "faiss-avx2"
    )
    ours, command = iteration_seconds(train, iterations), train.format(iterations)
    shell(f"{command} > ours.cb")
    errors = squared_error(x, codebook), squared_error(x, codewords("ours.cb"))
    yield Row("faiss", theirs, ours, command, x.size * size, "squared error", *errors)


def whole_lbg(data: Callable[[], str], size: int) -> Iterator[Row]:
    path = data()
    x, command = vectors(path), f"lbg-train -q -W none -n {size} {path}"
    theirs, codebook = run_peer("faiss_whole", [(x, size)], "faiss-avx2")
    shell(f"{command} > ours.cb")
    errors = squared_error(x, codebook), squared_error(x, codewords("ours.cb"))
    yield Row("faiss", theirs, seconds(command), command, 0, "squared error", *errors)


def usual_lsfs() -> str:
    shell("lsf-extract -q 8k | feat-copy -q -f npy -o usual.npy")
    return "usual.npy"


def stages(data: Callable[[], str], count: int, survivors: int) -> Iterator[Row]:
    """Two rows: training stages of 8 bits, and encoding the training data with the result."""
    path = data()
    x, shape = vectors(path), "+".join("8" * count)
    their_training, their_encoding, decoded = run_peer(
        "faiss_stages", [(x, count, survivors)], "faiss-avx2"
    )
    train = f"lbg-train -q -b {shape} -M {survivors} {path}"
    encode = f"pvq-encode -q -c ours.cb {path}"
    shell(f"{train} > ours.cb; {encode} | pvq-decode -q -c ours.cb > decoded.feat")
    errors = [float(np.square(x - y).sum(1).mean()) for y in (decoded, vectors("decoded.feat"))]
    ours = seconds(train)
    yield Row("faiss, training", their_training, ours, train, 0, "squared error", *errors)
    ours = seconds(encode)
    yield Row("faiss, encoding", float(their_encoding), ours, encode, 0, "squared error", *errors)


def beyond_memory() -> Iterator[Row]:
    """600 MB of shards under a limit of 150 MB. The peer is the same command without the limit."""
    Path("shards").mkdir(exist_ok=True)
    for number, shard in enumerate(np.split(embeddings.make("activations", 200_000, 768), 50)):
        np.save(f"shards/{number:02}", shard)
    for trainer in "lbg-train -q -n 1000", "gmm-train -q -n 16 -i 3":
        commands = f"{trainer} shards", f"prlimit --data={150_000 * 1024} {trainer} shards"
        free, limited = (seconds(command) for command in commands)
        checksums = (int(shell(f"{command} | cksum").split()[0]) % 10**6 for command in commands)
        yield Row(trainer.split()[0], free, limited, commands[1], 0, "checksum", *checksums)


def encode_wide(kind: str) -> Iterator[Row]:
    path = wide(kind, 200_000, 768)()
    x = vectors(path)
    np.save("some", x[::4])
    shell("lbg-train -q -n 1000 -i 4 -o ours.cb some.npy")
    yield from search(x, path)


def encode() -> Iterator[Row]:
    x = vectors("lsf.feat")
    queries = x[-100_000:]
    rest = np.unique(x[:-100_000], axis=0)
    np.save("queries", queries)
    np.save("codebook", np.random.default_rng(0).permutation(rest)[:65536])
    shell("lbg-train -q -i 0 -I codebook.npy -o ours.cb vectors.npy")
    shell("feat-copy -q queries.npy > q.feat")
    yield from search(queries, "q.feat")


def search(queries: Array, path: str) -> Iterator[Row]:
    codebook, command = codewords("ours.cb"), f"pvq-encode -q -c ours.cb {path}"
    theirs, their_cells = run_peer("faiss_search", [(queries, codebook)], "faiss-avx2")
    our_cells = np.array(shell(f"pvq-encode -q -f text -c ours.cb {path}").split(), int)
    errors = [
        float(np.square(queries - codebook[c]).sum(1).mean()) for c in (their_cells, our_cells)
    ]
    work = queries.size * len(codebook)
    yield Row("faiss", theirs, seconds(command), command, work, "squared error", *errors)


def parameters(model: str, full: bool) -> list[Array]:
    weights, means, variances = arrays(
        model, "weights", "means", ("variances", "covariances")[full]
    )
    shaped = weights.ravel(), means, variances.reshape(*means.shape, -1) if full else variances
    return [array.astype(np.float32) for array in shaped]


def correlated_gmm() -> Iterator[Row]:
    """Full covariances of 256 columns of rank 16 plus slight noise, on one thread."""
    random, iterations = np.random.default_rng(0), 6
    x = random.standard_normal((3000, 16)) @ random.standard_normal((16, 256)) / 4
    x += 0.01 * random.standard_normal(x.shape)
    x = ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32)
    np.save("correlated", x)
    shell("gmm-train -q -F -n 4 -i 0 -o start.model correlated.npy")
    train = "gmm-train -q -j 1 -I start.model -e 0 -i {} correlated.npy"
    theirs, *model = run_peer(
        "sklearn_full_em", [(x, *parameters("start.model", True), iterations)]
    )
    shell(train.format(iterations) + " > ours.model")
    scores = log_likelihood(x, *model), log_likelihood(x, *parameters("ours.model", True))
    ours = iteration_seconds(train, iterations)
    yield Row("sklearn", theirs, ours, train.format(1), 0, "log-likelihood", *scores)


def gmm(size: int, full: bool) -> Iterator[Row]:
    x, iterations = vectors("mfcc.feat"), 4
    dim = x.shape[1]
    shell(f"gmm-train -q {'-F' * full} -n {size} -i 0 -o start.model mfcc.feat")
    start, train = parameters("start.model", full), "gmm-train -q -I start.model -e 0 -i {} "
    ours = iteration_seconds(train + "mfcc.feat", 2560 // size)
    work = 2 * len(x) * size * (dim + (dim * (dim + 1) // 2 if full else dim))
    for peer, count in [("kaldi", 1)] if full else [("sklearn", THREADS), ("vlfeat", 1)]:
        shards = [(x[i::count], *start, iterations) for i in range(count)]
        theirs, *model = run_peer(f"{peer}_em", shards)
        np.save("shard", x[::count])
        shell(train.format(iterations) + "-l 15+5 -o ours.model shard.npy")
        scores = log_likelihood(x, *model), log_likelihood(x, *parameters("ours.model", full))
        command = train.format(1) + "mfcc.feat"
        yield Row(peer, theirs, ours, command, work, "log-likelihood", *scores)


def write_ark(path: str, sequences: Array) -> None:
    with open(path, "wb") as ark:
        for number, rows in enumerate(sequences):
            ark.write(b"u%d \0BFM " % number + struct.pack("<bibi", 4, len(rows), 4, rows.shape[1]))
            ark.write(rows.tobytes())


def baum_welch(states: int) -> Iterator[Row]:
    """hmmlearn gets a part of the data, and its time is scaled up."""
    x, iterations, names = vectors("mfcc.feat"), 3, ("initial", "transitions", "means", "variances")
    sequences = x[: len(x) // SEQUENCE * SEQUENCE].reshape(-1, SEQUENCE, x.shape[1])
    part = sequences[:: states // 8]
    write_ark("all.ark", sequences)
    write_ark("shard.ark", part[::THREADS])
    shell(f"hmm-train -q -l 15+5 -n {states} -i 1 -o start.model all.ark")
    train = "hmm-train -q -l 15+5 -I start.model -e 0 -i {} "
    shards = [
        (part[i::THREADS], *arrays("start.model", *names), iterations) for i in range(THREADS)
    ]
    theirs, *model = run_peer("hmmlearn_em", shards)
    ours = iteration_seconds(train + "all.ark", 1024 // states)
    shell(train.format(iterations) + "-o ours.model shard.ark")
    scored = np.concatenate(part[::THREADS])
    scores = [
        peers.hmm_of(*trained).score(scored, [SEQUENCE] * (len(scored) // SEQUENCE)) / len(scored)
        for trained in (model, arrays("ours.model", *names))
    ]
    work = len(x) * states * (3 * states + 4 * x.shape[1])
    theirs *= len(sequences) / len(part)
    yield Row(
        "hmmlearn", theirs, ours, train.format(1) + "all.ark", work, "log-likelihood", *scores
    )


def network() -> Iterator[Row]:
    """Per epoch. The peer gets as many inputs as our network reads, from the frames before.

    They are not the same inputs, so there is no quality to compare.
    """
    shell("mfcc-extract -q -o usual.feat 16k && mlp-train -q -i 1 -o ours.model usual.feat")
    layers, frames = arrays("ours.model", "layer_1", "layer_2", "layer_3"), vectors("usual.feat")
    inputs = len(layers[0]) - 1
    x = np.hstack([np.roll(frames[:, :15], lag, axis=0) for lag in range(inputs // 15 + 1)])
    hidden = [layer.shape[1] for layer in layers]
    (theirs,) = run_peer("sklearn_mlp", [(x[:, :inputs] / x.std(), frames[:, 15:], hidden, 3)])
    train = "mlp-train -q -e 0 -i {} usual.feat"
    work = 3 * len(frames) * sum(layer.size for layer in layers) - len(frames) * layers[0].size
    ours = iteration_seconds(train, 5)
    yield Row("sklearn", theirs, ours, train.format(1), work, "-", np.nan, np.nan)


def frames_of(command: str) -> float:
    return float(
        dict(line.split("\t") for line in shell(f"{command} | bwe-info").splitlines())["frames"]
    )


def mfcc() -> Iterator[Row]:
    paths, command = sorted(map(str, Path("16k").glob("*.wav"))), "mfcc-extract -q 16k"
    theirs, _ = run_peer("librosa_mfcc", [(paths[i::THREADS],) for i in range(THREADS)])
    frames = sum(float(np.load(f"reply{i}.npz")["arr_1"]) for i in range(THREADS))
    yield Row("librosa", theirs, seconds(command), command, 0, "frames", frames, frames_of(command))


def lsf() -> Iterator[Row]:
    """SPTK gets its samples already decoded, and dithered, since its lpc aborts on silence."""
    import soundfile

    paths, random = sorted(Path("8k").glob("*.wav")), np.random.default_rng(0)
    for i in range(THREADS):
        samples = np.concatenate([soundfile.read(path)[0] * 32768 for path in paths[i::THREADS]])
        (samples + random.uniform(-0.5, 0.5, len(samples))).astype("f4").tofile(f"samples{i}")
    stages = "frame -l 240 -p 160 -n", "window -l 240 -w 1", "lpc -l 240 -m 10", "lpc2lsp -m 10 -k"
    pipeline = " | ".join(f"sptk {stage}" for stage in stages)
    commands = [f"<samples{i} {pipeline} >lsp{i}" for i in range(THREADS)]
    theirs, _ = fastest(lambda: side_by_side(commands))
    frames = sum(Path(f"lsp{i}").stat().st_size / 40 for i in range(THREADS))
    command = "lsf-extract -q 8k"
    yield Row("SPTK", theirs, seconds(command), command, 0, "frames", frames, frames_of(command))


JOBS: dict[str, Callable[[], Iterator[Row]]] = {
    "lloyd-256": partial(lloyd, lsfs, 256, 10),
    "lloyd-1024": partial(lloyd, lsfs, 1024, 5),
    "lloyd-16384": partial(lloyd, lsfs, 16384, 3),
    "lbg-10-bits": partial(whole_lbg, lsfs, 1024),
    "encode-65536": encode,
    **{
        f"lloyd-{kind}-{dim}": partial(lloyd, wide(kind, 200_000, dim), 2000, 4)
        for kind in embeddings.KINDS
        for dim in (39, 80, 256, 768)
    },
    **{
        f"kmeans-{kind}": partial(whole_lbg, wide(kind, 50_000, 768), 1000)
        for kind in embeddings.KINDS
    },
    **{f"encode-{kind}": partial(encode_wide, kind) for kind in embeddings.KINDS},
    **{
        f"stages-{kind}": partial(stages, wide(kind, 40_000, 128), 8, 8)
        for kind in embeddings.KINDS
    },
    "stages-lsf": partial(stages, usual_lsfs, 3, 32),
    "beyond-memory": beyond_memory,
    "diagonal-em-64": partial(gmm, 64, False),
    "diagonal-em-256": partial(gmm, 256, False),
    "full-em-32": partial(gmm, 32, True),
    "full-em-correlated": correlated_gmm,
    "baum-welch-64": partial(baum_welch, 64),
    "baum-welch-256": partial(baum_welch, 256),
    "network": network,
    "mfcc": mfcc,
    "lsf": lsf,
}


def main() -> None:
    jobs = chosen(JOBS)
    peak = max(sum(map(float, side_by_side([f"./peak-{ISA}"] * THREADS))) for _ in range(3))
    print(f"# {THREADS} threads, {ISA}, peak {peak / 1e9:.0f} G multiply-adds per second")
    print("job\tpeer\tpeer_s\tour_s\tratio\tpct_of_peak\tour_mb\tmeasure\tof_peer\tours")
    for job in jobs:
        for row in JOBS[job]():
            share = (
                f"{100 * row.multiply_adds / row.seconds / peak:.0f}" if row.multiply_adds else "-"
            )
            ratio, memory = f"{row.peer_seconds / row.seconds:.1f}", f"{megabytes(row.command):.0f}"
            quality = f"{row.peer_quality:.6g}", f"{row.quality:.6g}"
            print_row(job, *row[:3], ratio, share, memory, row.measure, *quality)


if __name__ == "__main__":
    main()
