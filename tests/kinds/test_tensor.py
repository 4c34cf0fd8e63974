import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as strategies

import eventio
from eventio import Reason
from tests.support import event, read_all, scalar, tensor, write_log


def decoded(folder, value):
    write_log(folder, [event(0, value)])
    return next(eventio.read(folder, on_damage="raise")).array


@given(
    strategies.arrays(
        strategies.boolean_dtypes()
        | strategies.integer_dtypes()
        | strategies.unsigned_integer_dtypes()
        | strategies.floating_dtypes()
        | strategies.complex_number_dtypes(),
        strategies.array_shapes(min_dims=0, min_side=0),
    )
)
def test_round_trip(tmp_path_factory, array):
    with eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer:
        writer.add_tensor("t", array.T)
    value = next(eventio.read(folder))
    assert (value.array.dtype.name, value.array.shape, value.plugin) == (
        array.dtype.name,
        array.T.shape,
        "tensor",
    )
    np.testing.assert_array_equal(value.array, array.T)


@pytest.mark.parametrize(
    ("dtype", "shape", "fields", "expected"),
    [
        ("DT_FLOAT", [1], {"tensor_content": np.float32(2).tobytes(), "float_val": [9]}, [2]),
        ("DT_DOUBLE", [2, 2], {"double_val": [7]}, [[7, 7], [7, 7]]),
        ("DT_INT32", [4], {"int_val": [1, 2]}, [1, 2, 2, 2]),
        ("DT_INT64", [2], {}, [0, 0]),
        ("DT_STRING", [2], {}, [b"", b""]),
        ("DT_STRING", [3], {"string_val": [b"a", b"b\0"]}, [b"a", b"b\0", b"b\0"]),
        ("DT_INT8", [1], {"int_val": [-1, 2]}, [-1]),
        ("DT_BOOL", [], {"bool_val": [True]}, True),
        ("DT_UINT8", [], {"int_val": [255], "tensor_shape": {"unknown_rank": True}}, 255),
        ("DT_INT16", [-1, 2], {"int_val": [1, 2, 3, 4]}, [[1, 2], [3, 4]]),
        ("DT_STRING", [2], {"tensor_content": b"\x01\x82\x01a" + b"b" * 130}, [b"a", b"b" * 130]),
        ("DT_BFLOAT16", [1], {"half_val": [0x3FC0]}, [1.5]),
        ("DT_BFLOAT16", [1], {"tensor_content": b"\xc0\xbf"}, [-1.5]),
        ("DT_HALF", [2], {"half_val": [0x3C00, 0xBC00]}, [1, -1]),
        ("DT_HALF", [2], {"half_val": [1065353216, 0]}, [1, 0]),
        ("DT_BFLOAT16", [1], {"half_val": [-1082130432]}, [-1]),
        ("DT_UINT16", [1], {"int_val": [65535]}, [65535]),
        ("DT_UINT32", [1], {"uint32_val": [2**32 - 1]}, [2**32 - 1]),
        ("DT_UINT64", [1], {"uint64_val": [2**64 - 1]}, [2**64 - 1]),
        ("DT_COMPLEX64", [2], {"scomplex_val": [1, 2]}, [1 + 2j, 1 + 2j]),
        ("DT_COMPLEX128", [], {"dcomplex_val": [1, -2]}, 1 - 2j),
        *(
            (name, [1], {"int_val": [5]}, [5])
            for name in ("DT_QINT8", "DT_QUINT8", "DT_QINT16", "DT_QUINT16", "DT_QINT32")
        ),
        ("DT_FLOAT8_E4M3FN", [2], {"float8_val": b"\x38\x7e"}, [1, 448]),
    ],
)
def test_corner_cases(tmp_path, dtype, shape, fields, expected):
    assert decoded(tmp_path, tensor("t", dtype, shape, **fields)).tolist() == expected


@pytest.mark.full
@pytest.mark.parametrize("name", ["e5m2", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2fnuz"])
def test_every_float8_pattern(tmp_path, name):
    import ml_dtypes

    value = tensor("t", f"DT_FLOAT8_{name.upper()}", [256], tensor_content=bytes(range(256)))
    expected = np.frombuffer(bytes(range(256)), getattr(ml_dtypes, f"float8_{name}"))
    np.testing.assert_array_equal(decoded(tmp_path, value), expected.astype(np.float32))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (tensor("t", "DT_FLOAT", [10**6, 10**6], float_val=[1]), Reason.TOO_LARGE),
        (tensor("t", "DT_STRING", [10**12, 0], "audio"), Reason.TOO_LARGE),
        (tensor("t", "DT_STRING", [10**6], "text", string_val=[bytes(10**4)]), Reason.TOO_LARGE),
        (tensor("t", "DT_FLOAT", [2], tensor_content=b"12345"), Reason.BAD_VALUE),
        (tensor("t", "DT_FLOAT", [-1, -1]), Reason.BAD_VALUE),
        (tensor("t", "DT_VARIANT"), Reason.BAD_VALUE),
        (tensor("t", "DT_STRING", [], "scalars"), Reason.BAD_VALUE),
        (tensor("t", "DT_FLOAT", [4], "histograms"), Reason.BAD_VALUE),
        (tensor("t", "DT_FLOAT", [4], "images"), Reason.BAD_VALUE),
        (tensor("t", "DT_FLOAT", [0], "hparams", b"\xff"), Reason.BAD_VALUE),
        (
            tensor("t", "DT_STRING", [], "graph_keras_model", string_val=[b"[" * 10**5]),
            Reason.BAD_VALUE,
        ),
    ],
)
def test_bad_value_is_reported_and_its_neighbours_kept(tmp_path, value, reason):
    neighbour = scalar("ok", 0, 1).summary.value[0]
    write_log(tmp_path, [event(3, neighbour, value, neighbour)])
    values, [damage] = read_all(tmp_path)
    assert [x.tag for x in values] == ["ok", "ok"]
    assert damage.reason is reason
    assert "'t' at step 3" in str(damage)
