"""What every plot shares: figures that need no pyplot, one look, and users' text kept as text."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from ..support.errors import InputError
from ..support.files import StrPath, atomic_path
from ..support.text import printable, shortened

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#1f2933", "#7b8794", "#e4e7eb"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, INK)
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
PANEL = (4.8, 3.3)
LONGEST_LABEL = 30
_STYLE_LOCK = threading.Lock()  # matplotlib's style is one global setting


def new_figure(rows: int = 1, columns: int = 1, panel: tuple[float, float] = PANEL) -> tuple[Figure, Any]:
    """A figure that pyplot does not know of, and its axes as ``subplots`` gives them. Sizes are in inches."""
    figure = Figure(figsize=(panel[0] * columns, panel[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def prepare(ax: Axes | None, xlabel: str = "", ylabel: str = "") -> Axes:
    """Label the axes and give them our look. Without any, make a pyplot figure, which a notebook displays."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=PANEL, layout="constrained")[1]
    ax.set_xlabel(printable(xlabel), **LITERAL)
    ax.set_ylabel("\n".join(map(printable, ylabel.split("\n"))), **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelsize=9)
    ax.grid(color=PALE, linewidth=0.7)
    ax.set_axisbelow(True)
    return ax


def percent_tick(share: float, _position: float) -> str:
    return f"{100 * share:g}%"


def shorten(label: object) -> str:
    return shortened(label, LONGEST_LABEL)


def name_bars(ax: Axes, names: Sequence[object]) -> None:
    """Name horizontal bars at 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), list(map(shorten, names)), **LITERAL)
    ax.set_ylim(max(len(names), 4) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel(ax.get_xlabel(), loc="right")  # long names leave the axes narrower than their label
    ax.locator_params(axis="x", nbins=5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    ax.spines["left"].set_visible(False)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[object], **options: Any) -> None:
    """A legend of literal labels: a dollar sign starts no formula, and a leading underscore hides nothing."""
    defaults: dict[str, Any] = {"fontsize": 8.5, "edgecolor": "none", "framealpha": 0.85}
    box = ax.legend(handles, ["label"] * len(handles), **(defaults | options))
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=shorten(label), **LITERAL)


def check_picture_name(path: StrPath) -> None:
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot tell the picture format of {path}. End its name in .png, .svg or .pdf.")


def save_figure(figure: Figure, path: StrPath, dpi: int = 150) -> None:
    """Write a figure, in the format that the file's name ends in."""
    check_picture_name(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=dpi)


def svg(draw: Callable[[Axes], object], panel: tuple[float, float] = PANEL) -> bytes:
    """A drawing as SVG, in our look whatever the user's matplotlib style is.

    Its text stays text, so that a browser draws any alphabet with its own fonts.
    """
    buffer, settings = io.BytesIO(), {"svg.fonttype": "none", "svg.hashsalt": "drlr"}
    with _STYLE_LOCK, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure, ax = new_figure(panel=panel)
        draw(ax)
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return buffer.getvalue()
