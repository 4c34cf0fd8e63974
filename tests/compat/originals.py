"""What the comparisons with TensorBoard's readers share."""

import dataclasses

from tests.support import UNREADABLE_TO_PEERS

GETTERS = {
    "scalars": "Scalars",
    "histograms": "Histograms",
    "images": "Images",
    "audio": "Audio",
    "tensors": "Tensors",
}


def plain(item):
    if hasattr(item, "SerializeToString"):
        return item.SerializeToString()
    if dataclasses.is_dataclass(item):
        return {name: plain(x) for name, x in vars(item).items()}
    return repr(item) if isinstance(item, float | list) else item  # so that NaN is equal


def corpus_files(shared):
    files = [x for x in (shared / "corpus").rglob("*tfevents*") if x.is_file()]
    return [x for x in files if not any(name in x.parts for name in UNREADABLE_TO_PEERS)]
