"""Draws the library's figures with matplotlib."""
import importlib.util
from typing import Any

import numpy as np

from . import _arrays, _options
from ._session import Session

_PANEL_INCHES = 4.8, 3.6
_MOST_FULL_COLUMNS = 2.5
_CROWD = 3000


def _text(text: str | None) -> str:
    """Users' names are not mathematics."""
    return (text or "").replace("$", r"\$")


def _place(axis: dict[str, Any], values: Any) -> Any:
    values = np.asarray(values)
    if axis.get("is_date") and values.dtype.kind != "M":
        return _arrays.to_dates(values)
    return 10.0 ** values if axis.get("is_log") else values


def _draw_image(ax: Any, panel: dict[str, Any], values: Any) -> None:
    x, y, z = panel["x"], panel["y"], panel["z"]
    across = np.linspace(x["from"], x["to"], values.shape[1])
    up = np.linspace(y["from"], y["to"], values.shape[0])
    low, high = _place(z, [z["from"], z["to"]])
    mesh = ax.pcolormesh(_place(x, across), _place(y, up), _place(z, values), shading="nearest",
                         norm="log" if z.get("is_log") else None, vmin=low, vmax=high,
                         rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=_text(z.get("label")))


def _draw_layer(ax: Any, panel: dict[str, Any], layer: dict[str, Any]) -> None:
    if layer["kind"] == "image":
        return _draw_image(ax, panel, layer["values"])
    x, style = _place(panel["x"], layer["x"]), {"color": f"#{layer['rgb']:06x}",
                                                "label": _text(layer.get("label")) or None}
    if layer["kind"] == "band":
        ax.fill_between(x, _place(panel["y"], layer["low"]), _place(panel["y"], layer["high"]),
                        linewidth=0, **style)
    elif layer["kind"] == "line":
        ax.plot(x, _place(panel["y"], layer["y"]), linewidth=0.8 if layer.get("thin") else 1.6,
                **style)
    elif layer.get("crowd", len(x)) > _CROWD:
        ax.plot(x, _place(panel["y"], layer["y"]), ".", markersize=1.5, alpha=0.3, rasterized=True,
                **style)
    else:
        ax.errorbar(x, _place(panel["y"], layer["y"]), layer.get("errors"), fmt=".", markersize=4,
                    elinewidth=0.6, **style)


def _draw_panel(ax: Any, panel: dict[str, Any]) -> None:
    from matplotlib import dates
    for layer in panel["layers"]:
        _draw_layer(ax, panel, layer)
    for name in "xy":
        axis = panel[name]
        ax.set(**{name + "label": _text(axis.get("label"))})
        if axis.get("is_log"):
            ax.set(**{name + "scale": "log"})
        ax.set(**{name + "lim": _place(axis, [axis["from"], axis["to"]])})
        marks = getattr(ax, name + "axis")
        if axis.get("is_date"):
            marks.set_major_formatter(dates.ConciseDateFormatter(marks.get_major_locator()))
        if axis.get("is_bare"):
            marks.set_tick_params(which="both", label1On=False)
    ax.set_title(_text(panel.get("title")))
    if panel.get("to_scale"):
        ax.set_aspect(panel.get("stretch", "equal"))


def _axes_for(ax: Any, count: int, columns: int) -> list[Any]:
    rows = -(-count // columns)
    if ax is None:
        from matplotlib import pyplot
        inches = np.multiply(_PANEL_INCHES, (columns, rows)) * min(1, _MOST_FULL_COLUMNS / columns)
        figure = pyplot.figure(figsize=inches, layout="constrained")
        return [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    axes = list(np.ravel(ax))
    if len(axes) < count:
        raise ValueError(f"the plot has {count} panels, so ax needs as many axes, not {len(axes)}")
    return axes[:count]


def plot(session: Session, subject: Any, kind: str | None, ax: Any, options: dict[str, Any]) -> Any:
    """Gives the axis, or an array of several. A file, or no matplotlib, leaves it to gnuplot."""
    request = "method", subject, "plot", options | ({1: kind} if kind else {})
    if "x" in options:
        request[-1]["x"] = _options.from_one(options["x"])
    if ax is not None and "file" in options:
        raise ValueError("give ax or file, not both; to keep an axis, use ax.figure.savefig")
    if ax is None and ("file" in options or not importlib.util.find_spec("matplotlib")):
        return session.one(*request)
    request[-1]["file"] = "unwritten.png"  # which asks for a picture's layout, not a terminal's
    panels, columns, title, note = session.call("figure", *request)
    axes = _axes_for(ax, len(panels), columns or 1)
    for own, panel in zip(axes, panels):
        if panel.get("is_blank"):
            own.set_axis_off()
        else:
            _draw_panel(own, panel)
    handles, labels = axes[0].get_legend_handles_labels()
    if labels:
        entries = dict(zip(labels, handles))
        axes[0].legend(entries.values(), entries.keys(), fontsize="small")
    if title:
        (axes[0].set_title if len(axes) == 1 else axes[0].figure.suptitle)(_text(title))
    if note and ax is None:
        axes[0].figure.supxlabel(_text(note), fontsize="small")
    return axes[0] if len(axes) == 1 else np.array(axes)
