"""Wide vectors for the benchmarks, made from the 16 kHz speech that bench.mk has prepared."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
LEVELS = 64  # log spectral levels of a frame
CEPSTRA = 20


@cache
def levels() -> Array:
    """Log mel spectra, of 25 ms every 20 ms."""
    import librosa
    import soundfile

    bank = librosa.filters.mel(sr=16000, n_fft=512, n_mels=LEVELS, htk=True)
    framing = {"n_fft": 512, "win_length": 400, "hop_length": 320, "center": False}
    spectra = (
        bank @ np.abs(librosa.stft(soundfile.read(path, dtype="float32")[0], **framing)) ** 2
        for path in sorted(Path("16k").glob("*.wav"))
    )
    return np.log(np.hstack(list(spectra)).T + 1e-8)


def stacked(frames: Array, count: int, dim: int) -> Array:
    """`count` evenly spaced runs of frames, each cut to `dim` values."""
    depth = -(-dim // frames.shape[1])
    starts = np.linspace(0, len(frames) - depth, count).astype(int)
    return frames[starts[:, None] + np.arange(depth)].reshape(count, -1)[:, :dim]


def spectra(count: int, dim: int) -> Array:
    """Stacked log spectra. Their eigenvalues fall quickly."""
    return stacked(levels(), count, dim)


def activations(count: int, dim: int) -> Array:
    """Stacked cepstra of unit variance, through a random tanh layer. Eigenvalues fall slowly."""
    from scipy.fft import dct

    cepstra = dct(levels(), norm="ortho")[:, :CEPSTRA]
    cepstra = (cepstra - cepstra.mean(axis=0)) / cepstra.std(axis=0)
    inputs = stacked(cepstra, count, min(dim, 9 * CEPSTRA))
    weights = np.random.default_rng(0).normal(size=(inputs.shape[1], dim))
    return np.tanh(inputs @ (weights / np.sqrt(inputs.shape[1])).astype(np.float32))


def noise(count: int, dim: int) -> Array:
    """White noise, on which no bound can rule a codeword out."""
    return np.random.default_rng(0).standard_normal((count, dim), np.float32)


KINDS = {"spectra": spectra, "activations": activations, "noise": noise}


def make(kind: str, count: int, dim: int) -> Array:
    return np.ascontiguousarray(KINDS[kind](count, dim), np.float32)
