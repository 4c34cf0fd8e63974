"""These need a GPU, and skip without one."""

import pytest

import eventio

pytestmark = pytest.mark.full


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch


def test_a_background_writer_does_not_wait_and_gets_the_value_of_its_time(torch, tmp_path):
    number, stream = torch.zeros((), device="cuda"), torch.cuda.Stream()
    with eventio.SummaryWriter(tmp_path, background=True) as writer, torch.cuda.stream(stream):

        def log(step):
            writer.add_scalar("a", number.add_(1), step)
            writer.add_scalar("a", -1.0, step)
            writer.log({"b": number.bfloat16()[None], "c": number.long() + 2**40, "d": 0.5})
            writer.add_scalars("e", {"f": number > 1}, step)

        log(0)  # which loads the kernels
        writer.flush()
        torch.cuda._sleep(4_000_000_000)
        for step in range(1, 20):
            log(step)
        assert not stream.query()
    table, counted = eventio.load_scalars(tmp_path), list(range(1, 21))
    assert table[".", "a"].values.tolist() == [x for y in counted for x in (y, -1)]
    assert table[".", "b"].values.tolist() == (table[".", "c"].values - 2**40).tolist() == counted
    assert table[".", "b"].steps.tolist() == table[".", "d"].steps.tolist() == list(range(20))
    assert table["e_f", "e"].values.tolist() == [0] + [1] * 19


@pytest.mark.parametrize("background", [False, True])
def test_other_tensors_on_a_gpu(torch, tmp_path, background):
    with eventio.SummaryWriter(tmp_path, background=background) as writer:
        for _ in range(2):
            writer.add_scalar("a", torch.nn.Parameter(torch.ones(1, device="cuda")) * 2)
            with pytest.raises(eventio.InputError, match="one real number"):
                writer.add_scalar("a", torch.ones(2, device="cuda"))
        writer.log({"h": torch.ones(2, device="cuda")}, torch.tensor(7, device="cuda"))
    found = [(x.kind, x.step) for x in eventio.read(tmp_path)]
    assert found == [("scalar", 0), ("scalar", 1), ("histogram", 7)]


@pytest.mark.parametrize("on_the_same_stream", [False, True])
def test_values_arrive_while_a_graph_is_captured(torch, tmp_path, on_the_same_stream):
    number, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    capturing = torch.cuda.Stream()
    with eventio.SummaryWriter(tmp_path, background=True) as writer:
        writer.add_scalar("a", number.add_(1), 0)  # which loads the kernels
        writer.flush()
        with torch.cuda.stream(capturing if on_the_same_stream else torch.cuda.Stream()):
            torch.cuda._sleep(2_000_000_000)
            for step in range(1, 4):
                writer.add_scalar("a", number.add_(1), step)
        with torch.cuda.stream(capturing):
            graph.capture_begin()
            number.add_(10)
            writer.flush()  # so the thread waits for the values, and writes them, in the capture
            graph.capture_end()
        graph.replay()
        writer.add_scalar("a", number, 4)
        assert torch.ones(1).pin_memory().item() == 1  # at which torch looks at its own events
    assert eventio.load_scalars(tmp_path)[".", "a"].values.tolist() == [1, 2, 3, 4, 14]


def test_values_from_inference_mode_and_from_outside_it(torch, tmp_path):
    with eventio.SummaryWriter(tmp_path, background=True) as writer:
        for step, is_inference in enumerate([True, False, True]):
            with torch.inference_mode(is_inference), torch.device("cuda"):
                writer.add_scalar("a", torch.full((1, 1), step, dtype=torch.int16), step)
            writer.flush()
    assert eventio.load_scalars(tmp_path)[".", "a"].values.tolist() == [0, 1, 2]
