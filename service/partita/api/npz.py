"""An answer as NumPy's npz, which spares both sides the writing and parsing of a million numbers as text."""

import io
from typing import Any
from zipfile import ZipFile

import numpy as np
from fastapi import Response

from partita.model import dump_json

NPZ = "application/x-npz"
OTHER_FIELDS = "fields.json"


def npz_response(fields: dict[str, Any]) -> Response:
    """Each array of the JSON answer is a member under its own name, and the rest is one JSON member."""
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr(OTHER_FIELDS, dump_json({name: fields[name] for name in fields if name not in arrays}))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, _header(array))
                member.write(np.ascontiguousarray(array).data)
    return Response(file.getvalue(), media_type=NPZ)


def _header(array: np.ndarray) -> dict[str, Any]:
    return {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
