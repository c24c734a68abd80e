"""Bytes to a typed table and back, and the learnt plan that turns a table into features."""

from partita.tables.body import link_table, load_table, save_table
from partita.tables.description import describe
from partita.tables.features.learning import learn_plan
from partita.tables.features.plan import FeaturePlan
from partita.tables.features.rows import Features
from partita.tables.features.selection import FeatureOptions, Ignored
from partita.tables.formats.json_text import parsed_bytes
from partita.tables.options import ReadLimits, ReadOptions
from partita.tables.reader import looks_like_json, read_json_request, read_table
from partita.tables.table import Table
from partita.tables.writers import MEDIA_TYPES, Download, write_labelled, write_npy

__all__ = [
    "MEDIA_TYPES",
    "Download",
    "FeatureOptions",
    "FeaturePlan",
    "Features",
    "Ignored",
    "ReadLimits",
    "ReadOptions",
    "Table",
    "describe",
    "learn_plan",
    "link_table",
    "load_table",
    "looks_like_json",
    "parsed_bytes",
    "read_json_request",
    "read_table",
    "save_table",
    "write_labelled",
    "write_npy",
]
