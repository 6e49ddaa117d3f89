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
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
SHAPES = [(), (0,), (7, 0, 0), (5,), (2, 3, 4)]
METADATA = {"note": 'é "quoted"\n'}

LUA = """
local mt = require "moontensor"
for path in io.lines() do
  local value, extra = mt.load(path)
  local file <close> = assert(io.open(path .. ".seen", "wb"))
  file:write((mt.is_tensor(value) and value or value["x/é"]):tobytes())
  local options = { [path:find "safetensors$" and "metadata" or "names"] = extra, compress = path:find "deflated" and true }
  mt.save((path:gsub("%.%a+$", ".again%0")), value, options)
end
"""


def cases(rng):
    """Gives a name, an array, and how to write it to a path and to read it from one."""
    for code, shape in itertools.product(DTYPES, SHAPES):
        dtype = np.dtype(code)
        x = np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), "u1")
        x = (x % 2 if code == "?" else x).view(dtype).reshape(shape)
        for order, layout, version in itertools.product("<>", "CF", (1, 2, 3)):

            def write_npy(path, y=x.astype(dtype.newbyteorder(order), order=layout), version=version):
                with open(path, "wb") as file:
                    np.lib.format.write_array(file, y, (version, 0))

            yield "a.npy", x, write_npy, np.load
        for name, save in ("stored.npz", np.savez), ("deflated.npz", np.savez_compressed):
            yield name, x, lambda path, x=x, save=save: save(path, **{"x/é": x, "y": x}), lambda p: np.load(p)["x/é"]
        if code != "c16":
            yield "a.safetensors", x, lambda p, x=x: write_safetensors(p, x), read_safetensors

    x = rng.integers(0, 0x7FF0000000000000, (3000, 7)).view("f8") * rng.choice([-1, 1], (3000, 7))
    x[0, :3] = np.inf, -0.0, np.nan
    for name, delimiter in ("a.csv", ","), ("a.tsv", "\t"), ("a.txt", " "):
        yield name, x, lambda p, d=delimiter: np.savetxt(p, x, delimiter=d), lambda p, d=delimiter: np.loadtxt(p, delimiter=d)


def write_safetensors(path, x):
    safetensors.numpy.save_file({"x/é": x, "odd": np.ones(3, "u1")}, path, METADATA)


def read_safetensors(path):
    with safetensors.safe_open(path, "np") as file:
        if file.metadata() != METADATA:
            sys.exit(f"{path} has the metadata {file.metadata()}")
        return file.get_tensor("x/é")


def main():
    build = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[2] / "build").resolve()
    with tempfile.TemporaryDirectory() as directory:
        written = []
        for number, (name, x, write, read) in enumerate(cases(np.random.default_rng(1))):
            written.append((Path(directory, f"{number}_{name}"), x, read))
            write(written[-1][0])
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
