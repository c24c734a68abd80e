"""The manual names every option and every error code."""

import re
from pathlib import Path

import pytest

from partita.api.errors import STATUS
from partita.schemas.fit import FitOptions, UpdateOptions
from partita.schemas.predict import AssignOptions, EvaluateOptions

ROOT = Path(__file__).parents[2]
# These stop a server from starting, so no request meets them.
START_UP_CODES = {"no_key", "cannot_listen", "missing_extra"}


def quoted_in(page):
    return set(re.findall(r"`(\w+)[`:]", (ROOT / "docs" / page).read_text()))


@pytest.mark.parametrize("schema", [FitOptions, UpdateOptions, AssignOptions, EvaluateOptions])
def test_every_option_is_documented(schema):
    assert schema.model_fields.keys() - quoted_in("api.md") == set()


def test_the_documented_tolerance_is_the_default():
    shown = re.search(r"\| `tol` \| ([\d.e-]+)", (ROOT / "docs/api.md").read_text())[1]
    assert float(shown) == FitOptions.model_fields["tol"].default


def test_every_error_code_is_documented():
    raised = re.compile(rf'\b(?:{"|".join(kind.__name__ for kind in STATUS)})\(\s*"(\w+)"')
    sources = [path for path in (ROOT / "service").rglob("*.py") if not {"cli", "client"} & set(path.parts[-3:])]
    codes = {code for path in sources for code in raised.findall(path.read_text())}
    assert "invalid_start" in codes
    assert codes - START_UP_CODES - quoted_in("errors.md") == set()
