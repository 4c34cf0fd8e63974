"""The tags under which `add_parameters` logs, for the writer and for the rules that read them.

    parameters/weight_rms/encoder.0.bias
    parameters/gradient_non_finite/encoder.0.bias
    parameters/weight_max/head.weight/shard_of_rank_3

The tensor's name comes last and is the user's own. So its words say nothing about what is measured,
even if a layer is called `loss_head`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

WEIGHT, GRADIENT = "weight", "gradient"
RMS, MAX, NON_FINITE = STATISTICS = "rms", "max", "non_finite"

_TAG = re.compile(
    rf"(|.*?/)parameters/({WEIGHT}|{GRADIENT})_({'|'.join(STATISTICS)})/(.*)", re.DOTALL
)


class ParameterTag(NamedTuple):
    quantity: str  # WEIGHT or GRADIENT
    statistic: str  # one of STATISTICS
    tensor: str
    prefix: str = ""  # such as a training's part, with its slash

    def __str__(self) -> str:
        return f"{self.prefix}parameters/{self.quantity}_{self.statistic}/{self.tensor}"


def parse(tag: str) -> ParameterTag | None:
    """Return what a tag says, or None if it is not one of these."""
    if "parameters/" not in tag or not (match := _TAG.fullmatch(tag)):
        return None
    prefix, quantity, statistic, tensor = match.groups()
    return ParameterTag(quantity, statistic, tensor, prefix)


def shard_name(tensor: str, rank: int) -> str:
    """Return the name of one rank's shard. Ranks that share a folder thus share no such tag."""
    return f"{tensor}/shard_of_rank_{rank}"
