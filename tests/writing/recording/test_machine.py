"""What a sample measures: the limits of containers, and the job's own GPUs."""

import sys
import time
import types

import pytest

import eventio
from eventio import cgroups
from eventio.kinds import recorded
from eventio.writing.recording import gpus, machine
from tests.support import wait_for

GB = 10**9
VERSION_2 = "0::/slurm/job_7/task_0", {
    "slurm/job_7/memory.max": GB // 2,
    "slurm/job_7/memory.current": 4 * GB // 10,
    "slurm/job_7/memory.stat": f"anon 1\ninactive_file {GB // 10}",
    "slurm/job_7/cpu.max": "50000 100000",
    "slurm/job_7/cpu.stat": "usage_usec 3000000",
    "slurm/job_7/task_0/memory.max": "max",
    "slurm/job_7/task_0/cpu.max": "max 100000",
}  # fmt: skip
VERSION_1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/", {
    "memory/memory.limit_in_bytes": GB // 2,
    "memory/memory.usage_in_bytes": 4 * GB // 10,
    "memory/memory.stat": f"total_inactive_file {GB // 10}",
    "cpu/cpu.cfs_quota_us": 50000,
    "cpu/cpu.cfs_period_us": 100000,
    "cpuacct/cpuacct.usage": 3 * GB,
}  # fmt: skip


def within_groups(monkeypatch, folder, membership, files):
    for name, content in (files | {"membership": membership}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")
    monkeypatch.setattr(cgroups, "_ROOT", folder)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", folder / "membership")


@pytest.mark.parametrize("groups", [VERSION_1, VERSION_2])
def test_use_is_measured_against_the_limits(tmp_path, monkeypatch, groups):
    within_groups(monkeypatch, tmp_path, *groups)
    clock = types.SimpleNamespace(monotonic=lambda: 0, process_time=lambda: 0)
    monkeypatch.setattr(machine, "time", clock)
    sample = (ours := machine.Machine(None)).sample()
    assert (sample["memory/used_gb"], sample["memory/percent"]) == (0.3, 60)
    assert "cpu/percent" not in sample

    later = {"slurm/job_7/cpu.stat": "usage_usec 7000000", "cpuacct/cpuacct.usage": 7 * GB}
    within_groups(monkeypatch, tmp_path, groups[0], later)
    clock.monotonic, clock.process_time = lambda: 10, lambda: 1
    sample = ours.sample()
    assert (sample["cpu/percent"], sample["cpu/process_percent"]) == (80, 20)


def test_without_limits_the_whole_machine_counts(tmp_path, monkeypatch):
    import psutil

    unlimited = VERSION_1[1] | {"memory/memory.limit_in_bytes": 2**63, "cpu/cpu.cfs_quota_us": -1}
    within_groups(monkeypatch, tmp_path, VERSION_1[0], unlimited)
    assert cgroups.cpu_limit() is None
    ours = machine.Machine(None)
    sample = ours.sample()
    total = sample["memory/used_gb"] / sample["memory/percent"] * 100
    assert total == pytest.approx(psutil.virtual_memory().total / GB)
    end = time.monotonic() + 0.25
    while time.monotonic() < end:
        pass
    sample = ours.sample()
    assert 0 < sample["cpu/process_percent"] <= 100 and 0 <= sample["cpu/percent"] <= 100


@pytest.mark.parametrize(
    ("visible", "from_cuda", "expected"),
    [
        (None, "", "abc"),
        ("", "", ""),
        ("-1", "", ""),
        ("2,0", "", "ca"),
        ("1,7", "", "b"),
        ("GPU-c,GPU-a", "", "ca"),
        ("6,4,5", "", "cab"),  # the numbers outside a job that sees only its own
        ("0", "c", "c"),  # CUDA puts the fastest first
    ],
)
def test_which_gpus_are_the_jobs(monkeypatch, visible, from_cuda, expected):
    def uuids(letters):
        return [f"GPU-{letter * 8}" for letter in letters]

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(gpus, "_uuids_from_cuda", lambda: uuids(from_cuda))
    assert gpus.uuids_of_job(uuids("abc")) == uuids(expected)


def test_a_gpu_without_some_sensor(monkeypatch):
    pynvml = pytest.importorskip("pynvml")

    def unsupported(*arguments):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    fake = types.ModuleType("pynvml")
    vars(fake).update(
        vars(pynvml),
        nvmlInit=lambda: None,
        nvmlDeviceGetCount=lambda: 2,
        nvmlDeviceGetHandleByIndex=lambda number: number,
        nvmlDeviceGetUUID=lambda gpu: f"GPU-{gpu}",
        nvmlDeviceGetUtilizationRates=lambda gpu: types.SimpleNamespace(gpu=90 * gpu),
        nvmlDeviceGetMemoryInfo=lambda gpu: types.SimpleNamespace(used=20 * GB, total=80 * GB),
        nvmlDeviceGetTemperature=unsupported,
        nvmlDeviceGetPowerUsage=lambda gpu: 350_500,
        nvmlDeviceGetClockInfo=unsupported,
    )
    monkeypatch.setitem(sys.modules, "pynvml", fake)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    sample = machine.Machine(None).sample()
    assert {name: x for name, x in sample.items() if name.startswith("gpu")} == {
        "gpu0/utilization_percent": 90,
        "gpu0/memory_gb": 20,
        "gpu0/memory_percent": 25,
        "gpu0/power_watts": 350.5,
    }


@pytest.mark.full
def test_on_a_real_gpu(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr(recorded, "SAMPLE_SECONDS", 0.2)
    matrix = torch.ones(32768, 32768, device="cuda")  # 4.3 GB
    assert gpus._uuids_from_cuda()[0] == f"GPU-{torch.cuda.get_device_properties(0).uuid}"

    def is_seen_busy():
        (matrix[:8192] @ matrix[:, :8192]).sum().item()
        uses = eventio.read(tmp_path, kinds="scalar")
        return any(x.tag == "system/gpu0/utilization_percent" and x.value > 50 for x in uses)

    with eventio.SummaryWriter(tmp_path, system_metrics=True, provenance=True):
        wait_for(is_seen_busy)
    table = eventio.load_scalars(tmp_path)
    assert table[".", "system/gpu0/memory_gb"].values[-1] > 4.3
    assert 10 < table[".", "system/gpu0/temperature_celsius"].values[-1] < 110
    assert table[".", "system/gpu0/power_watts"].values[-1] > 10
    facts = eventio.Logs(tmp_path)["."].attempts[0].provenance
    assert facts["gpu/name"] == torch.cuda.get_device_name(0)
