"""The report's HTML. The template escapes everything that it is given."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from partita import __version__
from partita.model import Model, dump_json
from partita.plots.contrast import deviation, largest_clusters
from partita.plots.style import cluster_color, number, percent, shortened
from partita.tables.wording import counted

MAX_CLUSTERS, MAX_COLUMNS = 60, 40
_LONGEST_CELL = 300
_SHOWN_OPTIONS = ("solver", "effort", "init", "scale", "transform", "missing", "weight_column", "trim")


def page(
    model: Model, clusters: list[dict[str, Any]], meaning: str, pictures: dict[str, bytes], absent: dict[str, str]
) -> str:
    """`meaning` is the contrast's. `absent` gives the reason for each plot that is not among the `pictures`."""
    plan, params = model.plan, model.training.params
    return _TEMPLATE.render(
        model=model,
        clusters=[clusters[cluster] for cluster in largest_clusters(model, MAX_CLUSTERS)],
        pictures={kind: base64.b64encode(content).decode() for kind, content in pictures.items()},
        absent=absent,
        meaning=meaning,
        categories={name for name, numeric in zip(plan.columns, plan.is_numeric, strict=True) if not numeric},
        carried={column.name for column in plan.ignored_columns},
        options={name: params[name] for name in _SHOWN_OPTIONS if params.get(name) not in (None, "none", 0)},
        max_columns=MAX_COLUMNS,
        version=__version__,
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}" if len(f"{value:.15g}") <= 14 or abs(value) >= 1e6 else f"{value:.7g}"
    if isinstance(value, list | dict):
        return shortened(dump_json(value).decode(), 48)
    return "" if value is None else shortened(str(value), _LONGEST_CELL)


def _amount(value: float, telling: dict[str, Any]) -> str:
    return number(value, deviation(telling["value"], telling["overall"], telling["z_score"]))


def _shown_columns(names: list[str], carried: set[str], cluster: dict[str, Any]) -> list[str]:
    """Of too many columns, IDs and text stay, and then the cluster's telling ones."""
    telling = {column["column"] for column in cluster["telling_columns"]}
    kept = set(sorted(names, key=lambda name: (name not in telling, name not in carried))[:MAX_COLUMNS])
    return [name for name in names if name in kept]


_ENVIRONMENT = Environment(
    loader=PackageLoader("partita.plots", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "amount": _amount,
    "cell": _cell,
    "color": cluster_color,
    "counted": counted,
    "grouped": "{:,}".format,
    "number": number,
    "percent": percent,
    "shortened": shortened,
    "shown_columns": _shown_columns,
}
_TEMPLATE = _ENVIRONMENT.get_template("report.html")
