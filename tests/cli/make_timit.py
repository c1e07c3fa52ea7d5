"""make_timit.py CORE_SPEAKERS upper|lower|doubled DIRECTORY: links clip0..6 into TIMIT's shape."""

import itertools
import os
import sys
from pathlib import Path

SPEAKERS = {"train": (38, 76, 76, 68, 70, 35, 77, 22), "test": (11, 26, 26, 32, 28, 11, 23, 11)}
SENTENCES = "sa1", "sa2", "si648", "si1027", "si2221", "sx5", "sx37", "sx127", "sx217", "sx307"

core = Path(sys.argv[1]).read_text().split()
form, root = sys.argv[2], Path(sys.argv[3], "data" if sys.argv[2] == "doubled" else "")
case = str.lower if form == "lower" else str.upper
clips = itertools.cycle(range(7))
Path("words").write_text("0 1120 words\n")
# A clip's three frames have their middles at samples 160, 480 and 800.
for number, phone in enumerate(("s", "sh", "m", "t", "l", "jh", "tcl")):
    Path(f"phones{number}").write_text(f"0 300 h#\n300 700 {phone}\n700 1120 iy\n")

for part, regions in SPEAKERS.items():
    for region, count in enumerate(regions):
        names = [f"{'fm'[n % 2]}x{chr(97 + n // 26)}{chr(97 + n % 26)}0" for n in range(count)]
        if part == "test":
            names[:3] = core[3 * region : 3 * region + 3]
        for speaker in names:
            folder = root / case(f"{part}/dr{region + 1}/{speaker}")
            folder.mkdir(parents=True)
            for sentence, clip in zip(SENTENCES, clips, strict=False):
                audio = case(f"{sentence}.wav")
                os.link(f"clip{clip}", folder / audio)
                os.link(f"phones{clip}", folder / case(f"{sentence}.phn"))
                os.link("words", folder / case(f"{sentence}.{('txt', 'wrd')[clip % 2]}"))
                if form == "doubled":
                    os.link(f"clip{clip}.wav", folder / f"{audio}.wav")
                    os.link("words", folder / f"._{audio}")
