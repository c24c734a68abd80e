"""Partita: k-means and k-medoids clustering over HTTP."""

__version__ = "0.1.0"
