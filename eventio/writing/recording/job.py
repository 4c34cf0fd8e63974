"""This process's place in a job of Slurm or torchrun, as their environment variables tell it."""

from __future__ import annotations

import os
from typing import NamedTuple


class Job(NamedTuple):
    id: str | None
    rank: int | None
    local_rank: int | None  # among the processes of this machine
    node: int | None
    world_size: int | None


def this_job() -> Job:
    """Return this process's place in its job. What no variable tells is None.

    torchrun's ranks win over Slurm's, since one task of Slurm usually starts several of them.
    """
    torchrun_id = os.environ.get("TORCHELASTIC_RUN_ID")
    return Job(
        id=os.environ.get("SLURM_JOB_ID") or (None if torchrun_id == "none" else torchrun_id),
        rank=_number("RANK", "SLURM_PROCID"),
        local_rank=_number("LOCAL_RANK", "SLURM_LOCALID"),
        node=_number("GROUP_RANK", "NODE_RANK", "SLURM_NODEID"),
        world_size=_number("WORLD_SIZE", "SLURM_STEP_NUM_TASKS"),
    )


def name_shared_by_ranks() -> str | None:
    """Return what all ranks of this job have in common, or None if there is only one process."""
    if (this_job().world_size or 1) == 1:
        return None
    names = "SLURM_JOB_ID", "SLURM_STEP_ID", "TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"
    return repr([os.environ.get(name) for name in names])


def _number(*variables: str) -> int | None:
    texts = (os.environ.get(name, "") for name in variables)
    return next((int(text) for text in texts if text.isdecimal()), None)
