"""The outlines that a scatter plot draws."""

import numpy as np

from partita.core.arrays import Floats
from partita.kernels.metrics import EARTH_RADIUS_KM

_TURN = np.linspace(0, 2 * np.pi, 73)


def rings(centers: Floats, radii: Floats, absolute: bool = False) -> Floats:
    """(k, points, 2) circles; with `absolute`, the diamonds of equal Manhattan distance."""
    unit = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)
    if absolute:
        unit /= np.abs(unit).sum(axis=1, keepdims=True)
    return centers[:, None] + radii[:, None, None] * unit


def rings_on_globe(centers: Floats, kilometres: Floats) -> Floats:
    """Circles about (longitude, latitude) centres, in degrees. One that holds a pole is an open line."""
    latitude, arc = np.radians(centers[:, 1:]), kilometres[:, None] / EARTH_RADIUS_KM
    bearing = 1e-9 + _TURN * (1 - 1e-9) + np.where(latitude < 0, np.pi, 0)  # from the nearer pole and back
    sine = (np.sin(latitude) * np.cos(arc) + np.cos(latitude) * np.sin(arc) * np.cos(bearing)).clip(-1, 1)
    east = np.arctan2(np.sin(bearing) * np.sin(arc) * np.cos(latitude), np.cos(arc) - np.sin(latitude) * sine)
    return np.stack([centers[:, :1] + np.degrees(np.unwrap(east)), np.degrees(np.arcsin(sine))], axis=2)


def voronoi_edges(centers: Floats, reach: float) -> Floats:
    """(edges, 2, 2): of each pair's bisector, the part within `reach` that is no nearer to a third centre."""
    edges = [np.empty((0, 2, 2))]
    for first, center in enumerate(centers):
        others = (centers - center) / reach
        later = others[first + 1 :][others[first + 1 :].any(axis=1)]
        middles, along = later / 2, later[:, ::-1] * (1, -1) / np.hypot(*later.T)[:, None]
        # The point middle + t * along is no nearer to another centre while t * slope <= slack.
        slopes = along @ others.T
        slack = ((others - later[:, None]) * others).sum(axis=2) / 2
        crossing = np.abs(slopes) > 1e-12 * np.hypot(*others.T)
        bounds = np.divide(slack, slopes, np.zeros_like(slack), where=crossing)
        low = bounds.max(axis=1, where=crossing & (slopes < 0), initial=-1)
        high = bounds.min(axis=1, where=crossing & (slopes > 0), initial=1)
        exists = (low < high) & (crossing | (slack >= 0)).all(axis=1)
        ends = middles[:, None] + np.stack([low, high], axis=1)[:, :, None] * along[:, None]
        edges.append(center + reach * ends[exists])
    return np.concatenate(edges)
