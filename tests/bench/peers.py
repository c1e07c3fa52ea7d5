"""The peers. `peers.py FUNCTION IN.npz OUT.npz` runs one, in whichever environment has it.

Each function returns its seconds, per iteration for a trainer, and then the arrays that it made.
"""

from __future__ import annotations

import ctypes
import sys
import warnings
from typing import Any

import numpy as np
from harness import fastest, per_iteration, timed

Array = Any
Result = tuple[Any, ...]


def pointer(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def faiss_means(x: Array, size: int, iterations: int, start: Array) -> Result:
    import faiss

    means = faiss.Kmeans(
        x.shape[1],
        size,
        niter=iterations,
        min_points_per_centroid=1,
        max_points_per_centroid=len(x),
    )
    return timed(lambda: means.train(x, init_centroids=start))[0], means.centroids


def faiss_lloyd(x: Array, start: Array, iterations: int) -> Result:
    codebook: list[Array] = []

    def run(n: int) -> float:
        seconds, *codebook[:] = faiss_means(x, len(start), n, start)
        return seconds

    return per_iteration(run, iterations), *codebook


def faiss_whole(x: Array, size: int) -> Result:
    return fastest(lambda: faiss_means(x, size, 25, None)[1])


def faiss_search(x: Array, codebook: Array) -> Result:
    import faiss

    index = faiss.IndexFlatL2(x.shape[1])
    index.add(codebook)
    return fastest(lambda: index.search(x, 1)[1][:, 0])


def faiss_stages(x: Array, stages: int, survivors: int) -> Result:
    """Returns the seconds of training and of encoding, and the decoded vectors."""
    import faiss

    def train() -> Any:
        quantizer = faiss.ResidualQuantizer(x.shape[1], stages, 8)
        quantizer.train_type = faiss.ResidualQuantizer.Train_default
        quantizer.max_beam_size = survivors
        quantizer.train(x)
        return quantizer

    training, quantizer = fastest(train)
    quantizer.use_beam_LUT = 1
    quantizer.compute_codebook_tables()
    encoding, codes = fastest(lambda: quantizer.compute_codes(x))
    return training, encoding, quantizer.decode(codes)


def sklearn_fit(x: Array, iterations: int, weights: Array, means: Array, **settings: Any) -> Result:
    from sklearn.mixture import GaussianMixture

    gmm = GaussianMixture(
        len(weights),
        tol=0,
        init_params="random_from_data",
        weights_init=weights / weights.sum(),
        means_init=means,
        **settings,
    )

    def run(n: int) -> float:
        return timed(lambda: gmm.set_params(max_iter=n).fit(x))[0]

    run(2)  # faults in its temporaries
    return per_iteration(run, iterations), gmm.weights_, gmm.means_, gmm.covariances_


def sklearn_full_em(
    x: Array, weights: Array, means: Array, covariances: Array, iterations: int
) -> Result:
    """On one thread. The columns have unit variance, so reg_covar stands for our floor."""
    from threadpoolctl import threadpool_limits

    inverses = np.linalg.inv(covariances.astype(float))
    precisions = ((inverses + inverses.transpose(0, 2, 1)) / 2).astype(np.float32)
    import scipy.linalg  # noqa: F401 - loads its BLAS, so that the limit reaches it

    with threadpool_limits(1):
        return sklearn_fit(
            x, iterations, weights, means, precisions_init=precisions, reg_covar=1e-3
        )


def sklearn_em(x: Array, weights: Array, means: Array, variances: Array, iterations: int) -> Result:
    return sklearn_fit(
        x, iterations, weights, means, covariance_type="diag", precisions_init=1 / variances
    )


def vlfeat_em(x: Array, weights: Array, means: Array, variances: Array, iterations: int) -> Result:
    vl = ctypes.CDLL("libvl.so.1")
    vl.vl_gmm_new.restype = ctypes.c_void_p
    size, float_type, custom_start = ctypes.c_uint64, 1, 2
    gmm = ctypes.c_void_p(vl.vl_gmm_new(float_type, size(x.shape[1]), size(len(weights))))
    vl.vl_gmm_set_initialization(gmm, custom_start)
    our_floors = 1e-3 * x.var(axis=0, dtype=float)
    vl.vl_gmm_set_covariance_lower_bounds(gmm, pointer(our_floors))
    start = {"priors": weights, "means": means, "covariances": variances}

    def run(n: int) -> float:
        for name, values in start.items():
            getattr(vl, f"vl_gmm_set_{name}")(gmm, pointer(values))
        vl.vl_gmm_set_max_num_iterations(gmm, size(n))
        return timed(lambda: vl.vl_gmm_em(gmm, pointer(x), size(len(x))))[0]

    def fetch(name: str) -> Array:
        getter = getattr(vl, f"vl_gmm_get_{name}")
        getter.restype = ctypes.POINTER(ctypes.c_float)
        return np.ctypeslib.as_array(getter(gmm), start[name].shape)

    return per_iteration(run, iterations), *map(fetch, start)


def kaldi_em(x: Array, weights: Array, means: Array, covariances: Array, iterations: int) -> Result:
    full_em = ctypes.CDLL("./kaldi_full.so").full_em
    model: list[Array] = []

    def run(n: int) -> float:
        model[:] = weights.copy(), means.copy(), covariances.copy()
        return timed(lambda: full_em(pointer(x), *x.shape, len(weights), n, *map(pointer, model)))[
            0
        ]

    return per_iteration(run, iterations), *model


def hmm_of(initial: Array, transitions: Array, means: Array, variances: Array) -> Any:
    from hmmlearn.hmm import GaussianHMM

    hmm = GaussianHMM(len(means), "diag", tol=-np.inf, init_params="", implementation="scaling")
    hmm.startprob_, hmm.transmat_ = initial.ravel(), transitions
    hmm.means_, hmm.covars_, hmm.n_features = means, variances, means.shape[1]
    return hmm


def hmmlearn_em(sequences: Array, *start_and_iterations: Any) -> Result:
    *start, iterations = start_and_iterations
    x, lengths = np.concatenate(sequences).astype(float), list(map(len, sequences))
    trained: list[Array] = []

    def run(n: int) -> float:
        hmm = hmm_of(*start).set_params(n_iter=n)
        seconds, _ = timed(lambda: hmm.fit(x, lengths))
        variances = np.diagonal(hmm.covars_, axis1=1, axis2=2)
        trained[:] = hmm.startprob_, hmm.transmat_, hmm.means_, variances
        return seconds

    return per_iteration(run, iterations), *trained


def sklearn_mlp(x: Array, y: Array, hidden: Array, epochs: int) -> Result:
    from sklearn.neural_network import MLPRegressor

    def run(n: int) -> float:
        return timed(
            lambda: MLPRegressor(hidden_layer_sizes=hidden.tolist(), max_iter=n).fit(x, y)
        )[0]

    return (per_iteration(run, epochs),)


def librosa_mfcc(paths: Array) -> Result:
    import librosa
    import soundfile

    bank = librosa.filters.mel(sr=16000, n_fft=512, n_mels=20, htk=True)
    framing = {"n_fft": 512, "win_length": 320, "hop_length": 320, "center": False}

    def extract() -> int:
        frames = 0
        with open("/dev/null", "wb") as out:
            for path in paths:
                samples = soundfile.read(path, dtype="float32")[0]
                power = np.abs(librosa.stft(samples, window="hamming", **framing)) ** 2
                cepstra = librosa.feature.mfcc(S=np.log(bank @ power + 1e-10), n_mfcc=20)
                out.write(cepstra.T.tobytes())
                frames += cepstra.shape[1]
        return frames

    return fastest(extract)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # stopping before convergence is intended
    function, request, reply = sys.argv[1:]
    arguments = [a if a.ndim else a.item() for a in np.load(request).values()]
    np.savez(reply, *globals()[function](*arguments))
