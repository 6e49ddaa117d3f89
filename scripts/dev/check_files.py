#!/usr/bin/env python3
"""Checks the file formats both ways against NumPy and the safetensors package, which must be installed.

    scripts/dev/check_files.py [BUILD_DIRECTORY]

They write files, Moontensor loads and saves each again, and they must read back what they wrote. Moontensor also
saves the bytes that it saw, so that a mistake made alike in reading and writing does not cancel out.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
SHAPES = [(), (0,), (7, 0, 0), (5,), (2, 3, 4)]
METADATA = {"note": 'é "quoted"\n'}

LUA = """
local mt = require "moontensor"
for path in io.lines() do
  local value, extra = mt.load(path)
  local file <close> = assert(io.open(path .. ".seen", "wb"))
  file:write((mt.is_tensor(value) and value or value["x/é"]):tobytes())
  local options = { metadata = extra, compress = path:find "deflated" and true }
  mt.save((path:gsub("%.%a+$", ".again%0")), value, options)
end
"""


Array = Any
# A file's name, the array in it, how to write the array to a path, and how to read it from one.
Case = tuple[str, Array, Callable[[Path, Array], Any], Callable[[Path], Array]]


def write_npy(order: str, layout: str, version: int, path: Path, x: Array) -> None:
    with open(path, "wb") as file:
        np.lib.format.write_array(file, x.astype(x.dtype.newbyteorder(order), order=layout), (version, 0))


def write_npz(save: Callable[..., None], path: Path, x: Array) -> None:
    save(path, **{"x/é": x, "y": x})


def write_safetensors(path: Path, x: Array) -> None:
    safetensors.numpy.save_file({"x/é": x, "odd": np.ones(3, "u1")}, path, METADATA)


def read_safetensors(path: Path) -> Array:
    with safetensors.safe_open(path, "np") as file:
        if file.metadata() != METADATA:
            sys.exit(f"{path} has the metadata {file.metadata()}")
        return file.get_tensor("x/é")


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(1)
    x: Array
    for code, shape in itertools.product(DTYPES, SHAPES):
        x = np.frombuffer(rng.bytes(int(np.prod(shape)) * np.dtype(code).itemsize), "u1")
        x = (x % 2 if code == "?" else x).view(code).reshape(shape)
        for order, layout, version in itertools.product("<>", "CF", (1, 2, 3)):
            yield "a.npy", x, partial(write_npy, order, layout, version), np.load
        yield "stored.npz", x, partial(write_npz, np.savez), lambda path: np.load(path)["x/é"]
        yield "deflated.npz", x, partial(write_npz, np.savez_compressed), lambda path: np.load(path)["x/é"]
        if code != "c16":
            yield "a.safetensors", x, write_safetensors, read_safetensors

    x = rng.integers(0, 0x7FF0000000000000, (3000, 7)).view("f8") * rng.choice([-1, 1], (3000, 7))
    x[0, :3] = np.inf, -0.0, np.nan
    for name, delimiter in ("a.csv", ","), ("a.tsv", "\t"), ("a.txt", " "):
        yield name, x, partial(np.savetxt, delimiter=delimiter), partial(np.loadtxt, delimiter=delimiter)


def main() -> bool:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[2] / "build").resolve()
    with tempfile.TemporaryDirectory() as directory:
        written = []
        for number, (name, x, write, read) in enumerate(cases()):
            written.append((Path(directory, f"{number}_{name}"), x, read))
            write(written[-1][0], x)
        paths = "".join(f"{path}\n" for path, _, _ in written)
        environment = {**os.environ, "LUA_CPATH_5_4": f"{build}/?.so"}
        subprocess.run(["lua5.4", "-e", LUA], input=paths, text=True, env=environment, check=True)
        wrong = 0
        for path, x, read in written:
            y = read(path.with_suffix(".again" + path.suffix))
            seen = Path(f"{path}.seen").read_bytes()
            if (y.dtype, y.shape, y.tobytes(), seen) != (x.dtype, x.shape, x.tobytes(), x.tobytes()):
                print(f"{path.name}: {x.dtype} of shape {x.shape} differs")
                wrong += 1
    print(f"{len(written) - wrong} of {len(written)} files agree")
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main())
