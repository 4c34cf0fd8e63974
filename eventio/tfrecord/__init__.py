"""Read and write any TFRecord file: plain, gzip or zlib."""

from eventio.tfrecord.files import RecordWriter, read_records
from eventio.tfrecord.framing import frame, masked_crc32c

__all__ = ["RecordWriter", "frame", "masked_crc32c", "read_records"]
