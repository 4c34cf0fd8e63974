import io
import json
import re
import subprocess
import sys

import pytest

import eventio


def line(name, body):
    prefix = "I0000 00:00:1.0 7 log_memory.cc:34]"
    return f"{prefix} __LOG_MEMORY__ MemoryLog{name} {{ goo.gle/debugonly {body} }}"


def allocation(number, size, kernel):
    block = f'allocated_bytes: {size} allocator_name: "gpu" allocation_id: {number}'
    shape = f"shape {{ dim {{ size: {size // 2} }} }}"
    tensor = f"dtype: DT_HALF {shape} allocation_description {{ {block} }}"
    return line("TensorAllocation", f'kernel_name: "{kernel}" tensor {{ {tensor} }}')


LINES = [
    "Epoch 1/3 — naïve",
    line("Step", 'step_id: 1 handle: "a } b { goo.gle/debugonly"'),
    allocation(1, 100, "conv"),
    line(
        "RawAllocation", 'operation: "scratch" num_bytes: 30 allocation_id: 2 allocator_name: "gpu"'
    ),
    line("RawDeallocation", 'allocation_id: 2 allocator_name: "gpu" deferred: true'),
    allocation(3, 400, "conv"),
    line("RawDeallocation", 'allocation_id: 2 allocator_name: "gpu"'),
    line("TensorOutput", 'kernel_name: "conv" index: 1'),
    line("TensorDeallocation", 'allocation_id: 1 allocator_name: "gpu"'),
    allocation(0, 8, "untracked"),
]
TEXT = "\n".join(LINES) + "\n"


def read(source):
    damage = []
    return list(eventio.read_memory_log(source, on_damage=damage.append)), damage


def test_report():
    report = eventio.memory_report(eventio.read_memory_log(io.StringIO(TEXT)))
    gpu, conv = report.allocators["gpu"], report.kernels["conv"]
    assert (gpu.peak_bytes, gpu.live_bytes, gpu.total_bytes, report.untracked) == (530, 400, 538, 1)
    assert list(report.kernels) == ["conv", "scratch", "untracked"]
    assert (conv.allocations, conv.largest_bytes, conv.dtype, conv.shape) == (
        2,
        400,
        "float16",
        (200,),
    )


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "").encode(),
        TEXT.replace("debugonly step", "debugproto step").rstrip().encode(),
        "".join(f"\x1b[36m(rank {{0}})\x1b[0m {text}\x1b[0m [x 2]\n" for text in LINES).encode(),
    ],
    ids=range(7),
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    expected = read(io.StringIO(TEXT))
    assert len(expected[0]) == 9
    assert expected[0][0].handle == "a } b { goo.gle/debugonly"
    assert read(tmp_path / "log") == expected


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_wide_encoding_has_to_be_named(tmp_path, encoding):
    (tmp_path / "log").write_text(TEXT, encoding)
    with pytest.raises(eventio.InputError, match="give the encoding"):
        read(tmp_path / "log")
    found = list(eventio.read_memory_log(tmp_path / "log", encoding=encoding))
    assert found == read(io.StringIO(TEXT))[0]


def test_bad_lines_are_reported_by_number():
    messages, damage = read(io.StringIO(TEXT + line("Step", "step_id: x") + "\n" + LINES[2][:-20]))
    assert len(messages) == 9
    assert [item.offset for item in damage] == [11, 12]
    assert "line 12: the MemoryLogTensorAllocation is cut short" in str(damage[1])


def test_real_log_from_standard_input(shared):
    data = (shared / "traces/log_memory.txt").read_bytes()
    live, peak, total = {}, 0, 0
    for text in data.decode().splitlines():
        if re.search(r"MemoryLog\w+Allocation", text):
            size = int(re.search(r"(?:num|allocated)_bytes: (\d+)", text)[1])
            live[re.search(r"allocation_id: (\d+)", text)[1]] = size
            peak, total = max(peak, sum(live.values())), total + size
        elif "Deallocation" in text:
            del live[re.search(r"allocation_id: (\d+)", text)[1]]
    output = subprocess.check_output(
        [sys.executable, "-m", "eventio", "memory", "-", "--json"], input=data
    )
    expected = {
        "allocations": 21,
        "total_bytes": total,
        "peak_bytes": peak,
        "live_bytes": sum(live.values()),
    }
    assert json.loads(output)["allocators"] == {"cpu": expected}
