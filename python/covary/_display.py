"""Progress on a terminal or in a notebook, and reports as HTML."""
import html
import sys
import threading
from typing import Any

_ERASE = "\r\x1b[K"


def _is_watched() -> bool:
    if threading.current_thread() is not threading.main_thread():
        return False
    processes = sys.modules.get("multiprocessing")
    if processes and processes.parent_process():
        return False
    return type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()


class _Line:
    """A notebook knows a carriage return, but not the sequence that erases a line."""

    width = 0

    @classmethod
    def show(cls, text: str) -> None:
        sys.stderr.write("\r" + text.ljust(cls.width) + ("" if text else "\r"))
        sys.stderr.flush()
        cls.width = len(text)


def note(text: str) -> None:
    """What the library writes to standard error."""
    if sys.stderr is None:
        return
    if not text.startswith(_ERASE):
        sys.stderr.write(text)
    elif _is_watched():
        _Line.show(text.removeprefix(_ERASE))


def _table(rows: list[list[Any]], header: list[str] | None = None) -> str:
    def line(cells: list[Any], tag: str) -> str:
        return "<tr>%s</tr>" % "".join(
            f'<{tag} style="text-align: left">'
            f'{html.escape(f"{cell:.3g}" if isinstance(cell, float) else cell)}</{tag}>'
            for cell in cells)
    top = f"<thead>{line(header, 'th')}</thead>" if header else ""
    body = "".join(line(row, "td") for row in rows)
    return f"<table>{top}<tbody>{body}</tbody></table>" if rows else ""


def report_html(cells: dict[str, Any]) -> str:
    columns = ["value", "standard error", ""]
    # The classes keep a notebook from reading dollar signs in a name as mathematics.
    return "".join([
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(cells["heading"])}</b>',
        _table(cells["setup"]), _table(cells["params"], ["parameter", *columns]),
        _table(cells["coefficients"], ["coefficient", *columns]),
        *(_table(rows[1:], rows[0]) for rows in cells["levels"]), _table(cells["results"]),
        "</div>"])
