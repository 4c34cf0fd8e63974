"""Adapters for training frameworks. Each imports its framework when it is first used."""

from typing import TYPE_CHECKING

from eventio.lazy import lazy_exports

if TYPE_CHECKING:
    from eventio.integrations.accelerate import AccelerateTracker as AccelerateTracker
    from eventio.integrations.clu import CLUMetricWriter as CLUMetricWriter
    from eventio.integrations.keras import KerasCallback as KerasCallback
    from eventio.integrations.lightning import LightningLogger as LightningLogger
    from eventio.integrations.sb3 import SB3OutputFormat as SB3OutputFormat
    from eventio.integrations.transformers import TransformersCallback as TransformersCallback
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "accelerate": "AccelerateTracker",
            "clu": "CLUMetricWriter",
            "keras": "KerasCallback",
            "lightning": "LightningLogger",
            "sb3": "SB3OutputFormat",
            "transformers": "TransformersCallback",
        },
    )
