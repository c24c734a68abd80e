from pathlib import Path

import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

from partita import server
from partita.cli import app
from partita.cli.serve import shown_default
from partita.resources import Resources, cpu_quota, memory_limit
from partita.settings import Settings

GIB = 1 << 30


def test_the_docs_list_every_setting_as_it_is():
    lines = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8").splitlines()
    expected = [
        f"| `PARTITA_{name.upper()}` | {shown_default(field)} | {field.description} |"
        for name, field in Settings.model_fields.items()
    ]
    assert [line for line in lines if line.startswith("| `PARTITA_")] == expected


def test_a_flag_wins_over_its_variable(monkeypatch):
    served = []
    monkeypatch.setattr(server, "serve", served.append)
    variables = {"PARTITA_PORT": "1", "PARTITA_NO_AUTH": "1", "PARTITA_MAX_BODY_BYTES": "2MB", "PARTITA_API_KEY": ""}
    flags = ["--port", "0", "--allowed-hosts", "a, b", "--root-path", "/svc/", "--memory-limit", "2GiB"]
    assert CliRunner().invoke(app, ["serve", *flags], env=variables).exit_code == 0
    assert served == [
        Settings(
            port=0,
            no_auth=True,
            max_body_bytes=2_000_000,
            allowed_hosts=("a", "b"),
            root_path="/svc",
            memory_limit=2 * GIB,
        )
    ]


@pytest.mark.parametrize(
    "given",
    [
        {"store": "mysql://user:s3cret@localhost/db"},
        {"store": "postgresql://user:s3cret@localhost:port/db"},
        {"store": "memory", "workers": 2},
        {"api_key": "s3cret with spaces"},
        {"api_key": "s3cret", "no_auth": True},
        {"api_key": "s3cret", "read_key": "s3cret"},
        {"root_path": "//elsewhere"},
        {"threads": 0},
    ],
)
def test_wrong_settings_are_refused_without_quoting_secrets(given):
    with pytest.raises(ValidationError) as refusal:
        Settings(**given)
    assert "s3cret" not in str(refusal.value)


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/app\n",
            "sys/fs/cgroup/pod/cpu.max": "50000 100000\n",
            "sys/fs/cgroup/pod/memory.max": f"{GIB}\n",
            "sys/fs/cgroup/pod/app/cpu.max": "max 100000\n",
            "sys/fs/cgroup/pod/app/memory.max": "max\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{GIB}\n",
        },
    ],
    ids=["cgroup 2", "cgroup 1"],
)
def test_a_containers_limits_are_found(tmp_path, files):
    assert (cpu_quota(machine(tmp_path, files)), memory_limit(tmp_path)) == (1, GIB)


def test_no_limit_means_the_whole_machine(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/\n3:cpu:/\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
    }
    bare, unlimited = tmp_path / "bare", machine(tmp_path, files)
    assert (cpu_quota(unlimited), memory_limit(unlimited)) == (cpu_quota(bare), memory_limit(bare))


def test_workers_divide_the_memory():
    each = Resources.of(Settings(memory_limit=8 * GIB, workers=4, threads=3))
    assert each.threads == 3
    assert GIB < each.work_bytes + each.cache_bytes < 2 * GIB
