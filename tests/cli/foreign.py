"""Writes foreign files with NumPy alone, all of the matrix in `values.f32`, into this directory.

Files in exact/ hold just those values, and files in close/ hold them compressed.
"""

import struct
from pathlib import Path

import numpy as np

values = (np.random.default_rng(1).normal(size=(70, 6)) * [30, 9, 1, 1, 1, 1e-3]).astype("<f4")
rows, columns = values.shape
values.tofile("values.f32")
values.astype("<f8").tofile("values.f64")
exact, close = Path("exact"), Path("close")
exact.mkdir()
close.mkdir()

for version, dtype, order in [(1, "<f4", "C"), (2, ">f4", "F"), (3, "<f8", "F"), (1, ">f8", "C")]:
    with open(exact / f"{version}{order}.npy", "wb") as file:
        np.lib.format.write_array(file, values.astype(dtype, order=order), (version, 0))

np.savetxt(exact / "savetxt.txt", values, header="six columns")
np.savetxt(exact / "commas.csv", values, "%.9g", ", ", "\r\n", "a,b,c,d,e,f", comments="\ufeff")

for order, name in [(">", "big"), ("<", "little")]:
    body = values.astype(order + "f4").tobytes()
    head = struct.pack(order + "iihH", rows, 100000, 4 * columns, 6 | 0x1000)
    (exact / f"{name}.htk").write_bytes(head + body + b"\1\2")
    low, high = values.min(0), values.max(0)
    a, b = 2 * 32767 / (high - low), (high + low) * 32767 / (high - low)
    head = struct.pack(order + "iihH", rows + 4, 100000, 2 * columns, 6 | 0x400)
    scales = np.array([a, b], order + "f4").tobytes()
    codes = np.round(a * values - b).astype(order + "i2").tobytes()
    (close / f"{name}.htk").write_bytes(head + scales + codes)

sizes = struct.pack("<bibi", 4, rows, 4, columns)
(exact / "float.ark").write_bytes(b"key \0BFM " + sizes + values.tobytes())
(exact / "double.ark").write_bytes(b"key \0BDM " + sizes + values.astype("<f8").tobytes())
lines = "".join("\n  " + " ".join(f"{value:.9g}" for value in row) + " " for row in values)
(exact / "text.ark").write_text(f"key  [{lines}]\n")
(exact / "list.scp").write_text(f"key {exact.resolve()}/double.ark:4\n")

minimum, span = values.min(), np.ptp(values)
head = struct.pack("<ffii", minimum, span, rows, columns)
for token, dtype, top in [(b"CM2 ", "<u2", 65535), (b"CM3 ", "u1", 255)]:
    codes = np.round((values - minimum) / span * top).astype(dtype)
    (close / f"{top}.ark").write_bytes(b"key \0B" + token + head + codes.tobytes())
quartiles = np.round((np.percentile(values, [0, 25, 75, 100], axis=0).T - minimum) / span * 65535)
codes = [
    np.interp(column, minimum + span * quartile / 65535, [0, 64, 192, 255])
    for column, quartile in zip(values.T, quartiles, strict=True)
]
body = quartiles.astype("<u2").tobytes() + np.round(codes).astype("u1").tobytes()
(close / "percentiles.ark").write_bytes(b"key \0BCM " + head + body)

np.save("flat.npy", values.ravel())
np.save("cube.npy", values.reshape(7, 10, 6))
np.save("complex.npy", values.astype("c8"))
np.savez("bundle.npz", values)
for dtype in ["u1", ">u2", "<i2", ">i4", "<i8"]:
    np.save(f"integers-{dtype[-2:]}.npy", np.array([[1, 2], [3, 100]], dtype))
long = np.arange(1_200_000, dtype="<f4").reshape(-1, 3)
long.tofile("long.f32")
np.save("long.npy", np.asfortranarray(long))
