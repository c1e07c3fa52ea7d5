"""Scores bwekit's output and that of wideband codecs as audio. docs/sound.md gives the method.

Our rows are made again on every run. The clips and the codecs' output are kept until the corpus or
sound_codecs.py changes, and a PESQ score for as long as the audio that it belongs to is the same.
"""

import argparse
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import sound_codecs
import soundfile
import soxr
from numpy.typing import NDArray
from sound_pesq import RATE, mean_pesq, read

# A row is CORE or CORE+EXTENSION. A core is pcm, or a codec and the bit rate that it is asked for.
# The extension "rival" stands for wideband Opus at no lower rate than that core with the layer.
ROWS = """
    pcm  pcm+blind  pcm+blind-a0  pcm+blind-a2  pcm+layer  pcm+true-envelope
    opus-nb-7000+layer  opus-nb-7000+rival
    opus-nb-8000  opus-nb-8000+blind  opus-nb-8000+layer  opus-nb-8000+rival
    opus-nb-8500+layer  opus-nb-8500+rival
    opus-nb-11000+layer  opus-nb-11000+rival
    opus-wb-9000  opus-wb-12000
    amr-nb-7400+layer  amr-nb-12200+layer
    amr-wb-6600  amr-wb-8850  amr-wb-12650
    speex-wb-7750  speex-wb-12800
"""
BLIND_OPTIONS = {"blind": "", "blind-a0": "-a 0", "blind-a2": "-a 2"}
MEASURES = ("lsd", "lower_db", "upper_db", "sibilant_db")
PACKETS_PER_SECOND = 50
SHORTEST_CLIP, LONGEST_CLIP, HIGHEST_PEAK = 2 * RATE, 8 * RATE, 0.7


@dataclass
class Condition:
    folder: Path
    bit_rate: float | None  # None where the core is not coded


def run(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"{command[0]} failed")
    return result.stdout


def eval_audio(*arguments: str | Path) -> dict[str, float]:
    names, values = (line.split() for line in run("eval-audio", *arguments).splitlines())
    return dict(zip(names, map(float, values), strict=True))


