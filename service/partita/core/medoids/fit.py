"""From a request for medoids to a solver, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from partita.choices import Effort
from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.control import Control
from partita.core.costs import Costs
from partita.core.medoids.budget import budget_for
from partita.core.medoids.central import refine
from partita.core.medoids.clara import clara, sample_size
from partita.core.medoids.clarans import clarans
from partita.core.medoids.pam import pam
from partita.core.medoids.problem import Problem, Run, take
from partita.core.medoids.search import search
from partita.core.medoids.starts import SAMPLED_PAIRS, medoids_of, nearest_rows, seed, seed_from_sample
from partita.core.medoids.table import CostTable
from partita.core.points import Points
from partita.core.result import History, Solution, Step
from partita.core.spec import FitSpec
from partita.errors import Invalid

PAM_ROWS = 25_000

# A float32 table cannot see the other rows beside one that costs this many times as much as they do.
_BLINDING = 1e4


def fit_medoids(points: Points, spec: FitSpec, weights: Floats | None, control: Control) -> Solution:
    """`spec` is resolved, and k is at most the number of distinct rows that have weight."""
    problem, rows = _pose(points, spec, weights, control)
    given = _given(problem, points, rows)
    return _solution(_restarted(problem, given, _all_pairs(problem)), rows)


def sweep_medoids(
    points: Points, spec: FitSpec, ks: Sequence[int], weights: Floats | None, control: Control
) -> Iterator[Solution]:
    """A solution for each of the ascending `ks`, each searched from the one before, with a step less of effort."""
    effort: Effort = "balanced" if spec.effort == "best" else "fast"
    spec = replace(spec, algorithm="kmedoids", effort=effort, return_history=False)
    problem, rows = _pose(points, spec, weights, control)
    shared = problem.n <= SAMPLED_PAIRS or spec.metric == "precomputed"
    table = CostTable.of_all_pairs(problem) if shared else None
    given = np.empty(0, np.int64)
    for done, k in enumerate(ks):
        problem = replace(problem, spec=replace(spec, k=k))
        with control.stage(done / len(ks), (done + 1) / len(ks)):
            run = _solve(problem, given, table)
        given = run.medoids
        yield _solution(run, rows)


def medoid_memory(n: int, d: int, spec: FitSpec) -> int:
    """The bytes that a fit takes beyond its rows, at most. A fit that will be refused takes none."""
    spec = spec.resolved()
    if _pairs_asked(n, spec) > PAM_ROWS and spec.metric != "precomputed":
        return 0
    side = max(_pairs_asked(n, spec), min(n, max(SAMPLED_PAIRS, spec.k if spec.init == "build" else 0)))
    tables = [(side, side)]
    if _searches(spec):
        budget = budget_for(n, d, spec)
        tables.append((budget.rows, budget.candidates))
    # Two ledgers are alive while one replaces the other. Rows are copied if some are weightless, and laid out.
    return sum((4 * rows + 16 * spec.k) * (columns + 64) for rows, columns in tables) + n * (16 * d + 160) + 2**24


def _pairs_asked(n: int, spec: FitSpec) -> int:
    """The rows among which the named algorithm needs all distances."""
    return n if spec.algorithm == "pam" else sample_size(n, spec) if spec.algorithm == "clara" else 0


def _searches(spec: FitSpec) -> bool:
    return spec.algorithm == "kmedoids" or spec.effort != "plain"


def _pose(points: Points, spec: FitSpec, weights: Floats | None, control: Control) -> tuple[Problem, Indices]:
    """The problem on the rows that have weight, and those rows."""
    rows = np.arange(points.n) if weights is None else np.flatnonzero(weights)
    if (side := _pairs_asked(len(rows), spec)) > PAM_ROWS and spec.metric != "precomputed":
        raise Invalid(
            "too_many_rows",
            f"`{spec.algorithm}` would need the distances between all pairs of {side:,} rows, and takes at most "
            f"{PAM_ROWS:,}. Set `algorithm` to `kmedoids`, which needs no such matrix.",
        )
    costs = Costs(points if len(rows) == points.n else take(points, rows, spec), spec.metric)
    kept = np.ones(points.n) if weights is None else weights[rows].astype(np.float64)
    return Problem(costs, kept, spec, np.random.default_rng(spec.seed), control), rows


def _given(problem: Problem, points: Points, rows: Indices) -> Indices:
    """The caller's start, as rows of the problem."""
    start = problem.spec.start
    if start is None:
        return np.empty(0, np.int64)
    if start.labels is not None:
        return medoids_of(problem, start.labels[rows].astype(np.int64))
    if start.centers is not None:
        return nearest_rows(problem, start.centers)
    assert start.indices is not None
    if not np.isin(start.indices, rows).all():
        raise Invalid(
            "invalid_start", "`init_indices` names a row of weight 0, which cannot be a medoid. Choose another."
        )
    return rows.searchsorted(start.indices)


