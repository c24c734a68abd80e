"""A fit over partitions: `core` searches on a sample, and the workers take the result to all rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from partita.choices import Effort
from partita.core.arrays import Floats, Labels
from partita.core.fit import cluster_order, fit, memory_needed
from partita.core.means.lloyd import Rules, converge
from partita.core.means.sampling import Sample
from partita.core.means.starts import seed_centers
from partita.core.points import Points
from partita.core.result import Clustering, CurvePoint, History, KSelection, Solution
from partita.core.spec import FitSpec, KRange
from partita.distributed.rows import NoRowToSpare, SpreadRows
from partita.distributed.sampling import Drawn, draw, oversample
from partita.errors import Notice

_SEEDING_ROUNDS = 5
_CHOICE_ROWS = 50_000
_SAMPLE_CELLS = 1 << 26  # above this, samples have only the least that each centre needs
_LEAST_PER_CENTER = 64


@dataclass(frozen=True)
class _Plan:
    rows_per_center: int
    least_rows: int
    medoid_samples: int


_PLANS: dict[Effort, _Plan] = {
    "plain": _Plan(256, 20_000, 1),
    "fast": _Plan(256, 20_000, 1),
    "balanced": _Plan(512, 50_000, 2),
    "best": _Plan(4096, 200_000, 4),
}


class Fitter:
    def __init__(self, rows: SpreadRows, reserve: Callable[[int], None]) -> None:
        self._rows, self._control, self._reserve = rows, rows.control, reserve

    def fit(
        self, spec: FitSpec, k_range: KRange | None, match: Floats | None, *, with_labels: bool
    ) -> tuple[Clustering, Labels | None]:
        """As `core.fit.fit`, but the clustering has nothing for each row. Medoids are numbered as in the dataset."""
        asked, spec = spec, spec.resolved()
        if asked.init == "auto" and not spec.uses_medoids:
            spec = replace(spec, init="k-means||")
        selection: KSelection | None = None
        notices: list[Notice] = []
        with self._control.stage(0, 0.1):
            if k_range is not None:
                k, selection, notices = self._choose_k(spec, k_range)
                spec = replace(spec, k=k)
        with self._control.stage(0.1, 0.9):
            solution = self._medoids(spec) if spec.uses_medoids else self._means(spec)
        order = cluster_order(solution, spec, match)
        with self._control.stage(0.9, 1):
            totals, labels = self._rows.count(solution.centers[order], with_labels=with_labels)
        clustering = Clustering(
            spec=replace(spec, k=len(order)),
            solver=solution.solver,
            centers=solution.centers[order],
            medoid_indices=None if solution.medoid_indices is None else solution.medoid_indices[order],
            labels=np.empty(0, np.int32),
            distances=np.empty(0),
            sizes=totals.sizes,
            cluster_weights=totals.weights,
            cluster_sse=totals.sse,
            radii=totals.radii,
            sse=float(totals.sse.sum()),
            cost=float((totals.costs if spec.uses_medoids else totals.sse).sum()),
            n_iter=solution.n_iter,
            converged=solution.converged and not self._control.timed_out,
            history=solution.history,
            k_selection=selection,
            warnings=solution.warnings + notices,
        )
        return clustering, labels

    def _choose_k(self, spec: FitSpec, k_range: KRange) -> tuple[int, KSelection, list[Notice]]:
        size = self._room_for(replace(spec, k=k_range.high), max(_CHOICE_ROWS, 256 * k_range.high), 1)
        with self._control.stage(0, 0.3):
            sample = draw(self._rows, size, spec.seed)
        with self._control.stage(0.3, 1):
            found = fit(Points(sample.matrix), spec, _weights(sample), self._control, k_range=k_range)
        assert found.k_selection is not None
        growth = self._rows.n / len(sample.numbers)
        curve = [
            CurvePoint(point.k, point.sse, point.score, [round(size * growth) for size in point.sizes])
            for point in found.k_selection.curve
        ]
        message = f"k was chosen on a sample of {len(sample.numbers):,} rows, so the curve's figures are estimates."
        notices = found.warnings + ([Notice("k_from_sample", message)] if growth > 1 else [])
        return len(found.centers), replace(found.k_selection, curve=curve), notices

    def _means(self, spec: FitSpec) -> Solution:
        with self._control.stage(0, 0.5):
            start = self._start(spec)
        if spec.effort == "fast":
            return start
        history = History(start.centers, []) if spec.return_history else None
        rules = Rules(spec.max_iter, spec.tol, spec.metric == "cosine", spec.empty_cluster, spec.effort != "plain")
        try:
            with self._control.stage(0.5, 1):
                outcome = converge(self._rows, start.centers, rules, self._control, history.steps if history else None)
        except NoRowToSpare:  # fewer distinct rows than given centres; seeding finds them all
            return self._seed(replace(spec, start=None))
        warnings = list(start.warnings)
        if dropped := len(start.centers) - len(outcome.centers):
            warnings.append(Notice("empty_clusters_dropped", f"Clusters dropped for having no rows: {dropped}."))
        return Solution(outcome.centers, outcome.n_iter, outcome.converged, "lloyd", None, history, warnings)

    def _start(self, spec: FitSpec) -> Solution:
        """The centres that Lloyd's iteration over all rows begins with."""
        if spec.effort != "plain":
            with self._control.stage(0, 0.8):
                (sample,) = self._samples(spec, 1)
            # Core's `fast` would thin the sample out again, to save less than one pass over the files takes.
            effort = "balanced" if spec.effort == "fast" else spec.effort
            with self._control.stage(0.8, 1):
                return self._solve(sample, replace(spec, init="auto", effort=effort))
        if spec.start is not None and spec.start.centers is not None and spec.k <= self._rows.n:
            given = Sample(Points(spec.start.centers), None)
            return Solution(seed_centers(given, spec, np.random.default_rng(0), self._control), 0, False, "lloyd")
        return self._seed(spec)

    def _seed(self, spec: FitSpec) -> Solution:
        quotas = [1] + [2 * spec.k] * _SEEDING_ROUNDS
        self._room_for(spec, sum(quotas), 1)
        candidates = oversample(self._rows, "sqeuclidean", spec.k, spec.seed, quotas)
        return self._solve(candidates.rows, replace(spec, effort="plain", init="k-means++", max_iter=0))

    def _medoids(self, spec: FitSpec) -> Solution:
        with self._control.stage(0, 0.4):
            samples = self._samples(spec, _PLANS[spec.effort].medoid_samples)
        rivals: list[Solution] = []
        for done, sample in enumerate(samples):
            with self._control.stage(0.4 + 0.5 * done / len(samples), 0.4 + 0.5 * (done + 1) / len(samples)):
                rivals.append(self._solve(sample, spec))
            if self._control.timed_out:
                break
        if len(rivals) == 1:
            return rivals[0]
        with self._control.stage(0.9, 1):
            return rivals[int(self._rows.total_distances([rival.centers for rival in rivals]).argmin())]

    def _samples(self, spec: FitSpec, count: int) -> list[Drawn]:
        plan, rows = _PLANS[spec.effort], self._rows
        size = self._room_for(spec, max(plan.rows_per_center * spec.k, plan.least_rows), count)
        if rows.n <= size:
            return [draw(rows, rows.n, spec.seed)]
        quota, metric = max(spec.k, 8), spec.metric if spec.uses_medoids else "sqeuclidean"
        with self._control.stage(0, 0.7):
            candidates = oversample(rows, metric, spec.k, spec.seed, [quota, quota])
        samples = []
        for done in range(count):
            with self._control.stage(0.7 + 0.3 * done / count, 0.7 + 0.3 * (done + 1) / count):
                samples.append(draw(rows, size, spec.seed + (done << 32), candidates))
        return samples

    def _room_for(self, spec: FitSpec, wanted: int, count: int) -> int:
        """The rows that each of `count` samples may have, with the memory to gather them and to fit one."""
        n, d = self._rows.n, self._rows.d
        size = min(wanted, max(_SAMPLE_CELLS // d, _LEAST_PER_CENTER * spec.k), n)
        self._reserve(8 * (count + 1) * size * (d + 2) + memory_needed(size, d, 8, replace(spec, k=min(spec.k, size))))
        return size

    def _solve(self, sample: Drawn, spec: FitSpec) -> Solution:
        # With fewer distinct rows than k, weightless copies let `core` tell that from there being too few rows.
        missing = max(min(spec.k, self._rows.n) - len(sample.numbers), 0)
        if missing:
            sample = sample.take(np.arange(-missing, len(sample.numbers)).clip(0))
            sample.weights[:missing] = 0
        found = fit(Points(sample.matrix), spec, _weights(sample), self._control)
        medoids = None if found.medoid_indices is None else sample.numbers[found.medoid_indices]
        return Solution(
            found.centers, found.n_iter, found.converged, found.solver, medoids, found.history, found.warnings
        )


def _weights(sample: Drawn) -> Floats | None:
    return None if (sample.weights == 1).all() else sample.weights
