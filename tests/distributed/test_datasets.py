import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from partita.core.control import Control
from partita.distributed.partitions import partitions_of
from partita.distributed.roots import Roots, opened
from partita.distributed.survey import list_files
from partita.errors import Conflict, Forbidden, Invalid, PartitaError
from tests.api.calls import fit, post, refusal
from tests.distributed.calls import both_ways, register, write_parts

ROWS = {"x": [0.0, 1.0, 10.0, 11.0]}


@pytest.fixture
def tree(tmp_path):
    """A root, and beside it a folder whose name begins alike."""
    names = ["data/part.10.parquet", "data/part.2.parquet", "data/y=1/a.parquet", "data/a[1].pq", "data-2/b.parquet"]
    for name in [*names, "data/_SUCCESS", "data/notes.txt", "data/.draft/c.parquet"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path.resolve()


def found(tree, uri):
    return [str(path.relative_to(tree / "data")) for path in Roots([tree / "data"]).find(uri.format(tree))]


@pytest.mark.parametrize(
    ("uri", "files"),
    [
        ("{}/data", ["a[1].pq", "part.2.parquet", "part.10.parquet", "y=1/a.parquet"]),
        ("{}/data/*.parquet", ["part.2.parquet", "part.10.parquet"]),
        ("{}/data/**/*.parquet", ["part.2.parquet", "part.10.parquet", "y=1/a.parquet"]),
        ("file://{}/data/y%3D1/", ["y=1/a.parquet"]),
        ("{}/data/a[1].pq", ["a[1].pq"]),
    ],
)
def test_a_uri_is_a_file_a_folder_or_a_pattern(tree, uri, files):
    assert found(tree, uri) == files


@pytest.mark.parametrize("uri", ["{}/data-2", "{}/data-2/absent", "{}/*/b.parquet", "{}/data*", "{}"])
def test_a_path_outside_the_roots_is_refused_whether_or_not_it_exists(tree, uri):
    with pytest.raises(Forbidden):
        found(tree, uri)


@pytest.mark.parametrize(
    "uri",
    [
        *("{}/data/../data-2", "file://{}/data/%2e%2e/data-2", "data", "s3://b/x", "{}/data/\0", "{}/data/absent"),
        pytest.param("{}/data/" + "x" * 300, id="long"),
        pytest.param("{}/data/" + "**/" * 1300, id="deep"),
    ],
)
def test_what_is_no_plain_path_to_files_is_refused(tree, uri):
    with pytest.raises(Invalid):
        found(tree, uri)


@pytest.mark.parametrize("uri", ["{}/data", "{}/data/link", "{}/data/l*", "{}/data/**"])
@pytest.mark.parametrize("target", ["data-2", "data-2/b.parquet"])
def test_no_link_leads_out(tree, uri, target):
    (tree / "data/link").symlink_to(tree / target)
    with pytest.raises(Forbidden):
        found(tree, uri)


def test_links_within_the_roots_give_each_file_once(tree):
    (tree / "data/y=1/loop").symlink_to(tree / "data")
    (tree / "data/z.parquet").symlink_to(tree / "data/part.2.parquet")
    assert found(tree, "{}/data") == ["a[1].pq", "part.2.parquet", "part.10.parquet", "y=1/a.parquet"]


def test_a_worker_opens_no_path_that_has_become_a_link(tree):
    (tree / "data/moved").symlink_to(tree / "data-2")
    with pytest.raises(Conflict, match="link"), opened(str(tree / "data/moved/b.parquet")):
        pass


def test_no_root_is_allowed_by_default(client, tmp_path):
    write_parts(tmp_path, ROWS, files=1)
    refusal(post(client, "/v1/datasets", uri=str(tmp_path)), 403, "PARTITA_DATA_ROOTS", code="outside_data_roots")


def test_the_description_is_that_of_all_rows(big, folder):
    n = 30_000
    columns = {
        "x": np.where(np.arange(n) % 7, np.arange(n), np.nan),
        "rare": pa.array(np.arange(n), mask=np.arange(n) != 25_001),
        "code": [f"{row % 9:03d}" for row in range(n)],
        "vector": np.ones((n, 2), np.float32).tolist(),
    }
    ids = both_ways(big, folder, columns, group_rows=5000)
    reference, uploaded = (big.get(f"/v1/datasets/{id}").json() for id in ids)
    for field in ("n_rows", "columns", "preview", "source"):
        assert reference[field] == uploaded[field]
    assert [file["n_rows"] for file in reference["files"]] == [10_000] * 3
    assert fit(big, dataset_id=ids[0], k=1, na_values=["?"])["columns"] == ["x", "rare", "vector[0]", "vector[1]"]


def test_files_may_differ_in_column_order_and_number_type_and_may_be_empty(big, folder):
    pq.write_table(pa.table({"a": [0, 1], "b": [5, 5]}), folder / "1.parquet")
    pq.write_table(pa.table({"a": [0], "b": [0]}).slice(0, 0), folder / "2.parquet")
    pq.write_table(pa.table({"b": [None, None], "a": [10.0, 11.0]}), folder / "3.parquet")
    assert fit(big, dataset_id=register(big, folder)["id"], k=2)["centers"] == [[0.5, 5], [10.5, 5]]


@pytest.mark.parametrize("other", [{"y": [1.0]}, {"x": ["one"]}], ids=["name", "type"])
def test_files_with_other_columns_are_refused(big, folder, other):
    write_parts(folder, ROWS, files=1)
    pq.write_table(pa.table(other), folder / "z.parquet")
    refusal(post(big, "/v1/datasets", uri=str(folder)), 422, "z.parquet", code="column_mismatch")


def test_a_damaged_file_is_named(big, folder):
    write_parts(folder, {"x": np.arange(500.0)}, files=1)
    file = folder / "part.0.parquet"
    whole = file.read_bytes()
    for damaged in (whole[:-20], whole[:4] + b"\xff" * 60 + whole[64:]):
        file.write_bytes(damaged)
        refusal(post(big, "/v1/datasets", uri=str(folder)), 400, "part.0.parquet", code="unreadable_parquet")


@pytest.mark.parametrize("values", [[1.0, 2.0], [[1.0], [2.0]]], ids=["numbers", "lists"])
def test_no_damage_to_a_footer_ends_the_process(tmp_path, values):
    file, roots, refused = tmp_path.resolve() / "rows.parquet", Roots([tmp_path]), 0
    pq.write_table(pa.table({"x": values}), file, store_schema=False)
    whole = file.read_bytes()
    for at in range(len(whole) - 8 - pq.read_metadata(file).serialized_size, len(whole) - 8):
        for change in (1, 2, 16):
            file.write_bytes(whole[:at] + bytes([whole[at] ^ change]) + whole[at + 1 :])
            try:
                files, names = list_files(str(file), roots, Control())
                partitions_of(files, dict(zip(names, names, strict=True)), roots, Control())
            except PartitaError:
                refused += 1
    assert refused > 50


def test_a_file_name_that_is_not_text_is_refused(big, folder):
    (folder / os.fsdecode(b"caf\xe9.parquet")).touch()
    refusal(post(big, "/v1/datasets", uri=str(folder)), 422, "Rename", code="invalid_uri")


def test_column_names_may_hold_dots_and_spaces(big, folder):
    reference, uploaded = both_ways(big, folder, {"a.b": ROWS["x"], " a ": ROWS["x"], "a": ["t"] * 4, "": [1] * 4})
    spread, single = fit(big, dataset_id=reference, k=2), fit(big, dataset_id=uploaded, k=2)
    assert (spread["columns"], spread["centers"]) == (single["columns"], single["centers"])


def test_rows_and_a_uri_exclude_each_other(big, folder):
    refusal(post(big, "/v1/datasets", uri=str(folder), data=[1]), 422, code="conflicting_options")


@pytest.mark.parametrize("change", [lambda file: pq.write_table(pa.table({"x": [7.0, 8.0]}), file), os.unlink])
def test_a_file_that_has_changed_is_an_error(big, folder, change):
    write_parts(folder, ROWS, files=2)
    dataset = register(big, folder)
    fit(big, dataset_id=dataset["id"], k=2)
    change(folder / "part.1.parquet")
    refusal(post(big, "/v1/models", dataset_id=dataset["id"], k=2), 409, "part.1.parquet", code="dataset_changed")


def test_a_file_added_later_is_no_part_of_the_dataset(big, folder):
    write_parts(folder, ROWS, files=2)
    dataset = register(big, folder)
    pq.write_table(pa.table(ROWS), folder / "part.2.parquet")
    assert fit(big, dataset_id=dataset["id"], k=2)["n_rows"] == 4


def test_the_roots_are_checked_again_at_use(big, folder, tmp_path, monkeypatch):
    write_parts(folder / "rows", ROWS, files=1)
    dataset = register(big, folder)
    with monkeypatch.context() as patch:
        patch.setattr(big.app.state.runtime.cluster, "roots", Roots([tmp_path]))
        refusal(post(big, "/v1/models", dataset_id=dataset["id"], k=2), 403, code="outside_data_roots")
    (folder / "rows").symlink_to((folder / "rows").rename(tmp_path / "rows"))
    refusal(post(big, "/v1/models", dataset_id=dataset["id"], k=2), 403, code="outside_data_roots")


def test_deleting_the_dataset_leaves_the_files(big, folder):
    table = write_parts(folder, ROWS, files=2)
    assert big.delete(f"/v1/datasets/{register(big, folder)['id']}").status_code == 204
    assert pq.read_table(folder) == table
