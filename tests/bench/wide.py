"""Times every tool as a whole process, on small, large and awkward inputs.

Runs in a scratch directory that bench.mk has filled. Arguments, if any, are patterns of parts.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

from harness import THREADS, chosen, iteration_seconds, megabytes, print_row, seconds, shell, timed

MODELS = {
    "linear": "linear-train",
    "gmm": "gmm-train -n 64 -i 2",
    "full": "gmm-train -F -n 32 -i 2",
    "hmm": "hmm-train -n 64 -i 2",
    "mlp": "mlp-train -i 1",
}
ITERATIVE = {
    "lbg": "lbg-train -q -W none -n {size}",
    "gmm": "gmm-train -q -n {size}",
    "full": "gmm-train -q -F -n {size}",
    "hmm": "hmm-train -q -n {size}",
}


def filters(name: str) -> list[str]:
    """The tools that stream, on the inputs that make_inputs gave this name."""
    return [
        f"mfcc-extract -q {name}16k",
        f"lsf-extract -q {name}8k",
        *(f"feat-copy -q -f {to} {name}.feat" for to in ("feat", "text")),
        *(f"bwe-predict -q -m {model}.model {name}.feat" for model in MODELS),
        f"pvq-encode -q -m gmm.model -c gmm.cb {name}.feat",
        f"pvq-decode -q -m gmm.model -c gmm.cb -x {name}.feat {name}.bits",
        f"pvq-encode -q -c closed.cb {name}.feat",
        f"pvq-decode -q -c closed.cb -x {name}.feat {name}.closed",
        f"pvq-encode -q -c split.cb {name}.lsf",
        f"pvq-encode -q -c stages.cb {name}.lsf",
        f"eval-pg {name}.feat {name}.feat",
        f"eval-sd {name}.lsf {name}.lsf",
        f"eval-mi -m gmm.model {name}.feat",
        f"bwe-synth -q {name}8k/*.wav",
    ]


def make_models() -> None:
    shell("feat-copy -q -N 40 lsf.feat > some.lsf")
    shell("mfcc-extract -q 16k | feat-copy -q -N 40 > some.feat")
    for name, trainer in MODELS.items():
        shell(f"{trainer} -q some.feat > {name}.model")
    shell("bwe-predict -q -r -m gmm.model some.feat | lbg-train -q -b 8 > gmm.cb")
    shell("pvq-train -q -b 6 -i 1 some.feat > closed.cb")
    shell("lbg-train -q -b 12,12 -i 2 some.lsf > split.cb")
    shell("lbg-train -q -b 8+8+8 -i 2 some.lsf > stages.cb")


def make_inputs(name: str, effect: str) -> None:
    """One utterance: the whole corpus end to end, through a sox effect."""
    for rate in ("16k", "8k"):
        Path(name + rate).mkdir(exist_ok=True)
        shell(f"sox -V1 {rate}/*.wav {name}{rate}/one.wav {effect}")
    shell(f"mfcc-extract -q {name}16k > {name}.feat; lsf-extract -q {name}8k > {name}.lsf")
    shell(f"pvq-encode -q -m gmm.model -c gmm.cb {name}.feat > {name}.bits")
    shell(f"pvq-encode -q -c closed.cb {name}.feat > {name}.closed")


def streaming() -> None:
    make_models()
    make_inputs("short", "trim 0 3")
    make_inputs("long", "")
    print_row("command", "3_seconds_ms", "whole_corpus_s", "on_one_thread_s", "mb")
    for short, long in zip(filters("short"), filters("long"), strict=True):
        times = 1000 * seconds(short, repeats=20), seconds(long, repeats=2), seconds(long, 1, 2)
        print_row(long, *times, megabytes(long))


def training() -> None:
    """Whole runs, with their LBG start."""
    shell("feat-copy -q -f raw mfcc.feat > one-utterance.f32")
    ten_times = " ".join(["mfcc.feat"] * 10)
    print_row("command", "s", "one_thread_ratio", "ten_times_ratio", "mb", "one_long_mb", "ten_mb")
    commands = [f"{trainer.format(size=64)} -e 0 -i 10" for trainer in ITERATIVE.values()]
    for command in ["linear-train", *commands, "hmm-train -q -n 256 -i 2", "mlp-train -q -i 2"]:
        usual = seconds(f"{command} mfcc.feat", repeats=3)
        ratios = seconds(f"{command} mfcc.feat", 1, 3), seconds(f"{command} {ten_times}", repeats=1)
        inputs = "mfcc.feat", "-l 15+5 one-utterance.f32", ten_times
        memory = (megabytes(f"{command} {files}") for files in inputs)
        print_row(command, usual, *(ratio / usual for ratio in ratios), *memory)


def shapes() -> None:
    """The same real values, read as vectors of other widths."""
    values = 5 * 16 * 39 * 4000
    shell(f"feat-copy -q -f raw mfcc.feat > all.f32; head -c {4 * values} all.f32 > cut.f32")
    print_row("trainer", "dimension", "size", "start_s", "iteration_s")
    cases = [(dim, 64) for dim in (1, 5, 16, 39, 80)] + [(20, size) for size in (3, 9, 100)]
    for name, trainer in ITERATIVE.items():
        for dim, size in cases:
            command = f"{trainer.format(size=size)} -l {dim} -e 0 -i {{}} cut.f32"
            start = seconds(f"{command.format(0)} > start", repeats=1)
            again = command.replace("cut.f32", "-I start cut.f32")
            print_row(name, dim, size, start, iteration_seconds(again, 5))


def extremes() -> None:
    """Whole runs at the limits. Wide vectors are runs of consecutive MFCC frames."""
    shell("mfcc-extract -q 16k | feat-copy -q -N 60 -o some.feat")
    shell(f"feat-copy -q -f raw mfcc.feat > all.f32; head -c {4 * 12288 * 1100} all.f32 > cut.f32")
    print_row("command", "s", "mb")
    for command in (
        "lbg-train -q -b 20 -W none lsf.feat",
        f"lbg-train -q -b {'+'.join('6' * 32)} -l 128 cut.f32",
        f"pvq-train -q -b {'+'.join('2' * 32)} -i 1 some.feat",
        "pvq-train -q -b 8 -i 1 -l 768 cut.f32",
        "hmm-train -q -n 2048x4 -i 1 some.feat",
        "linear-train -q -l 3072+1024 cut.f32",
    ):
        print_row(command, *timed(partial(megabytes, command)))


def crowding() -> None:
    """As under make -j: four times as many threads as cores."""
    print_row("command", "together_over_in_turn")
    for command in (
        "gmm-train -q -n 64 -e 0 -i 20 mfcc.feat",
        "hmm-train -q -n 64 -i 5 mfcc.feat",
        "lbg-train -q -b 10 lsf.feat",
        "mlp-train -q -i 1 mfcc.feat",
        "mfcc-extract -q 16k",
    ):
        together = seconds(f"for job in 1 2 3 4; do {command} & done; wait", repeats=2)
        print_row(command, together / (4 * seconds(command, repeats=2)))


if __name__ == "__main__":
    print(f"# {THREADS} threads, {shell('bwe-info -V').split()[-1]}")
    parts = {part.__name__: part for part in (streaming, training, shapes, extremes, crowding)}
    for name in chosen(parts):
        print(f"\n# {name}")
        parts[name]()