def digest(parts: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
    return total.hexdigest()[:16]


def write(path: Path, samples: NDArray[np.float64], rate: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples.clip(-1, 1), rate, "PCM_16")


def make_clips(corpus: Path, work: Path) -> Path:
    """Returns a folder that has the clips in wide/ and, at 8 kHz, in pcm/."""
    paths = sorted(p for p in corpus.rglob("*") if p.suffix.lower() in (".flac", ".wav"))
    home = work / digest(path.read_bytes() for path in [Path(sound_codecs.__file__), *paths])
    if not (home / "wide.feat").exists():
        for path in paths:
            wide = read(path)[:LONGEST_CLIP]
            if len(wide) >= SHORTEST_CLIP:
                whole = len(wide) - len(wide) % (RATE // PACKETS_PER_SECOND)
                wide = wide[:whole] * min(1, HIGHEST_PEAK / np.abs(wide).max())
                name = "_".join(path.relative_to(corpus).with_suffix(".wav").parts)
                write(home / "wide" / name, wide, RATE)
                write(home / "pcm" / name, soxr.resample(wide, RATE, 8000), 8000)
    if not (home / "wide").exists():
        sys.exit(f"{corpus}: holds no WAV or FLAC file of 2 s or more")
    run("mfcc-extract", "-q", "-o", home / "wide.feat", home / "wide")
    return home


def coded(home: Path, codec: str, asked: int) -> Condition:
    """The clips through a codec, without the delay that eval-audio finds in the first of them."""
    rate = sound_codecs.CODECS[codec][0]
    folder, record = home / f"{codec}-{asked}", home / f"{codec}-{asked}.rate"
    if not record.exists():
        spent, length, delay = 0, 0, None
        for path in sorted((home / ("wide" if rate == RATE else "pcm")).iterdir()):
            samples = soundfile.read(path, dtype="int16")[0]
            decoded, size = sound_codecs.through(codec, asked, samples)
            if delay is None:
                write(folder / path.name, decoded / 32768, rate)
                delay = round(eval_audio(path, folder / path.name)["delay_ms"] * rate / 1000)
            write(folder / path.name, decoded[delay : delay + len(samples)] / 32768, rate)
            spent, length = spent + size, length + len(samples)
        record.write_text(str(8 * spent * rate / length))
    return Condition(folder, float(record.read_text()))


def rival(home: Path, least: float) -> Condition:
    """Wideband Opus at the least multiple of 100 bit/s that makes it spend at least this much."""

    def spent(asked: int) -> float:
        return coded(home, "opus-wb", asked).bit_rate or 0

    asked = 100 * round(least * 9000 / spent(9000) / 100)
    while spent(asked) >= least and spent(asked - 100) >= least:
        asked -= 100
    while spent(asked) < least:
        asked += 100
    return coded(home, "opus-wb", asked)


def layer_bit_rate(coder: Path) -> int:
    """A packet holds whole bytes."""
    facts = dict(line.split("\t", 1) for line in run("bwe-info", coder).splitlines())
    return -(-int(facts["bits_per_frame"]) // 8) * 8 * PACKETS_PER_SECOND


def extend(home: Path, core: Path, extension: str, coder: Path) -> Path:
    out = home / f"{core.name}+{extension}"
    options: list[str | Path]
    if extension == "layer":
        lower, sent, bits = (Path(f"{out}.{suffix}") for suffix in ("x", "feat", "bits"))
        run("mfcc-extract", "-q", "-x", "-o", lower, core)
        run("feat-copy", "-q", "-x", lower, "-o", sent, home / "wide.feat")
        run("pvq-encode", "-q", "-c", coder, "-o", bits, sent)
        options = ["-c", coder, "-y", bits]
    elif extension == "true-envelope":
        options = ["-y", home / "wide.feat"]
    else:
        options = [*BLIND_OPTIONS[extension].split()]
    shutil.rmtree(out, ignore_errors=True)
    run("bwe-synth", "-q", *options, "-o", f"{out}/", core)
    return out


def condition(home: Path, row: str, coder: Path) -> Condition:
    name, _, extension = row.partition("+")
    codec, _, asked = name.rpartition("-")
    core = coded(home, codec, int(asked)) if codec else Condition(home / name, None)
    if not extension:
        return core
    bit_rate = core.bit_rate
    if bit_rate and extension in ("layer", "rival"):
        bit_rate += layer_bit_rate(coder)
        if extension == "rival":
            return rival(home, bit_rate)
    return Condition(extend(home, core.folder, extension, coder), bit_rate)


def kept_pesq(home: Path, folder: Path) -> float:
    record = home / f"{digest(path.read_bytes() for path in sorted(folder.iterdir()))}.pesq"
    if not record.exists():
        record.write_text(str(mean_pesq(home / "wide", folder)))
    return float(record.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--corpus", "--work", "--coder"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--sets", nargs="+", required=True, help="folders in the corpus")
    parser.add_argument("--rows", nargs="*", default=[], help="shell patterns; default: all")
    given = parser.parse_args()
    for pattern in given.rows:
        if not any(fnmatch(row, pattern) for row in ROWS.split()):
            parser.error(f"{pattern} matches none of: {' '.join(ROWS.split())}")
    rows = [row for row in ROWS.split() if any(fnmatch(row, p) for p in given.rows or ["*"])]

    print("set", "row", "audio", "kbit_s", "pesq", *MEASURES, sep="\t")
    for name in given.sets:
        home = make_clips(given.corpus / name, given.work / name)
        for row in rows:
            made = condition(home, row, given.coder)
            measured = eval_audio("-D", "0", home / "wide", made.folder)
            figures = [kept_pesq(home, made.folder), *(measured[m] for m in MEASURES)]
            rate = f"{made.bit_rate / 1000:.2f}" if made.bit_rate else "-"
            cells = [name, row, made.folder.name, rate]
            print(*cells, *(f"{figure:.3f}" for figure in figures), sep="\t", flush=True)


if __name__ == "__main__":
    main()
