from .accelerate import AccelerateTracker as AccelerateTracker
from .clu import CLUMetricWriter as CLUMetricWriter
from .keras import KerasCallback as KerasCallback
from .lightning import LightningLogger as LightningLogger
from .sb3 import SB3OutputFormat as SB3OutputFormat
from .transformers import TransformersCallback as TransformersCallback
