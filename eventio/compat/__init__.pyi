from . import event_accumulator as event_accumulator
from .event_accumulator import (
    AUDIO as AUDIO,
    COMPRESSED_HISTOGRAMS as COMPRESSED_HISTOGRAMS,
    DEFAULT_SIZE_GUIDANCE as DEFAULT_SIZE_GUIDANCE,
    HISTOGRAMS as HISTOGRAMS,
    IMAGES as IMAGES,
    SCALARS as SCALARS,
    STORE_EVERYTHING_SIZE_GUIDANCE as STORE_EVERYTHING_SIZE_GUIDANCE,
    TENSORS as TENSORS,
    EventAccumulator as EventAccumulator,
    summary_iterator as summary_iterator,
)
from .flax import FlaxSummaryWriter as FlaxSummaryWriter
from .patching import patch as patch
from .summary_reader import SummaryReader as SummaryReader
