import gzip
import zlib

import pytest

import eventio
from eventio import Limits, Reason
from eventio.tfrecord import RecordWriter, read_records
from tests.support import record

PAYLOADS = [b"record %d" % number * 9 for number in range(3000)]
DATA = b"".join(map(record, PAYLOADS))


def read(path, **options):
    damage = []
    return list(read_records(path, on_damage=damage.append, **options)), damage


@pytest.mark.parametrize(
    ("compression", "expand"), [(None, bytes), ("gzip", gzip.decompress), ("zlib", zlib.decompress)]
)
def test_round_trip(tmp_path, compression, expand):
    with RecordWriter(path := tmp_path / "data", compression) as writer:
        for payload in PAYLOADS:
            writer.write(payload)
        writer.flush()
        assert read(path) == (PAYLOADS, [])
    assert expand(path.read_bytes()) == DATA
    assert read(path) == (PAYLOADS, [])


def test_concatenated_gzip_members(tmp_path):
    (path := tmp_path / "data").write_bytes(gzip.compress(DATA) * 2 + bytes(9000))
    assert read(path) == (PAYLOADS * 2, [])


def test_broken_gzip_gives_all_that_precedes_the_fault(tmp_path):
    deflater = zlib.compressobj(wbits=31)
    sound = deflater.compress(DATA) + deflater.flush(zlib.Z_FULL_FLUSH)
    (path := tmp_path / "data").write_bytes(sound + b"\xff" * 100)
    payloads, [damage] = read(path)
    assert (payloads, damage.reason) == (PAYLOADS, Reason.BAD_COMPRESSION)


def test_writer_refuses_to_overwrite_unless_told(tmp_path):
    (path := tmp_path / "data").write_bytes(DATA)
    with pytest.raises(eventio.InputError, match="overwrite"):
        RecordWriter(path)
    assert path.read_bytes() == DATA
    RecordWriter(path, overwrite=True).close()
    assert path.read_bytes() == b""


def test_writer_refuses_what_the_reader_would(tmp_path):
    limits = Limits(record_bytes=100_000, expansion=2)
    with RecordWriter(path := tmp_path / "data", "gzip", limits=limits) as writer:
        with pytest.raises(eventio.InputError, match="record_bytes"):
            writer.write(bytes(100_001))
        writer.write(bytes(90_000))
        with pytest.raises(eventio.InputError, match="expansion"):
            writer.write(bytes(90_000))
    assert read(path, limits=limits) == ([bytes(90_000)], [])


def test_limit_can_be_raised(tmp_path):
    (path := tmp_path / "data").write_bytes(DATA + record(b"x" * 500) + DATA)
    payloads, [damage] = read(path, limits=Limits(record_bytes=499))
    assert (payloads, damage.reason) == (PAYLOADS * 2, Reason.TOO_LARGE)
    assert len(read(path, limits=Limits(record_bytes=500))[0]) == 6001
