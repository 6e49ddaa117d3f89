"""Random arguments."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .calls import Array, Call, Places

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEXES]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 2.0, math.inf, -math.inf, math.nan]

Item = TypeVar("Item")
Shape = tuple[int, ...]


class Draw(random.Random):
    """The choices of one call. A smooth call has only ordinary doubles, so that its gradients can be compared."""

    smooth = False

    def chance(self, probability: float = 0.5) -> bool:
        return self.random() < probability

    def one(self, *items: Item) -> Item:
        return self.choice(items)

    def dtype(self) -> str:
        if self.smooth:
            return self.one("float64", "float64", "complex128")
        return self.choice(DTYPES if self.chance() else FLOATS + ["float32", "float64", *COMPLEXES])

    def size(self, least: int = 0) -> int:
        return max(least, self.one(0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 7))

    def shape(self, least: int = 0, most: int = 3) -> Shape:
        ndim = self.randint(least, most)
        return (self.one(17, 33, 70),) if ndim == 1 and self.chance(0.3) else tuple(self.size() for _ in range(ndim))

    def within(self, shape: Shape) -> Shape:
        """A shape that nearly always broadcasts to this one."""
        if self.chance(0.03):
            return self.shape()
        return tuple(1 if self.chance(0.2) else n for n in shape[self.one(0, 0, 0, 1, len(shape)) :])

    def array(self, shape: Shape | None = None, dtype: str | None = None, special: bool = True) -> Array:
        shape, kind = self.shape() if shape is None else shape, np.dtype(dtype or self.dtype())
        special = special and not self.smooth and self.chance(0.4)
        count = math.prod(shape)
        values: list[Any]
        if kind.kind in "fc":
            parts = [
                self.choice(SPECIAL) if special and self.chance() else self.uniform(-2, 2) for _ in range(2 * count)
            ]
            values = list(map(complex, parts[:count], parts[count:])) if kind.kind == "c" else parts[:count]
        elif kind.kind == "b":
            values = [self.chance() for _ in range(count)]
        else:
            limits = np.iinfo(kind)
            small = [self.randint(max(limits.min, -5), 6) for _ in range(count)]
            values = [self.one(limits.min, limits.max) if special and self.chance(0.3) else n for n in small]
        return np.array(values, kind).reshape(shape)

    def tame(self, shape: Shape | None = None, dtype: str | None = None) -> Array:
        """An array without special or extreme values."""
        return self.array(shape, dtype, special=False)

    def partner(self, x: Array, shape: Shape, special: bool = True) -> Array:
        """An array that more often than not has the dtype of x."""
        return self.array(shape, str(x.dtype) if self.chance(0.6) else None, special)

    def number(self) -> Any:
        return self.one(0.5, 2, 3, -1.5) if self.smooth else self.one(True, 0, 1, 2, 3, -1, 300, self.choice(SPECIAL))

    def place(self, count: int) -> int:
        """One of so many axes or elements, and now and then one that does not exist."""
        return self.one(count, -count - 1) if count == 0 or self.chance(0.03) else self.randrange(-count, count)

    def axis(self, ndim: int) -> Places:
        return Places(self.place(ndim))

    def some_axes(self, ndim: int, count: int | None = None) -> Shape:
        count = self.randint(0, ndim) if count is None else count
        axes = tuple(axis - ndim * self.chance(0.3) for axis in self.sample(range(ndim), count))
        return (*axes, self.place(ndim)) if self.chance(0.03) else axes

    def axes(self, ndim: int) -> Places:
        return self.axis(ndim) if self.chance() else Places(self.some_axes(ndim))

    def indices(self, shape: Shape, count: int) -> Places:
        places = [self.place(count) if self.chance(0.1) else self.randrange(max(count, 1)) for _ in np.ndindex(shape)]
        return Places(np.array(places, self.one("int64", "int64", "int32", "int8")).reshape(shape))

    def some(self, **options: Any) -> dict[str, Any]:
        """Each option, or else its default."""
        return {name: value for name, value in options.items() if self.chance(0.6)}


#: For each function, what draws its positional arguments and its options.
Arguments = tuple[Sequence[Any], dict[str, Any]]
Generator = Callable[[Draw, str], Arguments]
GENERATORS: dict[str, Generator] = {}


def draws(names: str) -> Callable[[Generator], Generator]:
    def register(generator: Generator) -> Generator:
        GENERATORS.update(dict.fromkeys(names.split(), generator))
        return generator

    return register


def draw_call(name: str, seed: str, smooth: bool) -> Call:
    draw = Draw(seed)
    draw.smooth = smooth
    args, options = GENERATORS[name](draw, name)
    return Call(name, list(args), dict(sorted(options.items())))
