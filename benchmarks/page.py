"""The figures and the chart of docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from benchmarks.tables import VERDICTS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
CHART = Path("images", "benchmarks.png")
# The suites whose peers are other products, by their heading in the chart.
CHARTED = {
    "lloyd": "20 Lloyd iterations",
    "default": "Default k-means fit",
    "fast": "effort: fast",
    "odd": "Odd shapes",
    "sipu": "True clusters",
    "auto_k": "k: auto",
    "medoids": "Medoids",
    "silhouette": "Silhouette",
    "service": "Against FastAPI + scikit-learn",
    "distributed": "Distributed",
}
MET, MISSED = "#2a6fb0", "#e08214"

Bar = tuple[str, float, bool]  # a row's name, its ratio, and whether it missed its target


def _block(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)


def write(blocks: dict[str, str], page: Path = PAGE) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->`, and redraw the chart from the page."""
    text = page.read_text(encoding="utf-8")
    for name, content in blocks.items():
        if not (found := _block(name).search(text)):
            raise SystemExit(f"{page} lacks the lines <!-- {name} --> and <!-- /{name} -->. Add them, then --resume.")
        text = f"{text[: found.start()]}\n{content}\n\n{text[found.end() :]}"
    page.write_text(text, encoding="utf-8")
    if groups := {title: bars for name, title in CHARTED.items() if (bars := _bars(text, name))}:
        _draw(groups, page.parent / CHART)


def _bars(text: str, suite: str) -> list[Bar]:
    block = _block(suite).search(text)
    grid = [line[2:-2].split(" | ") for line in (block[0] if block else "").splitlines() if line.startswith("|")]
    rows = [dict(zip(grid[0], line, strict=True)) for line in grid[2:]]
    return [
        (row["Row"].replace("`", ""), float(row["Ratio"][:-1].replace(",", "")), row.get("Met") == VERDICTS[False])
        for row in rows
        if row.get("Ratio")
    ]


def _draw(groups: dict[str, list[Bar]], file: Path) -> None:
    lines = [line for title, bars in groups.items() for line in [(title, None, False), *bars]]
    figure = Figure(figsize=(9, 1.2 + 0.19 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for place, (_, ratio, missed) in enumerate(lines):
        if ratio:
            axes.barh(place, ratio - 1, left=1, color=MISSED if missed else MET)
            axes.annotate(f" {ratio:g}x", (max(ratio, 1), place), va="center", fontsize=8)
    axes.set_yticks(range(len(lines)), [name for name, _, _ in lines], fontsize=8)
    for label, (_, ratio, _) in zip(axes.get_yticklabels(), lines, strict=True):
        label.set_fontweight("normal" if ratio else "bold")
    ratios = [ratio for _, ratio, _ in lines if ratio]
    axes.set(xscale="log", xlim=(min(1, *ratios) / 1.2, max(1, *ratios) * 1.6), ylim=(len(lines) - 0.3, -0.7))
    axes.set_xlabel("Partita's speed over that of the fastest peer")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    keys = [Patch(color=MET, label="target met"), Patch(color=MISSED, label="target missed")]
    figure.legend(handles=keys, loc="outside upper right", ncols=2, frameon=False)
    file.parent.mkdir(exist_ok=True)
    figure.savefig(file, dpi=110)
