import io
import math

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import eventio
from eventio import proto
from eventio.kinds.image import encoding
from tests.support import event, tensor, warns_once, write_log

HWC = np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)
CHW = HWC.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("image", "dataformats", "expected"),
    [
        (HWC, None, HWC),
        (CHW, None, HWC),
        (CHW.copy(), None, HWC),
        (HWC[..., 0], None, HWC[..., 0]),
        (CHW[:1], None, HWC[..., 0]),
        (CHW[:, :, :3], None, HWC[:, :3]),  # both fit
        (CHW[None], None, HWC),
        (HWC[:3], "HWC", HWC[:3]),
        (HWC.T, "cwh", HWC),
        (CHW / 255, None, HWC),
        ((CHW / 255).astype(np.float16), None, HWC),
        (HWC.tolist(), None, HWC),
        (HWC.astype(np.uint16) * 257, None, HWC),
        (HWC > 99, None, (HWC > 99) * 255),
        ((HWC > 99).astype(np.int64), None, (HWC > 99) * 255),
        (PIL.Image.fromarray(HWC[:3]), None, HWC[:3]),
        (PIL.Image.fromarray(HWC).quantize(), "CHW", HWC),
    ],
)
def test_layouts_and_dtypes(writer, last, image, dataformats, expected):
    writer.add_image("i", image, 0, dataformats=dataformats)
    np.testing.assert_array_equal(last().to_numpy(), expected)
    assert (last().height, last().width) == expected.shape[:2]
    assert last()._repr_png_() == last().data


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(2, 4))))
def test_round_trip(tmp_path_factory, pixels):
    with eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer:
        writer.add_image("i", pixels, dataformats="HWC")
        writer.add_image("i", pixels.transpose(2, 0, 1) / np.float32(255), dataformats="CHW")
    assert [x.to_numpy().tolist() for x in eventio.read(folder)] == [pixels.tolist()] * 2


def test_large_image_is_lossless(writer, last):
    pixels = np.tile(HWC, (50, 40, 1))
    writer.add_image("i", pixels / 255, 0)
    np.testing.assert_array_equal(last().to_numpy(), pixels)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ([1.1, -0.1, 0.2], [255, 0, 51]),
        ([math.nan, math.inf, 0.2], [0, 255, 51]),
        ([16.0, 0.2], [255, 51]),
        ([200.0, -1.0, 0.2], [255, 0, 51]),
        ([300, -1, 7], [255, 0, 7]),
    ],
)
def test_clipping(writer, last, row, expected):
    with warns_once("clipped"):
        writer.add_image("i", np.array([row]), 0)
        writer.add_image("i", np.array([row]), 1)
    assert last().to_numpy().tolist() == [expected]


def test_byte_range_sticks_to_its_tag(writer, tmp_path):
    with warns_once("0 to 255"):
        writer.add_image("i", [[200.0, 1.0]], 0)
        writer.add_image("i", [[1.0, 0.0]], 1)
        writer.add_image("other", [[1.0, 0.0]], 1)
        writer.add_image("i", [[1.0, -1.0]], 2, value_range=(-1, 1))
    rows = [value.to_numpy()[0].tolist() for value in eventio.read(tmp_path)]
    assert rows == [[200, 1], [1, 0], [255, 0], [255, 0]]


@pytest.mark.parametrize(
    ("batch", "dataformats"),
    [
        (np.stack([CHW] * 9), None),
        ([HWC] * 9, None),
        ([CHW] * 9, "CHW"),
        ([PIL.Image.fromarray(HWC)] * 9, None),
    ],
)
def test_grid(writer, last, batch, dataformats):
    writer.add_images("i", batch, 0, dataformats=dataformats)
    expected = np.tile(HWC, (2, 8, 1))
    expected[6:, 7:] = 0
    np.testing.assert_array_equal(last().to_numpy(), expected)


def test_boxes(writer, last):
    writer.add_image_with_boxes("i", np.zeros((40, 60)), [[5, 5, 50, 35]], 0, labels=["猫 cat"])
    pixels = last().to_numpy()
    assert pixels[35, 30].tolist() == pixels[30, 5].tolist() == [255, 0, 0]
    assert pixels[30, 30].tolist() == pixels[2, 2].tolist() == [0, 0, 0]
    assert pixels[6:20, 7:45, 1].max() > 200  # the label's white letters
    writer.add_image_with_boxes("i", np.zeros((40, 60)), [], 1, rescale=0.5)
    assert (last().width, last().height) == (30, 20)


@pytest.mark.parametrize("axes", ["NTCHW", "NTHWC", "TCHW"])
def test_video(writer, last, axes):
    video = np.zeros((1, 3, 3, 6, 8))
    video[0, range(3), range(3)] = 1  # red, green, blue
    video = video[0] if axes == "TCHW" else video.transpose(["NTCHW".index(x) for x in axes])
    writer.add_video("v", video, 0, fps=30)
    frames = [
        (x.convert("RGB").getpixel((0, 0)), x.info["duration"])
        for x in PIL.ImageSequence.Iterator(last().to_pil())
    ]
    assert frames == [((255, 0, 0), 30), ((0, 255, 0), 40), ((0, 0, 255), 30)]
    assert (last().suffix, last().width) == (".gif", 8)


def test_figure(writer, last):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figures = [pyplot.figure(figsize=(2, 1), dpi=50, facecolor=x) for x in ("red", "blue")]
    writer.add_figure("f", figures, 0)
    assert last().to_numpy()[25, [50, 150]].tolist() == [[255, 0, 0], [0, 0, 255]]
    assert not pyplot.fignum_exists(figures[0].number)


def test_foreign_forms(tmp_path):
    PIL.Image.fromarray(HWC).save(jpeg := io.BytesIO(), "JPEG")
    unsized = proto.Summary.Value(tag="old", image={"encoded_image_string": jpeg.getvalue()})
    batch = tensor(
        "new", "DT_STRING", [4], "images", string_val=[b"7", b"6", jpeg.getvalue(), b"junk"]
    )
    write_log(tmp_path, [event(0, unsized, batch)])
    values = list(eventio.read(tmp_path))
    assert [(x.width, x.height, x.index) for x in values] == [(7, 6, 0), (7, 6, 0), (7, 6, 1)]
    values[0].save(tmp_path / "same.jpeg")
    values[0].save(tmp_path / "converted.png")
    assert (tmp_path / "same.jpeg").read_bytes() == jpeg.getvalue()
    assert (tmp_path / "converted.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(eventio.DamagedFileError, match="'new'"):
        values[2].to_pil()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("noise", [2, 255])
def test_a_large_image_loses_nothing(writer, last, channels, noise):
    ramp = np.add.outer(np.arange(301), np.arange(257))[..., None]
    pixels = (ramp + np.random.default_rng(0).integers(0, noise, (301, 257, channels))).astype("u1")
    writer.add_image("a", pixels, dataformats="HWC")
    assert np.array_equal(np.atleast_3d(last().to_numpy()), pixels)
    png = encoding._quick_png(encoding.to_pil(pixels), *encoding._QUICK_SETTINGS[0])
    PIL.Image.open(io.BytesIO(png)).verify()
    assert np.array_equal(np.atleast_3d(PIL.Image.open(io.BytesIO(png))), pixels)


def test_a_map_of_labels_is_no_larger_than_pillow_makes_it(writer, last):
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (20, 3), np.uint8)[random.integers(0, 20, (256, 256))]
    writer.add_image("a", pixels)
    PIL.Image.fromarray(pixels).save(default := io.BytesIO(), "PNG")
    assert len(last().data) <= default.tell()
