import os

import pytest

from scituna_bridge._resources import granted_cpus, granted_memory, parse_size

VERSION_2 = {
    "proc/self/cgroup": "0::/slurm/job_1/step_0\n",
    "sys/fs/cgroup/slurm/job_1/step_0/memory.max": "max\n",
    "sys/fs/cgroup/slurm/job_1/step_0/cpu.max": "max 100000\n",
    "sys/fs/cgroup/slurm/job_1/memory.max": "1000000\n",
    "sys/fs/cgroup/slurm/job_1/cpu.max": "350000 100000\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "400000\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_small_grant_on_a_large_node(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128), raising=False)
    assert (granted_cpus(tmp_path), granted_memory(tmp_path)) == (4, 1_000_000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3))
    assert granted_cpus(tmp_path) == 3


@pytest.mark.parametrize(
    ("text", "size"),
    [("8G", 8 << 30), ("1.5 GB", 3 << 29), ("500mib", 500 << 20), (4e9, 4 * 10**9), (1024, 1024)],
)
def test_sizes(text, size):
    assert parse_size(text) == size
