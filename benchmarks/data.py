"""The rows that are clustered: generated from seeds, or read from where they are installed."""

import csv
import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Run
from benchmarks.rows import Skip

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
QUICK_ROWS = 2_000
QUICK_K = 16


def mixture(n: int, d: int, k: int, seed: int = 0, dtype: type = np.float64) -> np.ndarray:
    """k overlapping Gaussians of unequal size and spread.

    Centres are drawn so that neighbours lie about four deviations apart along the line between them, whatever d and k.
    """
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(k, d))
    gaps = [np.partition(np.linalg.norm(centers - center, axis=1), 1)[1] for center in centers]
    centers *= 4 / np.median(gaps)
    members = rng.choice(k, size=n, p=rng.dirichlet(np.full(k, 5.0)))
    rows = rng.standard_normal((n, d), dtype=dtype)
    rows *= rng.uniform(0.7, 1.3, k).astype(dtype)[members, None]
    rows += centers.astype(dtype)[members]
    return rows


def photo(n: int) -> np.ndarray:
    from sklearn.datasets import load_sample_image

    pixels = load_sample_image("china.jpg").reshape(-1, 3)
    return pixels[:: max(1, len(pixels) // n)].astype(np.float32)


def fashion_mnist(n: int) -> np.ndarray:
    if not FASHION_MNIST.exists():
        raise Skip("Debian's dataset-fashion-mnist is not installed")
    with gzip.open(FASHION_MNIST) as file:
        return np.frombuffer(file.read(16 + n * 784), np.uint8, offset=16).reshape(n, 784).astype(np.float32)


def reference_file(name: str) -> Path:
    """A file of the reference data, gzipped or not."""
    if folder := os.environ.get("PARTITA_TEST_DATA"):
        for path in (Path(folder, name), Path(folder, f"{name}.gz")):
            if path.exists():
                return path
    raise Skip(f"PARTITA_TEST_DATA names no folder with {name}")


def reference_rows(name: str) -> np.ndarray:
    return np.loadtxt(reference_file(name), delimiter=",", skiprows=1)


def proven_optima(problem: str) -> list[tuple[str, int, float]]:
    """The file, k and objective of each instance whose optimum is proven."""
    with reference_file("reference.csv").open(encoding="utf-8") as file:
        lines = [line for line in csv.DictReader(file) if line["problem"] == problem and line["status"] == "proven"]
    return [(line["file"], int(line["k"]), float(line["value"])) for line in lines]


@dataclass(frozen=True)
class Shape:
    name: str
    n: int
    k: int
    make: Callable[[int], np.ndarray]  # from a number of rows

    def load(self, run: Run) -> tuple[np.ndarray, int]:
        return self.make(run.size(self.n, min(self.n, QUICK_ROWS))), run.size(self.k, min(self.k, QUICK_K))


def mixture_shape(n: int, d: int, k: int, dtype: type = np.float64) -> Shape:
    count = f"{n // 1_000_000}M" if n >= 1_000_000 else f"{n // 1000}k"
    name = f"{count} x {d:,}{' float32' if dtype is np.float32 else ''}, k={k:,}"
    return Shape(name, n, k, partial(mixture, d=d, k=k, dtype=dtype))


LARGE_SHAPES = [
    Shape("photo 273k x 3 float32, k=64", 273_280, 64, photo),
    mixture_shape(1_000_000, 2, 100),
    mixture_shape(500_000, 16, 10),
    mixture_shape(200_000, 32, 100),
    mixture_shape(100_000, 128, 256, np.float32),
    Shape("Fashion-MNIST 60k x 784 float32, k=10", 60_000, 10, fashion_mnist),
    Shape("Fashion-MNIST 60k x 784 float32, k=256", 60_000, 256, fashion_mnist),
]
