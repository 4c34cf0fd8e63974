"""Arrays and models of real frameworks."""

import numpy as np
import pytest

import eventio

pytestmark = pytest.mark.full


def torch_array(values, dtype):
    import torch

    return torch.tensor(values, dtype=getattr(torch, dtype), requires_grad="float" in dtype)


def jax_array(values, dtype):
    import jax.numpy

    return jax.numpy.array(values, dtype)


def tensorflow_array(values, dtype):
    import tensorflow as tf

    return tf.Variable(tf.cast(values, dtype))


def mlx_array(values, dtype):
    mlx = pytest.importorskip("mlx.core")
    return mlx.array(values, getattr(mlx, dtype))


@pytest.mark.parametrize("make", [torch_array, jax_array, tensorflow_array, mlx_array])
def test_arrays(writer, tmp_path, make):
    for number in (1e6, 1e-9):
        writer.add_scalar("s", make([number], "bfloat16"), make(3, "int32"))
    writer.add_histogram("h", make([1e6, 1e-9], "bfloat16"))
    writer.add_image("i", make([[0.0, 1.0]], "bfloat16"))
    writer.add_audio("a", make([0.5, -0.5], "float16"))
    writer.add_series("c", [make(1.0, "float32"), make(2.0, "float32")])
    big, small, histogram, image, audio, *curve = eventio.read(tmp_path)
    for pair in ((big.value, small.value), (histogram.max, histogram.min)):
        assert pair == pytest.approx((1e6, 1e-9), rel=2**-8, abs=0)
    assert (big.step, image.to_numpy().tolist()) == (3, [[0, 255]])
    np.testing.assert_allclose(audio.to_numpy(), [[0.5], [-0.5]], atol=1e-4)
    assert [value.value for value in curve] == [1, 2]


def test_sparse_and_meta_tensors(writer, last):
    import torch

    writer.add_tensor("t", torch.eye(2).to_sparse())
    assert last().array.tolist() == [[1, 0], [0, 1]]
    with pytest.raises(eventio.InputError, match="tag 'h'"):
        writer.add_histogram("h", torch.empty(2, device="meta"))


def two_input_model():
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(
                nn.ReLU(inplace=True), nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Dropout()
            )
            self.register_buffer("calls", torch.zeros(()))

        def forward(self, x, bias):
            self.calls += 1
            left, right = self.body(x).chunk(2, dim=1)
            return {"y": left * right + bias + torch.rand(1)}

    return Net(), -torch.ones(5, 4), torch.ones(3)


@pytest.mark.parametrize("as_dict", [False, True])
def test_torch_graph(writer, last, as_dict):
    import torch

    model, x, bias = two_input_model()
    model.body[3].eval()
    state, seed = {k: v.clone() for k, v in model.state_dict().items()}, torch.get_rng_state()
    writer.add_graph(model, {"x": x, "bias": bias} if as_dict else (x, bias))
    graph = last()
    linear = graph["Net/Sequential[body]/Linear[1]/linear"]
    assert linear.output_shapes == [(5, 6)]
    assert [graph[name].op for name in linear.inputs] == ["relu", "Parameter", "Parameter"]
    assert graph["Net/mul"].inputs == ["Net/chunk", "Net/chunk:1"]
    assert graph["Net/add#2"].inputs == ["Net/mul", "input/bias"]
    assert graph["output/y"].output_shapes == [(5, 3)]
    assert [module.training for module in model.body] == [True, True, True, False]
    assert all(torch.equal(state[k], v) for k, v in model.state_dict().items())
    assert torch.equal(seed, torch.get_rng_state())
    assert x.sum() == -20


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_scripted_recurrent_and_attention_models(writer, last):
    import torch
    from torch import nn

    for model, op in (
        (torch.jit.script(nn.Sequential(nn.Linear(4, 2), nn.Tanh())), "tanh"),
        (nn.LSTM(4, 3), "lstm"),
        (nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), "layer_norm"),
    ):
        writer.add_graph(model, torch.ones(2, 5, 4))
        graph = last()
        reached = {"input"}
        for node in graph:
            if node.op == "Input" or reached & {name.partition(":")[0] for name in node.inputs}:
                reached.add(node.name)
        assert op in {node.op for node in graph}
        assert graph.nodes[-1].op == "Output"
        assert graph.nodes[-1].name in reached


def test_model_that_fails_is_left_as_it_was(writer):
    model, x, bias = two_input_model()
    with pytest.raises(eventio.InputError, match="example input"):
        writer.add_graph(model, (x.T, bias))
    assert model.training
    assert model.calls == 0


@pytest.mark.full
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("form", ["traced", "loaded", "scripted"])
def test_a_compiled_module_needs_no_example(writer, last, tmp_path, form):
    import torch

    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Sequential(torch.nn.ReLU()))
    compiled = (
        torch.jit.script(model) if form == "scripted" else torch.jit.trace(model, torch.ones(1, 3))
    )
    if form == "loaded":
        compiled.save(str(tmp_path / "model.pt"))
        compiled = torch.jit.load(str(tmp_path / "model.pt"))
    writer.add_graph(compiled, [])
    graph, node, chain = last(), "output/result", []
    while graph[node].inputs:
        node = graph[node].inputs[0]
        chain.append(graph[node].op)
    assert chain == ["relu", "linear", "Input"]
    assert [x.op for x in graph].count("Parameter") == 2
    with pytest.raises(RuntimeError, match="failed on the example") as error:
        writer.add_graph(model, torch.ones(1, 5))
    assert isinstance(error.value, eventio.InputError)


@pytest.mark.parametrize("layout", ["strided", "jagged"])
def test_nested_tensors(writer, tmp_path, layout):
    import torch

    def nested(*sizes):
        rows = [torch.arange(float(size)) for size in sizes]
        return torch.nested.nested_tensor(rows, layout=getattr(torch, layout))

    writer.log({"ragged": nested(2, 3)})
    writer.add_tensor("even", nested(2, 2))
    with pytest.raises(eventio.InputError, match="to_padded_tensor"):
        writer.add_image("ragged", nested(2, 3))
    ragged, even = eventio.read(tmp_path)
    assert (ragged.count, ragged.sum, even.array.tolist()) == (5, 4, [[0, 1], [0, 1]])


def test_na_of_pandas_is_nan(writer, tmp_path):
    import pandas

    writer.add_scalar("a", pandas.NA)
    writer.log({"a": pandas.NA})
    writer.add_series("a", [pandas.NA, 2])
    writer.add_series("a", pandas.array([None, True]))
    values = eventio.load_scalars(tmp_path)[".", "a"].values
    assert np.nan_to_num(values, nan=-1).tolist() == [-1, -1, -1, 2, -1, 1]
