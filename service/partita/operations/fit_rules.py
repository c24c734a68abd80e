"""Which options go together. One that the fit would ignore is refused, unless it has its default value."""

from collections.abc import Iterator

from partita.choices import MEANS_METRICS, MEDOID_ALGORITHMS
from partita.errors import Invalid
from partita.schemas.common import Options
from partita.schemas.fit import ClusterOptions, StartOptions


def check_options(options: ClusterOptions) -> None:
    for detail in _contradictions(options):
        raise Invalid("conflicting_options", detail)
    for names, reason in _unused(options):
        refuse_if_set(options, names, reason)


def refuse_if_set(options: Options, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if name in options.model_fields_set and getattr(options, name) != type(options).model_fields[name].default:
            raise Invalid("ignored_option", f"`{name}` would be ignored: {reason}.")


def _starts(options: ClusterOptions) -> list[str]:
    return [name for name in StartOptions.model_fields if getattr(options, name) is not None]


def _contradictions(options: ClusterOptions) -> Iterator[str]:
    starts, medoids = _starts(options), options.algorithm in MEDOID_ALGORITHMS
    if len(starts) > 1:
        yield f"Give one start, not both `{starts[0]}` and `{starts[1]}`."
    if starts and options.k == "auto":
        yield f"`{starts[0]}` is a start for one k, so `k` must be a number, not `auto`."
    if options.k == "auto" and options.k_min > options.k_max:
        yield f"`k_min` ({options.k_min}) is above `k_max` ({options.k_max})."
    if options.weights is not None and options.weight_column is not None:
        yield "Give `weights` or `weight_column`, not both."
    if not medoids and options.metric not in MEANS_METRICS:
        yield f"Means take the `metric` euclidean or cosine. For `{options.metric}`, set `algorithm` to `kmedoids`."
    if not medoids and options.init == "build":
        yield "`init: build` picks medoids. Set `algorithm` to `pam`, or choose another `init`."
    if medoids and options.init == "random-partition":
        yield "`init: random-partition` starts from means, which are no rows. Use `random` for medoids."
    if options.metric == "precomputed" and options.init_centers is not None:
        yield "A precomputed matrix has no coordinates for `init_centers`. Use `init_indices`."


def _unused(options: ClusterOptions) -> Iterator[tuple[tuple[str, ...], str]]:
    algorithm, starts = options.algorithm, _starts(options)
    if options.k != "auto":
        yield ("k_min", "k_max", "k_method"), "it needs `k: auto`"
    if algorithm in MEDOID_ALGORITHMS:
        yield ("tol", "empty_cluster"), f"it is for means, and `{algorithm}` finds medoids"
    if algorithm not in ("minibatch", "clara"):
        yield ("batch_size",), "only `minibatch` and `clara` work on batches"
    if algorithm == "minibatch":
        yield ("trim",), "`minibatch` cannot trim; use `kmeans`"
    if starts and (options.init_indices is None or len(options.init_indices) == options.k):
        yield ("init", "init_trials", "n_init"), f"`{starts[0]}` gives the whole start"
    if options.init not in ("auto", "k-means++") or (options.init == "auto" and algorithm in ("pam", "clara")):
        yield ("init_trials",), "it needs `init: k-means++`"
    if options.init == "build" or (options.init == "auto" and algorithm == "pam"):
        yield ("n_init",), "`build` gives the same start each time; choose another `init`"
    if options.effort not in ("auto", "plain"):
        yield ("n_init",), f"`effort: {options.effort}` searches instead of restarting; use `effort: plain`"
