"""Rows as Markdown."""

from statistics import geometric_mean

from benchmarks.rows import Measure, Row

VERDICTS = {True: "yes", False: "**no**", None: ""}


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(seconds * 1000)} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:z,.0f} MB"


def _amount(measure: Measure) -> str:
    show = {"seconds": duration, "bytes": megabytes, "per second": lambda rate: f"{_figure(rate)}/s"}[measure.unit]
    seeds = f" ({measure.seeds} seed{'s' * (measure.seeds > 1)})" if measure.seeds else ""
    return show(measure.value) + seeds


def _objectives(row: Row, partita: Measure) -> dict[str, str]:
    if partita.objective is None:
        return {}
    others = [peer.objective for peer in row.peers if peer.objective is not None]
    if row.objective_is_gap:
        return {"Mean gap": f"{partita.objective:z.3%}", "Peers' gaps": ", ".join(f"{gap:z.3%}" for gap in others)}
    shares = [f"{other / partita.objective - 1:+z.2%}" if partita.objective else f"{other:.6g}" for other in others]
    return {"Objective": f"{partita.objective:.6g}", "Peers' objectives": ", ".join(shares)}


def cells(row: Row) -> dict[str, str]:
    """The row's cells by heading, without the empty ones."""
    found = {}
    if partita := row.partita:
        sides = [side for side in (partita, row.best_peer) if side and side.memory is not None]
        found = {
            "Partita": _amount(partita),
            "First fit": duration(partita.first) if partita.first else "",
            **{peer.name: _amount(peer) for peer in row.peers},
            "Ratio": f"{_figure(row.ratio)}x" if row.ratio else "",
            **_objectives(row, partita),
            "Peak memory": " / ".join(megabytes(side.memory) for side in sides),
        }
    found |= {"Target": row.target, "Met": VERDICTS[row.met], "Note": " ".join(row.note.replace("|", "/").split())}
    return {heading: cell for heading, cell in found.items() if cell}


def table(rows: dict[str, Row], mean_target: float | None) -> str:
    lines = [{"Row": name, **cells(row)} for name, row in rows.items()]
    ratios = [row.ratio for row in rows.values() if row.ratio]
    if mean_target and ratios:
        mean, is_whole = geometric_mean(ratios), len(ratios) == len(rows)
        verdict = VERDICTS[mean >= mean_target if is_whole else None]
        lines.append(
            {"Row": "Geometric mean", "Ratio": f"{_figure(mean)}x", "Target": f"{mean_target}x", "Met": verdict}
        )
    peers = [peer.name for row in rows.values() for peer in row.peers]
    order = ["Row", "Partita", "First fit", *dict.fromkeys(peers), "Ratio", "Objective", "Peers' objectives"]
    order += ["Mean gap", "Peers' gaps", "Peak memory", "Target", "Met", "Note"]
    headings = [heading for heading in order if any(heading in line for line in lines)]
    grid = [headings, ["---"] * len(headings), *([line.get(heading, "") for heading in headings] for line in lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in grid)
