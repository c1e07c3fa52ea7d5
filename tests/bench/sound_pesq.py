"""Prints the mean wideband PESQ (ITU-T P.862.2) of a folder of WAV files against their originals.

usage: sound_pesq.py REFERENCE DECODED
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from pesq import pesq

RATE = 16000


def read(path: Path) -> NDArray[np.float64]:
    samples, rate = soundfile.read(path)
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def score_file(reference: Path, decoded: Path) -> float:
    return pesq(RATE, read(reference), read(decoded), "wb")


def mean_pesq(reference: Path, decoded: Path) -> float:
    originals = sorted(reference.rglob("*.wav"))
    copies = [decoded / path.relative_to(reference) for path in originals]
    with ProcessPoolExecutor() as pool:
        return fmean(pool.map(score_file, originals, copies))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(f"pesq\n{mean_pesq(Path(sys.argv[1]), Path(sys.argv[2])):.3f}")
