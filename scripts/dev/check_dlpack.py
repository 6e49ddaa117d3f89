#!/usr/bin/env python3
"""Checks DLPack both ways against NumPy 2.1 or later, which must be installed, through the shared library.

    scripts/dev/check_dlpack.py [BUILD_DIRECTORY]

Each array goes to Moontensor, which must read what NumPy wrote, and comes back as the same memory.
"""

import ctypes
import sys
import weakref
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
MT_DTYPES = dict(zip(DTYPES, [*range(10), *range(11, 15)], strict=True))
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"

build = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2] / "build"
mt = ctypes.PyDLL(str(build.resolve() / "libmoontensor.so"))
mt.mt_context_new.restype = c_void_p
mt.mt_error_message.restype = c_char_p
mt.mt_memory_used.restype = c_size_t
python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = c_void_p
python.PyCapsule_New.restype = ctypes.py_object
context = c_void_p(mt.mt_context_new(None, None))


def expect(condition: object, what: str) -> None:
    if not condition:
        sys.exit(f"wrong: {what}")


def succeed(status: int) -> None:
    expect(status == 0, mt.mt_error_message(context).decode())


def imported(array: Any) -> c_void_p:
    capsule = ctypes.py_object(array.__dlpack__(max_version=(1, 0)))
    tensor = c_void_p()
    succeed(mt.mt_tensor_from_dlpack(context, c_void_p(python.PyCapsule_GetPointer(capsule, FRESH)), byref(tensor)))
    python.PyCapsule_SetName(capsule, USED)
    return tensor


class Exported:
    """What numpy.from_dlpack takes."""

    def __init__(self, tensor: c_void_p) -> None:
        self.tensor = tensor

    def __dlpack__(self, **_options: object) -> Any:
        managed = c_void_p()
        succeed(mt.mt_tensor_to_dlpack(self.tensor, byref(managed)))
        return python.PyCapsule_New(managed, FRESH, None)


def layouts(dtype: str) -> Iterator[Any]:
    def fresh() -> Any:
        return (np.arange(24) % 7).astype(dtype).reshape(2, 3, 4)

    yield fresh()
    yield fresh().T
    yield fresh()[::-1, :, 1::2]
    yield fresh()[1, 1, 1, ...]
    yield fresh()[:, :0]
    yield np.broadcast_to(fresh(), (2, 2, 3, 4))
    yield np.frombuffer(b"." + fresh().tobytes(), dtype, offset=1)


def check(source: Any, dtype: str) -> None:
    what = f"{dtype} in the shape {source.shape} with strides {source.strides}"
    array = source.view()
    alive = weakref.ref(array)
    tensor = imported(array)
    del array
    expect(mt.mt_tensor_dtype(tensor) == MT_DTYPES[dtype], f"the dtype of {what}")
    read = ctypes.create_string_buffer(source.nbytes)
    succeed(mt.mt_tensor_read(tensor, read, c_size_t(source.nbytes)))
    expect(read.raw == source.tobytes(), f"the elements of {what}")

    back = np.from_dlpack(Exported(tensor))
    mt.mt_tensor_release(tensor)
    expect(back.dtype == source.dtype and np.array_equal(back, source), f"the export of {what}")
    expect(source.size == 0 or back.ctypes.data == source.ctypes.data, f"a copy was made of {what}")
    expect(back.flags.writeable == source.flags.writeable, f"the read-only flag of {what}")
    expect(alive() is not None, f"{what} was released early")
    del back
    expect(alive() is None, f"{what} was never released")


def check_own_memory() -> None:
    before = mt.mt_memory_used(context)
    expected = np.arange(1000.0).reshape(10, 100)
    tensor = c_void_p()
    succeed(mt.mt_tensor_new(context, MT_DTYPES["f8"], 2, expected.ctypes.shape, expected.tobytes(), byref(tensor)))
    array = np.from_dlpack(Exported(tensor))
    mt.mt_tensor_release(tensor)
    expect(np.array_equal(array, expected), "a tensor of our own")
    del array
    expect(mt.mt_memory_used(context) == before, "a tensor of our own was never released")


def main() -> None:
    cases = [(array, dtype) for dtype in DTYPES for array in layouts(dtype)]
    for array, dtype in cases:
        check(array, dtype)
    check_own_memory()
    mt.mt_context_release(context)
    print(f"{len(cases)} arrays went both ways, with NumPy {np.__version__}")


if __name__ == "__main__":
    main()
