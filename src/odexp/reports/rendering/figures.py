"""What all figures share: the style, panels of pictures, and the line that says where a figure comes from."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from odexp.imaging.drawing import COLOURS, Colour
from odexp.imaging.frames import View
from odexp.reports.rendering.tables import Value

WIDTH = 7.0
"""A figure's width in inches, which spans both columns of a journal's page."""
BLUE, VERMILION = COLOURS[:2]
LINES = (
    {"color": BLUE, "marker": "o", "linestyle": "-"},
    {"color": VERMILION, "marker": "s", "linestyle": "--", "fillstyle": "none"},
)
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # a user's name with dollar signs is no formula
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the style, in place of the user's matplotlibrc, to figures that are made and saved in the block."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def colour(rgb: Colour) -> tuple[float, ...]:
    return tuple(level / 255 for level in rgb)


def lettered(titles: Iterable[str]) -> list[str]:
    return [f"({chr(ord('a') + index)}) {title}" for index, title in enumerate(titles)]


def panels(count: int, columns: int, height: float = 1.15, width: float = WIDTH) -> tuple[Figure, list[Axes]]:
    """Return a figure and its bare panels in reading order. `height` is that of a row, in panel widths."""
    rows = -(-count // columns)
    figure = Figure(figsize=(width, rows * height * width / columns + 0.45))
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.set_axis_off()
        panel.set_anchor("N")
    return figure, axes


def show(axes: Axes, pixels: np.ndarray, title: str = "", **options: Any) -> None:
    """Show a picture. Bytes are shown as they are, and any other type is stretched to its own range."""
    levels = {"vmin": 0, "vmax": 255} if pixels.dtype == np.uint8 and pixels.ndim == 2 else {}
    axes.imshow(pixels, **({"cmap": "gray"} | levels | options))
    axes.set_autoscale_on(False)
    axes.set_title(title)


def gallery(pictures: Mapping[str, np.ndarray], columns: int, height: float = 1.15, width: float = WIDTH) -> Figure:
    """Return a figure of these pictures, each under its title."""
    figure, axes = panels(len(pictures), columns, height, width)
    for panel, title, pixels in zip(axes, lettered(pictures), pictures.values(), strict=True):
        show(panel, pixels, title)
    return figure


def draw_outline(axes: Axes, view: View, contour: np.ndarray | None, rgb: Colour, dashes: str = "-") -> None:
    """Draw a contour, which is in the photograph's pixels, over a view that the axes show."""
    if contour is not None:
        closed = view.frame.from_photograph(np.vstack([contour, contour[:1]]))
        axes.plot(*closed.T, dashes, color=colour(rgb), linewidth=1)


def draw_curve(
    axes: Axes, positions: Sequence[float], values: Sequence[Value], label: str, line: Mapping[str, Any]
) -> None:
    """Draw values as a line, over a band that shows their intervals."""
    axes.plot(positions, [value.number for value in values], label=label, **line)
    low, high = np.transpose([value.interval or (np.nan, np.nan) for value in values])
    axes.fill_between(positions, low, high, color=line["color"], alpha=0.15, linewidth=0)


def as_png_and_pdf(figure: Figure, provenance: Sequence[str]) -> tuple[bytes, bytes]:
    """Write the lines of `provenance` under a figure, and return its two files."""
    file = io.BytesIO()
    with new_pdf(file) as pdf:
        png = as_png_and_page(figure, provenance, pdf)
    return png, file.getvalue()


def new_pdf(file: io.BytesIO) -> PdfPages:
    """Open a PDF file that has no date, so that the same pages give the same bytes."""
    return PdfPages(file, metadata={"CreationDate": None})


def as_png_and_page(figure: Figure, provenance: Sequence[str], pdf: PdfPages) -> bytes:
    """Write the lines of `provenance` under a figure, add it to a PDF as a page, and return it as a PNG."""
    lines = [line for text in provenance for line in textwrap.wrap(text, round(19 * figure.get_figwidth()))]
    figure.supxlabel("\n".join(lines), fontsize=6.5, color="0.25")
    figure.set_figheight(figure.get_figheight() + 0.11 * max(len(lines) - 2, 0))
    # One layout serves both files. While a figure has any layout engine, even "none", savefig draws it twice.
    figure.set_dpi(200)
    figure.get_layout_engine().execute(figure)
    png = io.BytesIO()
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(png, format="png", dpi=figure.dpi, pil_kwargs={"compress_level": 3})
        for axes in figure.axes:
            for image in axes.images:
                if image.get_interpolation() != "nearest":
                    image.set_interpolation("none")  # the PDF holds a photograph's own pixels
        pdf.savefig(figure, dpi=300)
    return png.getvalue()
