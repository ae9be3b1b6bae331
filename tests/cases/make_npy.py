"""Writes npy/*.npy with NumPy. Each file in npy/good holds [[0, 1, 2], [3, 4, 5]]."""

from pathlib import Path

import numpy as np

OUT = Path(__file__).parent / "npy"
(OUT / "good").mkdir(parents=True, exist_ok=True)
table = np.arange(6).reshape(2, 3)

for code in ("f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1"):
    np.save(OUT / f"good/{code}.npy", table.astype(f"<{code}"))
for code in ("f8", "i2"):
    np.save(OUT / f"good/big_endian_{code}.npy", table.astype(f">{code}"))
for version in (2, 3):
    with open(OUT / f"good/version_{version}.npy", "wb") as file:
        np.lib.format.write_array(file, table.astype(float), (version, 0))

np.save(OUT / "transposed.npy", table.T)
np.save(OUT / "fortran_stack.npy", np.asfortranarray(np.arange(24).reshape(2, 3, 4)))
np.save(OUT / "flags.npy", np.array([True, False, True]))
np.save(OUT / "halves.npy", np.array([-1.5, 2.0**-24, 65504], dtype="f2"))
np.save(OUT / "complex.npy", table.astype(complex))
np.save(OUT / "records.npy", np.zeros(2, dtype=[("a", "f4")]))
