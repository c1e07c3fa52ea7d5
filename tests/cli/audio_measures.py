"""Prints eval-audio's figures for aligned pairs of 16 kHz WAV files, computed with NumPy alone.

usage: audio_measures.py REFERENCE DECODED [REFERENCE DECODED]...
"""

import sys
import wave

import numpy as np


def read(path):
    with wave.open(path) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768


def power(samples, size, hop):
    padded = np.pad(samples, size // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop]
    return np.abs(np.fft.rfft(frames * np.hanning(size + 1)[:-1])) ** 2


def distances(reference, decoded):
    a, b = (np.log10(np.maximum(power(s, 2048, 512), 1e-8)) for s in (reference, decoded))
    squares = (a - b) ** 2
    bands = (squares, 100 * squares[:, :512], 100 * squares[:, 512:])
    return [np.sqrt(band.mean(1)).mean() for band in bands]


def sibilant_errors(reference, decoded):
    a, b = power(reference, 320, 160), power(decoded, 320, 160)
    bands = (a[:, :80], a[:, 80:], b[:, 80:])
    lower, upper, made = (10 * np.log10(band.sum(1) + 1e-10) for band in bands)
    return (made - upper)[(upper > lower + 5) & (upper > upper.max() - 25)]


signals = [read(path) for path in sys.argv[1:]]
pairs = list(zip(signals[::2], signals[1::2], strict=True))
sibilant_db = np.concatenate([sibilant_errors(*pair) for pair in pairs]).mean()
print("lsd", "lower_db", "upper_db", "sibilant_db", sep="\t")
print(*np.mean([distances(*pair) for pair in pairs], 0), sibilant_db, sep="\t")
