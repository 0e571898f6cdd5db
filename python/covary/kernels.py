"""The kernels, such as `kernels.se(length=2)`, with those of plugins and of `covary.define`.

`help(kernels.se)` describes one, and `dir(kernels)` lists them.
"""
from collections.abc import Callable
from typing import Any

from . import _options
from ._kernel import Constructor, Kernel, make
from ._session import library


def warp(kernel: Kernel | Constructor, f: Callable[[Any], Any]) -> Kernel:
    """k(f(x), f(x')). f gets a number for one input, and an array for several."""
    return make("call", "warp", kernel, f)


def scale(kernel: Kernel | Constructor, f: Callable[[Any], float]) -> Kernel:
    """f(x) k(x, x') f(x')."""
    return make("call", "scale", kernel, f)


def changepoint(before: Kernel | Constructor, after: Kernel | Constructor, *, at: Any = None,
                width: Any = None, dims: Any = None, name: str | None = None,
                **options: Any) -> Kernel:
    """Passes from one kernel to the other along one input."""
    given = _options.translate(_options.keywords(locals(), "before", "after"))
    return make("call", "changepoint", before, after, given)


def spectral_mixture(count: int | None = None, **options: Any) -> Kernel:
    """A sum of terms se * cosine. The options are periods, lengths, variances, dims and ard."""
    return make("call", "spectral_mixture", (count, _options.translate(options)))


def group(*by: str | int, slopes: Any = None, correlated: bool | None = None, variance: Any = None,
          name: str | None = None, **options: Any) -> Kernel:
    """A random intercept for each group of rows that agree in these inputs, and perhaps slopes."""
    given = _options.translate({**_options.keywords(locals(), "by", "slopes"), "dims": by})
    if slopes is not None:
        given["slopes"] = _options.from_one(slopes)
    return make("call", "group", given)


def __getattr__(name: str) -> Constructor:
    if name not in __dir__():
        raise AttributeError(f"there is no kernel {name!r}; there are {', '.join(__dir__())}")
    return Constructor(name)


def __dir__() -> list[str]:
    return [*library.session.one("names", "kernels"), "warp", "scale", "changepoint",
            "spectral_mixture", "group", "rotation", "quasiperiodic"]
