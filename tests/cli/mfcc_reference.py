"""The MFCCs of docs/features.md in double precision, as a check on mfcc-extract.

Usage: mfcc_reference.py PCM FEATURES.npy RATE LOW,SPLIT,HIGH X+Y WINDOW_MS HOP_MS
Prints the largest difference between any of the features and its own, in dB.
"""

import sys

import numpy as np


def mel(hz):
    return 2595 * np.log10(1 + np.asarray(hz) / 700)


def power_spectra(samples, window, hop):
    frames = np.lib.stride_tricks.sliding_window_view(samples, window)[::hop]
    taper = np.hamming(window)
    size = max(512, 1 << (window - 1).bit_length())
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper, size)
    return abs(spectra) ** 2 / np.sum(taper**2), np.fft.rfftfreq(size)


def cepstra(power, hz, low, high, count):
    points = np.linspace(mel(low), mel(high), count + 2)
    filters = np.array([np.interp(mel(hz), points[b : b + 3], [0, 1, 0]) for b in range(count)])
    levels = 10 * np.log10(power @ (filters.T / filters.sum(axis=1)) + 1e-10)
    orders = np.arange(count)
    dct = np.sqrt(2 / count) * np.cos(np.pi * np.outer(orders + 0.5, orders) / count)
    dct[:, 0] /= np.sqrt(2)
    return levels @ dct / np.sqrt(count)


def main(pcm, features, rate, edges, counts, window_ms, hop_ms):
    rate = int(rate)
    low, split, high = map(int, edges.split(","))
    lower, upper = map(int, counts.split("+"))
    window, hop = (int(float(ms) * rate / 1000 + 0.5) for ms in (window_ms, hop_ms))
    power, cycles = power_spectra(np.fromfile(pcm, "<i2") / 32768, window, hop)
    bands = [(low, split, lower), (split, high, upper)]
    expected = np.hstack([cepstra(power, cycles * rate, *band) for band in bands if band[2]])
    found = np.load(features)
    assert found.shape == expected.shape
    print(f"{abs(found - expected).max():.6f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
