"""`add_parameters` on a GPU. These skip without one."""

import warnings

import numpy as np
import pytest

import eventio

pytestmark = pytest.mark.full


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch


def logged(folder, name, quantity="weight"):
    """Return a tensor's three statistics, as a row for each call."""
    table = eventio.load_scalars(folder)
    tags = (f"parameters/{quantity}_{x}/{name}" for x in ("rms", "max", "non_finite"))
    return np.stack([table[".", tag].values for tag in tags], axis=1)


def expected(tensor):
    values = tensor.detach().cpu().double().numpy()
    finite = abs(values[np.isfinite(values)])
    return [np.sqrt(np.mean(finite**2)), finite.max(), values.size - finite.size]


def trained(torch):
    model = torch.nn.Sequential(*(torch.nn.Linear(96, 96) for _ in range(100))).cuda()
    model(torch.ones(4, 96, device="cuda")).sum().backward()
    return model


def test_values_of_every_type_and_layout(torch, tmp_path):
    torch.manual_seed(0)
    noise = torch.randn(5000, 4001, device="cuda")  # more than one batch
    noise[::7, 3], noise[-1, -1] = torch.nan, -torch.inf
    tensors = {
        "large": noise,
        "transposed": noise.T,
        "strided": noise[::2, ::3],
        "half": (noise[:99] * 1e4).half(),
        "bfloat": (noise[:99] * 1e30).bfloat16(),
        "eighth": (noise[:99] * 50).to(torch.float8_e4m3fn),
        "huge": noise[:9] * 5e37,
        "tiny": noise[:9] * 1e-35,
        "double": noise[:9].double() * 1e100,
        "integer": torch.arange(-70, 7, device="cuda"),
        "host": noise[:3].cpu(),
    }
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_parameters(tensors, 0)
    for name, tensor in tensors.items():
        np.testing.assert_allclose(logged(tmp_path, name), [expected(tensor)], 1e-5, err_msg=name)


def test_one_synchronisation_and_few_launches(torch, tmp_path):
    model = trained(torch)
    with eventio.SummaryWriter(tmp_path) as writer:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                writer.add_parameters(model, 0)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        assert sum("called a synchronizing" in str(x.message) for x in caught) == 1
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the profiler's own
            with torch.profiler.profile() as profile:
                writer.add_parameters(model, 1)
            on_gpu = [x.name for x in profile.events() if x.device_type.name == "CUDA"]
    assert sum("DtoH" in name for name in on_gpu) == 1
    assert len(on_gpu) < 40  # for 400 tensors
    found = logged(tmp_path, "99.weight", "gradient")
    np.testing.assert_allclose(found, [expected(model[99].weight.grad)] * 2, 1e-5)


def test_a_large_tensor_is_not_copied_whole(torch, tmp_path):
    tensor = torch.full((1 << 15, (1 << 16) + 1), 3.0, dtype=torch.bfloat16, device="cuda")  # 4 GiB
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_parameters({"w": tensor}, 0)
    assert torch.cuda.max_memory_allocated() - before < 200 << 20
    assert logged(tmp_path, "w").tolist() == [[3, 3, 0]]


def test_a_background_writer_does_not_wait_and_gets_the_values_of_their_time(torch, tmp_path):
    weight, stream = torch.zeros(3000, device="cuda"), torch.cuda.Stream()
    with eventio.SummaryWriter(tmp_path, background=True) as writer, torch.cuda.stream(stream):
        writer.add_parameters({"w": weight.add_(1)}, 0)  # which loads the kernels
        writer.flush()
        torch.cuda._sleep(4_000_000_000)
        for step in range(1, 10):
            writer.add_parameters({"w": weight.add_(1)}, step)
        assert not stream.query()
    assert logged(tmp_path, "w").tolist() == [[x, x, 0] for x in range(1, 11)]


@pytest.mark.parametrize("background", [False, True])
def test_the_capture_of_a_graph_is_not_spoilt(torch, tmp_path, background):
    weight, graph = torch.zeros(3000, device="cuda"), torch.cuda.CUDAGraph()
    with eventio.SummaryWriter(tmp_path, background=background) as writer:
        writer.add_parameters({"w": weight.add_(1)}, 0)
        writer.flush()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(2_000_000_000)
            writer.add_parameters({"w": weight.add_(1)}, 1)
            graph.capture_begin()
            weight.add_(10)
            with pytest.warns(UserWarning, match="a CUDA graph is being captured"):
                writer.add_parameters({"w": weight}, 2)
            writer.flush()  # so the thread waits for step 1, and writes it, in the capture
            graph.capture_end()
        torch.cuda.synchronize()
        graph.replay()
        writer.add_parameters({"w": weight}, 3)
    assert logged(tmp_path, "w")[:, 1].tolist() == [1, 2, 12]
