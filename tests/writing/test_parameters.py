"""`add_parameters`: its numbers, its names and its one record, for each framework."""

import collections
import math
import tracemalloc

import numpy as np
import pytest

import eventio
from eventio.model import parameter_tags

NAN, INF = math.nan, math.inf


def logged(folder, quantity="weight"):
    """Return each tensor's latest root mean square, largest magnitude and non-finite count."""
    found = {}
    for value in eventio.read(folder):
        tag = parameter_tags.parse(value.tag)
        if tag.quantity == quantity:
            found.setdefault(tag.tensor, {})[tag.statistic] = value.value
    return {name: list(three.values()) for name, three in found.items()}


def expected(values):
    values = abs(np.asarray(values, np.complex128)).ravel()
    finite = values[np.isfinite(values)]
    largest = finite.max()
    rms = largest and largest * np.sqrt(np.mean((finite / largest) ** 2))
    return pytest.approx([rms, largest, values.size - finite.size], rel=1e-5, abs=0)


def noise(*shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    values.flat[[1, -1]] = NAN, -INF
    return values


HARD = {
    "noise": noise(70, 33),
    "half": np.array([6e4, -6e4, INF] * 999, np.float16),
    "huge": np.array([3e38, -3e38, 1, NAN], np.float32),
    "tiny": np.array([3e-36, -4e-36], np.float32),
    "zeros": np.zeros(5, np.float32),
    "lone": np.array(-2, np.float32),
    "integer": np.array([-128, 127, 0], np.int8),
    "bool": np.array([True, False]),
    "complex": np.array([3 + 4j, 1j, complex(0, NAN)], np.complex64),
}
DOUBLES = {"vast": np.array([1e308, -1e308, 0]), "minute": np.array([1e-300, 0])}


def check(writer, folder, arrays, convert):
    empty, hopeless = np.zeros((0, 3), np.float32), np.array([NAN, INF], np.float32)
    given = arrays | {"empty": empty, "hopeless": hopeless}
    writer.add_parameters({name: convert(array) for name, array in given.items()}, 0)
    writer.flush()
    found = logged(folder)
    assert found.pop("hopeless") == pytest.approx([NAN, NAN, 2], nan_ok=True)
    assert found == {name: expected(array) for name, array in arrays.items()}


def test_numpy_values(writer, tmp_path):
    large = noise(3, 300, 401)
    with np.errstate(all="raise"):
        check(writer, tmp_path, HARD | DOUBLES | {"large": large, "view": large.T[::2]}, np.asarray)


def test_a_large_array_is_not_copied(writer):
    writer.add_parameters({"w": np.ones(1)}, 0)
    array = np.ones((2, 1 << 22), np.float16)
    tracemalloc.start()
    writer.add_parameters({"w": array}, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 4


def test_names_follow_the_nesting(writer, tmp_path):
    one, pair = np.ones(2), collections.namedtuple("Pair", "left right")
    model = {
        "a": [one, {"b": pair(one, None)}],
        "_orig_mod.c": one,
        "a.0": one,
        7: one,
        "x": "relu",
    }
    writer.add_parameters(model, 0, gradients={"a": [2 * one, None]})
    assert list(logged(tmp_path)) == ["a.0", "a.1.b.left", "c", "a.0_1", "7"]
    assert logged(tmp_path, "gradient") == {"a.0": [2, 2, 0]}


@pytest.mark.parametrize("background", [False, True])
def test_a_call_is_one_record_at_one_step(tmp_path, background):
    weight = np.ones(3)
    with eventio.SummaryWriter(tmp_path, background=background) as writer:
        writer.add_parameters({"w": weight}, step=4, walltime=9.0)
        weight += 1
        writer.add_parameters({"w": weight}, gradients={"w": weight})
        weight += 1
    events = [x for x in eventio.read_events(next(tmp_path.iterdir())) if x.HasField("summary")]
    found = [(x.step, [value.simple_value for value in x.summary.value]) for x in events]
    assert found == [(4, [1, 1, 0]), (5, [2, 2, 0] * 2)]
    assert (events[0].wall_time, events[0].summary.value[0].tag) == (9, "parameters/weight_rms/w")


@pytest.mark.parametrize("model", [None, {}, "model", 3, [1.0, 2.0]])
def test_something_without_arrays_is_refused(writer, model):
    with pytest.raises(eventio.InputError, match="found no weights"):
        writer.add_parameters(model, 0)


@pytest.mark.full
def test_tensorboard_reads_them(writer, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    writer.add_parameters({"w": np.array([3.0, -3.0, NAN])}, 7)
    read = EventAccumulator(str(tmp_path)).Reload()
    points = [(x.step, x.value) for tag in read.Tags()["scalars"] for x in read.Scalars(tag)]
    assert points == [(7, 3), (7, 3), (7, 1)]


@pytest.mark.full
class TestTorch:
    @pytest.fixture
    def torch(self):
        import torch

        torch.manual_seed(0)
        return torch

    def test_values(self, torch, writer, tmp_path):
        large = noise(2, 700, 401)
        arrays = HARD | DOUBLES | {"large": large, "turned": large.T, "gaps": large[:, :, 1:]}
        arrays["beyond"] = np.array([3e38 + 3e38j], np.complex64)
        before = large.copy()
        check(writer, tmp_path, arrays, torch.from_numpy)
        assert np.array_equal(large, before, equal_nan=True)

    @pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
    def test_narrow_floats(self, torch, writer, tmp_path, name):
        dtype = getattr(torch, name)
        tensor = torch.tensor([torch.finfo(dtype).max, -1, NAN] * 999).to(dtype)
        with torch.autocast("cpu"), torch.inference_mode():
            writer.add_parameters({"w": tensor}, 0)
        assert logged(tmp_path) == {"w": expected(tensor.double())}

    def test_a_module_with_tied_frozen_and_sparse_weights(self, torch, writer, tmp_path):
        model = torch.nn.Sequential(torch.nn.Embedding(9, 4, sparse=True), torch.nn.Linear(4, 4))
        model.append(torch.nn.Linear(4, 4))
        model[2].weight, model[2].bias.requires_grad = model[1].weight, False
        writer.add_parameters(model, 0)
        assert logged(tmp_path, "gradient") == {}
        model(torch.tensor([1, 1, 5])).sum().backward()
        writer.add_parameters(model, 1)
        named = dict(model.named_parameters())
        assert logged(tmp_path) == {name: expected(x.detach()) for name, x in named.items()}
        del named["2.bias"]
        gradients = {name: expected(x.grad.to_dense()) for name, x in named.items()}
        assert logged(tmp_path, "gradient") == gradients

    def test_gradients_in_a_list_and_parameters_from_an_iterator(self, torch, writer, tmp_path):
        model = torch.nn.Linear(2, 1)
        gradients = torch.autograd.grad(model(torch.full((2,), 3.0)), list(model.parameters()))
        writer.add_parameters(model, 0, gradients=gradients)
        writer.add_parameters(model.named_parameters(), 1)
        assert list(logged(tmp_path)) == ["weight", "bias"]
        assert logged(tmp_path, "gradient") == {"weight": [3, 3, 0], "bias": [1, 1, 0]}
        with pytest.raises(eventio.InputError, match="1 gradients for 2 trainable weights"):
            writer.add_parameters(model, 2, gradients=gradients[:1])

    @pytest.mark.filterwarnings("ignore:.*(beta|prototype|deprecated)")
    def test_unusual_tensors(self, torch, writer, tmp_path):
        plain = torch.tensor([[0.0, 3.0], [-4.0, 0.0]])
        model = {
            "meta": torch.nn.Linear(2, 2, device="meta"),
            "lazy": torch.nn.LazyLinear(2),
            "quantized": torch.quantize_per_tensor(plain, 0.5, 10, torch.quint8),
            "compressed": plain.to_sparse_csr(),
            "nested": torch.nested.nested_tensor([plain.ravel()[:1], plain.ravel()[1:]]),
            "computed": plain.clone().requires_grad_() * 1,
            "nothing stored": torch.zeros(3).to_sparse(),
        }
        with pytest.warns(UserWarning, match="'meta.weight': it is on the meta device") as caught:
            writer.add_parameters(model, 0)
        found = logged(tmp_path)
        assert (len(caught), found.pop("nothing stored")) == (1, [0, 0, 0])
        assert found == {name: [2.5, 4, 0] for name in list(model)[2:6]}

    def test_subclasses_that_wrap_other_tensors(self, torch, writer, tmp_path):
        from torch.testing._internal.two_tensor import TwoTensor

        class Wrapper(TwoTensor):
            def __tensor_flatten__(self):
                return ["a"], None

            def detach(self):
                return self

        class Scaled(Wrapper):
            def dequantize(self):
                return 5 * self.a

        one = torch.ones(2)
        model = {x.__name__: x(one, one) for x in (TwoTensor, Wrapper, Scaled)}
        with pytest.warns(UserWarning, match="a TwoTensor does not show its values"):
            writer.add_parameters(model, 0)
        assert logged(tmp_path) == {"Wrapper": [1, 1, 0], "Scaled": [5, 5, 0]}

    @pytest.mark.parametrize(("failing", "left"), [(1, ["a", "c"]), (3, [])])
    def test_a_lack_of_memory_gives_no_wrong_number(
        self, torch, writer, tmp_path, monkeypatch, failing, left
    ):
        calls, cat = [], torch.cat

        def cat_or_fail(pieces):
            calls.append(None)
            if len(calls) == failing:
                raise torch.OutOfMemoryError("out of memory")
            return cat(pieces)

        monkeypatch.setattr(torch, "cat", cat_or_fail)
        with pytest.warns(UserWarning, match="out of memory"):
            writer.add_parameters({name: torch.ones(200_000) for name in "abc"}, 0)
        assert logged(tmp_path) == {name: [1, 1, 0] for name in left}

    @pytest.mark.filterwarnings("ignore:.*deprecated")
    def test_wrappers_leave_no_trace_in_names(self, torch, writer, tmp_path):
        from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

        layers = {"module": torch.nn.Linear(1, 1), "b": checkpoint_wrapper(torch.nn.Linear(1, 1))}
        layers["c"] = torch.jit.script(torch.nn.Linear(1, 1))
        model = torch.nn.DataParallel(torch.nn.ModuleDict(layers))
        writer.add_parameters({"net": torch.compile(model, backend="eager")}, 0)
        assert list(logged(tmp_path)) == [
            f"net.{x}.{y}" for x in layers for y in ("weight", "bias")
        ]


@pytest.mark.full
class TestOtherFrameworks:
    @pytest.mark.parametrize("background", [False, True])
    def test_jax_values(self, tmp_path, background):
        import jax.numpy as jnp

        narrow = {
            "bfloat": HARD["huge"].astype(jnp.bfloat16),
            "eighth": HARD["bool"].astype(jnp.float8_e5m2),
        }
        with eventio.SummaryWriter(tmp_path, background=background) as writer:
            check(writer, tmp_path, HARD | narrow, jnp.asarray)
            check(writer, tmp_path, HARD | narrow, np.asarray)

    def test_jax_keys_integer_gradients_and_tracers(self, writer, tmp_path):
        import jax

        weights = {"w": jax.numpy.ones(2), "n": jax.numpy.ones(2, int)}
        gradients = jax.grad(lambda x: 3 * x["w"].sum(), allow_int=True)(weights)
        writer.add_parameters(weights | {"key": jax.random.key(0)}, 0, gradients=gradients)
        assert list(logged(tmp_path)) == ["w", "n"]
        assert logged(tmp_path, "gradient") == {"w": [3, 3, 0]}
        with pytest.raises(eventio.InputError, match="a JAX tracer has no value"):
            jax.jit(lambda x: writer.add_parameters(x, 1))(weights)

    def test_a_flax_module(self, writer, tmp_path):
        from flax import nnx

        model = nnx.Linear(2, 1, rngs=nnx.Rngs(0))
        gradients = nnx.grad(lambda x: x(np.full(2, 3.0)).sum())(model)
        writer.add_parameters(model, 0, gradients=gradients)
        assert logged(tmp_path) == {"bias": [0, 0, 0], "kernel": expected(model.kernel[...])}
        assert logged(tmp_path, "gradient") == {"bias": [1, 1, 0], "kernel": [3, 3, 0]}

    def test_any_pytree_and_boxed_arrays(self, writer, tmp_path):
        from flax import linen, struct

        @struct.dataclass
        class Layer:
            kernel: object
            bias: object

        boxed = linen.Partitioned(np.ones(2), names=("model",))
        writer.add_parameters({"layers": [Layer(boxed, np.zeros(2))]}, 0)
        assert logged(tmp_path) == {"layers.0.kernel": [1, 1, 0], "layers.0.bias": [0, 0, 0]}

    def test_mlx_values(self, writer, tmp_path):
        mlx = pytest.importorskip("mlx.core")
        check(writer, tmp_path, HARD, mlx.array)

    def test_an_mlx_module(self, writer, tmp_path):
        mlx, nn = pytest.importorskip("mlx.core"), pytest.importorskip("mlx.nn")
        model = nn.Linear(2, 1)
        model.set_dtype(mlx.bfloat16)
        _, gradients = nn.value_and_grad(model, lambda: model(mlx.full(2, 3.0)).sum())()
        writer.add_parameters(model, 0, gradients=gradients)
        assert logged(tmp_path)["weight"] == expected(model.weight.astype(mlx.float32))
        assert logged(tmp_path, "gradient") == {"weight": [3, 3, 0], "bias": [1, 1, 0]}

    def test_tensorflow_values(self, writer, tmp_path):
        import tensorflow as tf

        check(writer, tmp_path, HARD | {"vast": DOUBLES["vast"]}, tf.Variable)

    def test_a_keras_model_with_a_sparse_gradient(self, writer, tmp_path):
        import keras
        import tensorflow as tf

        model = keras.layers.Embedding(8, 2, name="words")
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(np.array([1, 1, 5, 6, 7, 0])))
        writer.add_parameters(model, 0, gradients=tape.gradient(loss, model.trainable_variables))
        assert logged(tmp_path) == {"words.embeddings": expected(model.get_weights()[0])}
        assert logged(tmp_path, "gradient") == {"words.embeddings": [1, 2, 0]}
