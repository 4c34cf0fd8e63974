"""The core with no I/O. Every case is fed whole and in pieces, on both of its paths."""

import itertools
import random

import pytest
from hypothesis import given, strategies as st

from eventio import Damage, Limits, Reason, tfrecord
from eventio.tfrecord import splitter as splitter_module
from eventio.tfrecord.compression import StreamSplitter
from tests.support import cases, checksum, examples, header, record

PAYLOADS = [b"first", b"", b"x", bytes(40), b"fifth" * 60, b"last"]
RECORDS = [record(payload) for payload in PAYLOADS]
DATA = b"".join(RECORDS)
STARTS = [0, *itertools.accumulate(map(len, RECORDS))]
MANY = [b"record %d" % number for number in range(300)]
NESTED = b"before" + record(b"inner one") + record(b"inner two")


def decode_once(data, chunk, bulk):
    splitter = StreamSplitter("file", Limits(), bulk=bulk)
    feeds = (splitter.feed(data[start : start + chunk]) for start in range(0, len(data), chunk))
    payloads, damage = [], []
    for item in itertools.chain(itertools.chain.from_iterable(feeds), splitter.finish()):
        if isinstance(item, Damage):
            damage.append((item.offset, item.size, item.reason))
        else:
            payloads += (bytes(item.payload(index)) for index in range(len(item)))
    return payloads, damage


def decode(data, chunks=(7, 1500)):
    whole = decode_once(data, 1 << 30, bulk=True)
    assert decode_once(data, 1 << 30, bulk=False) == whole
    for chunk in chunks:
        assert decode_once(data, chunk, bulk=True) == whole
    return whole


def flipped(data, offset, bits=0x10):
    return data[:offset] + bytes([data[offset] ^ bits]) + data[offset + 1 :]


def framed(payloads):
    return b"".join(map(record, payloads))


def test_checksum_of_the_standard_test_vector():
    crc = 0xE3069283
    assert tfrecord.masked_crc32c(b"123456789") == ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


@given(st.lists(st.binary(max_size=300), max_size=60), st.integers(1, 4000))
def test_round_trip(payloads, chunk):
    data = b"".join(map(tfrecord.frame, payloads))
    assert data == framed(payloads)
    assert decode(data, [chunk]) == (payloads, [])


def test_every_small_length_and_some_large_ones():
    payloads = [bytes([size % 251]) * size for size in [*range(700), 65535, 65536, 300_000, 3]]
    assert decode(framed(payloads), [50_000]) == (payloads, [])


def test_cut_at_any_offset():
    for cut in range(len(DATA)):
        whole = sum(end <= cut for end in STARTS[1:])
        assert decode(DATA[:cut], [1]) == (PAYLOADS[:whole], [])


@pytest.mark.parametrize("bits", cases([0x01], [0x80, 0xFF]))
def test_any_byte_flipped(bits):
    for index, (start, end) in enumerate(itertools.pairwise(STARTS)):
        for offset in range(start, end):
            reason = Reason.BAD_HEADER if offset < start + 12 else Reason.BAD_CHECKSUM
            others = PAYLOADS[:index] + PAYLOADS[index + 1 :]
            assert decode(flipped(DATA, offset, bits)) == (others, [(start, end - start, reason)])


def test_one_call_verification_misses_no_flipped_byte():
    data = framed(MANY)
    for offset in range(len(framed(MANY[:100])), len(framed(MANY[:101]))):
        assert decode(flipped(data, offset), [])[0] == MANY[:100] + MANY[101:]


def test_block_of_zeros():
    data = bytearray(framed(MANY))
    data[1000:3000] = bytes(2000)
    payloads, [(offset, size, _)] = decode(bytes(data))
    assert payloads == [payload for payload in MANY if record(payload) in data]
    assert size + len(framed(payloads)) == len(data)
    assert offset <= 1000


def test_tail_of_zeros_is_damage():
    assert decode(DATA + bytes(4096)) == (PAYLOADS, [(len(DATA), 4096, Reason.BAD_HEADER)])


@pytest.mark.parametrize("appended", [MANY[:1], MANY[:3], MANY[:80]])
def test_files_joined_after_a_tear_at_any_offset(appended):
    torn = record(b"t" * 150)
    for cut in range(1, len(torn)):
        payloads, damage = decode(DATA + torn[:cut] + framed(appended), [64])
        assert payloads == PAYLOADS + appended
        assert [item[:2] for item in damage] == [(len(DATA), cut)]


def test_second_tear_within_the_span_of_the_first():
    data = record(bytes(2000))[:50] + framed(MANY[:9])[:-3] + framed(MANY[9:])
    payloads, damage = decode(data)
    assert (payloads, len(damage)) == (MANY[:8] + MANY[9:], 2)


@pytest.mark.parametrize("after", [[], [b"after"]])
@pytest.mark.parametrize("payload", [NESTED, NESTED + b"tail", NESTED + record(b"cut" * 99)[:20]])
def test_records_within_a_payload_do_not_fool_the_search(payload, after):
    outer = record(payload)
    assert decode(DATA + outer + framed(after)) == ([*PAYLOADS, payload, *after], [])
    for offset in range(len(outer)):
        payloads, damage = decode(DATA + flipped(outer, offset) + framed(after))
        assert payloads == PAYLOADS + after
        assert [item[:2] for item in damage] == [(len(DATA), len(outer))]


def test_length_that_claims_a_tebibyte():
    data = DATA + header(1 << 40) + DATA
    assert decode(data) == (PAYLOADS * 2, [(len(DATA), 12, Reason.TOO_LARGE)])


def test_sagemaker_constant_checksum():
    data = b"".join(header(len(x)) + x + checksum(b"0x12345678") for x in MANY)
    assert decode(data) == (MANY, [])


@pytest.mark.parametrize("length", [0x088B1F, 0x9C78, 0x0178])
def test_length_that_looks_like_a_compressed_stream(length):
    assert decode(record(bytes(length)), []) == ([bytes(length)], [])


@examples(st.data(), core=30, full=100)
def test_damage_accounts_for_every_byte_and_invents_nothing(data):
    stream = bytearray(framed(MANY))
    for _ in range(data.draw(st.integers(1, 6))):
        at, size = data.draw(st.integers(0, len(stream) - 200)), data.draw(st.integers(0, 80))
        stream[at : at + size] = data.draw(st.binary(max_size=80))
    payloads, damage = decode(bytes(stream), [data.draw(st.integers(20, 3000))])
    assert payloads == [payload for payload in MANY if record(payload) in stream]
    assert len(framed(payloads)) + sum(size for _, size, _ in damage) == len(stream)


@pytest.mark.parametrize(
    "junk",
    [random.Random(0).randbytes, bytes, lambda size: header(200_000) * (size // 12)],
    ids=["random", "zeros", "overlapping headers"],
)
def test_recovery_work_grows_linearly(junk, monkeypatch):
    from eventio.tfrecord import bulk

    examined = []
    for module, name in ((bulk, "find_headers"), (splitter_module, "masked_crc32c")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda x, real=real: examined.append(len(x)) or real(x))
    size = 8 << 20
    payloads, damage = decode_once(DATA + junk(size) + bytes(300_000) + DATA, 1 << 20, bulk=True)
    assert payloads == PAYLOADS * 2
    assert len(damage) == 1
    assert sum(examined) < 10 * size
