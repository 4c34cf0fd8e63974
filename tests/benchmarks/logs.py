"""The logs that the readers are timed on. Plain protobuf writes them, as the peers would."""

from pathlib import Path

import numpy as np

from eventio import proto
from eventio.tfrecord import RecordWriter, frame

TAGS = [f"train/metric_{number}" for number in range(10)]
NAME = "events.out.tfevents.1700000000.host"
START = 1.7e9


def write(folder, events):
    path = Path(folder, NAME)
    with RecordWriter(path) as writer:
        writer.write(proto.Event(wall_time=START, file_version="brain.Event:2").SerializeToString())
        for number, (step, values) in enumerate(events):
            event = proto.Event(wall_time=START + number / 1000, step=step)
            event.summary.value.extend(values)
            writer.write(event.SerializeToString())
    return path


def numbers(count):
    return np.random.default_rng(0).random(count, np.float32)


def points(count, tags=TAGS):
    for index, value in enumerate(numbers(count).tolist()):
        yield index // len(tags), tags[index % len(tags)], value


def simple(tag, value):
    return proto.Summary.Value(tag=tag, simple_value=value)


def plain(count, tags=TAGS):
    return ((step, [simple(tag, value)]) for step, tag, value in points(count, tags))


def tensors(count):
    for step, tag, number in points(count):
        value = proto.Summary.Value(tag=tag)
        value.tensor.dtype = proto.DataType.Value("DT_FLOAT")
        value.tensor.tensor_shape.SetInParent()
        value.tensor.tensor_content = np.float32(number).tobytes()
        value.metadata.plugin_data.plugin_name = "scalars"
        yield step, [value]


def grouped(count, tags=TAGS):
    for step, row in enumerate(numbers(count).reshape(-1, len(tags)).tolist()):
        yield step, list(map(simple, tags, row))


def image(size):
    picture = proto.Summary.Image(encoded_image_string=np.random.default_rng(size).bytes(size))
    return proto.Summary.Value(tag="image", image=picture)


def among_media(count):
    """A 1 kB histogram after every 100 scalars, and a 20 kB image after every 1,000."""
    counts = proto.HistogramProto(bucket_limit=range(60), bucket=range(60), num=1770, max=59)
    histogram, picture = proto.Summary.Value(tag="weights", histo=counts), image(20_000)
    for index, (step, values) in enumerate(plain(count), 1):
        yield step, values
        if index % 100 == 0:
            yield step, [histogram]
        if index % 1000 == 0:
            yield step, [picture]


def mostly_images(size):
    """Ten scalars after each image of about 500 kB."""
    pictures = [image(450_000 + 10_000 * number) for number in range(11)]
    for index, (step, values) in enumerate(plain(size // 50_000)):
        if index % 10 == 0:
            yield step, [pictures[step % 11]]
        yield step, values


def many_runs(folder, runs, count, tags=TAGS):
    data = write(Path(folder, "run0"), plain(count, tags)).read_bytes()
    for number in range(1, runs):
        Path(folder, f"run{number}").mkdir()
        Path(folder, f"run{number}", NAME).write_bytes(data)


def repeated(folder, count):
    """A large log, quickly: the same 100,000 points again and again."""
    path = write(folder, plain(100_000))
    data = path.read_bytes()
    header = frame(proto.Event(wall_time=START, file_version="brain.Event:2").SerializeToString())
    with path.open("ab") as stream:
        for _ in range(count // 100_000 - 1):
            stream.write(data[len(header) :])
    return path
