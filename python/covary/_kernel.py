"""Kernels, parameters and priors as values that belong to no session."""
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, cast

from . import _options
from ._arrays import Array
from ._objects import Methods
from ._session import WRAPPERS, PointFunction, Request, Session, library

Definitions = dict[str, tuple[str, Any]]


def mentioned(definitions: Definitions, text: str) -> Definitions:
    """The plugins and formulas that a pickle needs, since its text has their names."""
    return {name: call for name, call in definitions.items()
            if re.search(rf"\b{re.escape(name)}\b", text)}


class Operators:
    """Arithmetic means what it does in kernel text."""

    __array_ufunc__ = None  # so that a NumPy number on the left gives way

    def __add__(self, other: Any) -> "Kernel":
        return _operate("add", self, other)

    def __radd__(self, other: Any) -> "Kernel":
        return _operate("add", other, self)

    def __mul__(self, other: Any) -> "Kernel":
        return _operate("multiply", self, other)

    def __rmul__(self, other: Any) -> "Kernel":
        return _operate("multiply", other, self)

    def __truediv__(self, other: Any) -> "Kernel":
        return _operate("divide", self, other)

    def __pow__(self, other: Any) -> "Kernel":
        return _operate("power", self, other)


def _operate(name: str, a: Any, b: Any) -> "Kernel":
    if name == "add" and isinstance(a, int) and a == 0:  # where sum() starts
        return b() if isinstance(b, Constructor) else cast(Kernel, b)
    return make(name, a, b)


class Param:
    """What is said of a parameter, or a prior. `covary.param` and its like make these.

    Arithmetic on named parameters gives a derived one.
    """

    __array_ufunc__ = None  # so that a NumPy number on the left gives way

    def __init__(self, *request: Any) -> None:
        self._request = Request(request)
        self._text = str(library.session.one("text", self._request))

    def _lower(self, session: Session) -> Any:
        return session.lower(self._request)

    def __repr__(self) -> str:
        return self._text

    def _operate(self, name: str, a: Any, b: Any) -> Any:
        return NotImplemented if isinstance(b, Operators) else Param(name, a, b)

    def __add__(self, other: Any) -> "Param":
        return cast(Param, self._operate("add", self, other))

    def __radd__(self, other: Any) -> "Param":
        return Param("add", other, self)

    def __sub__(self, other: Any) -> "Param":
        return cast(Param, self._operate("subtract", self, other))

    def __rsub__(self, other: Any) -> "Param":
        return Param("subtract", other, self)

    def __mul__(self, other: Any) -> "Param":
        return cast(Param, self._operate("multiply", self, other))

    def __rmul__(self, other: Any) -> "Param":
        return Param("multiply", other, self)

    def __truediv__(self, other: Any) -> "Param":
        return cast(Param, self._operate("divide", self, other))

    def __rtruediv__(self, other: Any) -> "Param":
        return Param("divide", other, self)

    def __pow__(self, other: Any) -> "Param":
        return cast(Param, self._operate("power", self, other))

    def __rpow__(self, other: Any) -> "Param":
        return Param("power", other, self)

    def __neg__(self) -> "Param":
        return Param("negate", self)


class Kernel(Operators, Methods):
    """A kernel, which never changes. `k(x1, x2)` is its covariance matrix."""

    def __init__(self, session: Session, capsule: Any) -> None:
        self._capsule = capsule
        self._definitions = library.definitions
        #: What the engine may call through it, which must live as long as it does.
        self._held = [held for held in session.held.values() if isinstance(held, PointFunction)]
        #: The functions of its warps and scales, in the order of its text.
        self._functions: list[tuple[str, Callable[..., Any]]] = []
        self._request: tuple[Any, ...] | None = None

    @property
    def _session(self) -> Session:  # type: ignore[override]
        return Session()

    def _lower(self, session: Session) -> Any:
        session.hold(self._held)
        return self._capsule

    def __call__(self, x1: Any, x2: Any = None, *, metric: str | None = None) -> Array:
        return self._session.one("apply", self, _options.points(x1), _options.points(x2),
                                 metric and {"metric": metric})

    def sample(self, x: Any, count: int = 1, *, seed: int | None = None, metric: str | None = None,
               method: str | None = None, **options: Any) -> Array:
        """Draws from the prior, one in each row."""
        return self._method("sample", x, count, **_options.keywords(locals(), "x", "count"))

    def check(self) -> tuple[bool, str]:
        """Whether it is a valid covariance with right derivatives, and a report."""
        return cast(tuple[bool, str], self._call("check"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and (repr(self), self._functions) == (
            repr(other), other._functions)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __deepcopy__(self, memo: object) -> "Kernel":
        return self

    def __copy__(self) -> "Kernel":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        text = repr(self)
        if self._functions and not self._request:
            raise TypeError("a model's kernel that holds a function cannot be pickled alone")
        return _restore, (mentioned(self._definitions, text),
                          self._request if self._functions else ("call", "kernel", text))


def _restore(definitions: Definitions, request: tuple[Any, ...]) -> Kernel:
    library.restore(definitions)
    return make(*request)


def functions_in(values: Iterable[Any]) -> list[tuple[str, Callable[..., Any]]]:
    return [entry for value in values if isinstance(value, Kernel) for entry in value._functions]


def make(*request: Any) -> Kernel:
    """The kernel that a function of host.lua gives."""
    kernel: Kernel = Session().one(*request)
    kernel._request, kernel._functions = request, functions_in(request)
    if request[0] == "call" and request[1] in ("warp", "scale") and callable(request[3]):
        kernel._functions.insert(0, (request[1], request[3]))
    return kernel


class Constructor(Operators):
    """Makes kernels of one kind. Without a call, it stands for its defaults."""

    def __init__(self, name: str) -> None:
        self._name = name

    @functools.cached_property
    def __doc__(self) -> str:  # type: ignore[override]
        """The kernel's own account of itself, with its options."""
        paragraphs = library.session.one("kernel_help", self._name).split("\n\n")[:-1]
        return "\n\n".join([paragraphs[0].translate(str.maketrans("{}", "()")), *paragraphs[1:]])

    def __call__(self, **options: Any) -> Kernel:
        dims = options.pop("dims", None)
        return make("constructor", self._name, options | {"dims": _options.from_one(dims)})

    def _lower(self, session: Session) -> Any:
        return "constructor", self._name

    def __repr__(self) -> str:
        return self._name

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_constructor, (mentioned(library.definitions, self._name), self._name)


def _restore_constructor(definitions: Definitions, name: str) -> Constructor:
    library.restore(definitions)
    return Constructor(name)


WRAPPERS["compiled kernel"] = Kernel
