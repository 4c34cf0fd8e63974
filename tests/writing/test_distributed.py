"""Arrays whose numbers may be on other ranks."""

import pytest

import eventio
from tests.support import python

pytestmark = pytest.mark.full

TWO_RANKS = """
import torch, torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, init_device_mesh

rank = int(os.fork() == 0)
dist.init_process_group("gloo", f"file://{args[0]}/store", rank=rank, world_size=2)
mesh = init_device_mesh("cpu", (2,))
lone = init_device_mesh("cpu", (2, 1), mesh_dim_names=("a", "b"))
weight = fully_shard(torch.nn.Linear(2, 4), mesh=mesh).weight
own = fully_shard(torch.nn.Linear(2, 4), mesh=lone["b"]).weight
whole = weight.full_tensor()
if not rank:  # a collective would hang, or be taken for the other rank's barrier
    with eventio.SummaryWriter(args[0]) as writer:
        writer.add_scalar("same", DTensor.from_local(torch.tensor(3.0), mesh, [Replicate()]))
        writer.add_histogram("whole", whole)
        writer.add_histogram("own", own)
        for part in (weight, DTensor.from_local(torch.tensor(3.0), mesh, [Partial()])):
            for log in (writer.add_scalar, writer.add_histogram, lambda a, b: writer.log({a: b})):
                try:
                    log("part", part)
                except eventio.InputError as error:
                    print(error)
dist.barrier()
os._exit(0) if rank else os.wait()
"""


def test_a_dtensor_is_taken_only_where_it_is_whole(tmp_path):
    errors = python(TWO_RANKS, tmp_path).stdout.splitlines()
    assert [x.startswith("tag 'part'") and "full_tensor()" in x for x in errors] == [True] * 6
    same, whole, own = eventio.read(tmp_path)
    assert (same.value, whole.count, own.count) == (3, 8, 8)


def test_a_tracer_is_refused_with_advice(writer, tmp_path):
    import jax

    for log in (writer.add_scalar, writer.add_image, lambda a, b: writer.log({a: b, "x": 1})):
        with pytest.raises(eventio.InputError, match=r"'t'.*jax\.debug\.callback"):
            jax.jit(lambda x, log=log: log("t", x))(1.0)
    jax.jit(lambda x: jax.debug.callback(lambda y: writer.add_scalar("t", y), x))(2.0)
    jax.effects_barrier()
    assert [x.value for x in eventio.read(tmp_path)] == [2]
