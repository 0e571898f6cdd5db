"""The kernels, such as `kernels.se(length=2)`, with those of plugins and of `covary.define`.

`help(kernels.se)` describes one, and `dir(kernels)` lists them.
"""
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _options
from ._kernel import Constructor, Kernel, make
from ._session import library

Terms = str | Sequence[str]


def warp(kernel: Kernel | Constructor, f: Callable[[Any], Any] | Terms,
         params: Mapping[str, Any] | None = None) -> Kernel:
    """k(f(x), f(x')). f is one formula or several, whose `params` are fitted; or a function,
    which gets a number for one input, and an array for several."""
    return make("call", "warp", kernel, f, params)


def scale(kernel: Kernel | Constructor, f: Callable[[Any], float] | str,
          params: Mapping[str, Any] | None = None) -> Kernel:
    """f(x) k(x, x') f(x'), where f is a function, or a formula whose `params` are fitted."""
    return make("call", "scale", kernel, f, params)


def stretch(kernel: Kernel | Constructor, f: str,
            params: Mapping[str, Any] | None = None) -> Kernel:
    """The kernel with its lengths multiplied by a formula of the inputs."""
    return make("call", "stretch", kernel, f, params)


def nonstationary(kernel: Kernel | Constructor, *, length: Terms | None = None,
                  variance: Terms | None = None, knots: int | None = None,
                  name: str | None = None) -> Kernel:
    """The kernel with a length and a variance that follow terms, or by default smooth surfaces."""
    return make("call", "nonstationary", kernel,
                {"length": length, "variance": variance, "knots": knots, "name": name})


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
            "spectral_mixture", "group", "rotation", "quasiperiodic", "stretch", "nonstationary"]
