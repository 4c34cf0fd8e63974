"""Other libraries' interfaces, for code that should switch to eventio with one import."""

from typing import TYPE_CHECKING

from eventio.lazy import lazy_exports

if TYPE_CHECKING:
    from eventio.compat import event_accumulator as event_accumulator
    from eventio.compat.event_accumulator import (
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
    from eventio.compat.flax import FlaxSummaryWriter as FlaxSummaryWriter
    from eventio.compat.patching import patch as patch
    from eventio.compat.summary_reader import SummaryReader as SummaryReader
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "event_accumulator": """
                EventAccumulator summary_iterator AUDIO COMPRESSED_HISTOGRAMS HISTOGRAMS IMAGES
                SCALARS TENSORS DEFAULT_SIZE_GUIDANCE STORE_EVERYTHING_SIZE_GUIDANCE
            """,
            "flax": "FlaxSummaryWriter",
            "patching": "patch",
            "summary_reader": "SummaryReader",
        },
        subpackages=("event_accumulator",),
    )