def _all_pairs(problem: Problem) -> CostTable | None:
    """The table that all restarts share, where the solver wants every pair."""
    spec = problem.spec
    wanted = spec.algorithm == "pam" or (_searches(spec) and problem.budget.all_pairs)
    return CostTable.of_all_pairs(problem) if wanted and (spec.max_iter or spec.init == "build") else None


def _restarted(problem: Problem, given: Indices, table: CostTable | None) -> Run:
    restarts = problem.spec.n_init if len(given) < problem.spec.k else 1
    runs: list[Run] = []
    while len(runs) < restarts and not (runs and problem.control.timed_out):
        with problem.control.stage(len(runs) / restarts, (len(runs) + 1) / restarts):
            runs.append(_solve(problem, given, table))
    return runs[0] if len(runs) == 1 else min(runs, key=lambda run: problem.assign(run.medoids).total)


def _solve(problem: Problem, given: Indices, table: CostTable | None) -> Run:
    spec, control = problem.spec, problem.control
    with control.stage(0, 0.2 if _searches(spec) else 1):
        if spec.algorithm == "clara":
            run = clara(problem, given)
        else:
            quick = spec.effort != "plain" and spec.init == "k-means++" and spec.max_iter and not spec.trim
            with control.stage(0, 0.3):
                run = Run(problem, seed_from_sample(problem, given) if quick else seed(problem, given, table))
        if spec.algorithm == "pam" and table is not None and spec.max_iter:
            pam(run, table)
        elif spec.algorithm == "clarans":
            clarans(run)
    if _searches(spec):
        with control.stage(0.2, 1):
            search(run, table)
    if spec.max_iter:
        _finish(run)
    return run


def _finish(run: Run) -> None:
    """Give a medoid that serves no row a better place, and let float64 decide what a far outlier hid from float32."""
    problem, idle_before = run.problem, len(run.medoids)
    while True:
        assignment = problem.assign(run.medoids)
        idle = np.flatnonzero(np.bincount(assignment.slots, minlength=len(run.medoids)) == 0)
        costs = assignment.costs.copy()
        costs[run.medoids] = 0
        # Under precomputed costs, a row may prefer another medoid to itself; moving one there then does not help.
        if not 0 < len(idle) < idle_before or not costs.any():
            break
        idle_before = len(idle)
        values, rows = np.unique(costs, return_index=True)  # rows of different costs cannot be equal rows
        rows = rows[values > 0][::-1][: len(idle)]
        run.medoids = run.medoids.copy()
        run.medoids[idle[: len(rows)]] = rows
    paying = costs[(costs > 0) & (assignment.weights > 0)]
    exhaustive = run.converged and (problem.spec.algorithm == "pam" or _searches(problem.spec))
    if exhaustive and len(paying) and paying.max() > _BLINDING * np.median(paying):
        refine(run, 5)


def _solution(run: Run, rows: Indices) -> Solution:
    problem = run.problem
    centers, spec = problem.costs.centers, problem.spec
    history = None
    if spec.return_history:
        steps = [Step(centers(medoids), _exact_cost(problem, medoids)) for medoids in run.trail[1:]]
        history = History(centers(run.trail[0]), steps)
    solver = "fasterpam" if spec.algorithm == "kmedoids" else spec.algorithm
    converged = run.converged and not problem.control.timed_out
    return Solution(centers(run.medoids), run.n_iter, converged, solver, rows[run.medoids], history)


def _exact_cost(problem: Problem, medoids: Indices) -> float:
    chunks = pool.chunks(problem.n, (4 * problem.costs.work + 16) * len(medoids))
    parts = pool.run(lambda chunk: problem.costs.exact(slice(*chunk), medoids).min(axis=1), chunks, problem.control)
    costs = np.concatenate(parts)
    return float((costs * problem.kept(costs, problem.weights)).sum())
