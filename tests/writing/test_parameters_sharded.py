"""`add_parameters` where two processes each hold a part of the model."""

import socket

import numpy as np
import pytest

import eventio
from eventio.model import parameter_tags
from tests.support import python

pytestmark = pytest.mark.full

TORCH = """
import torch, torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy, fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, init_device_mesh

rank = int(os.fork() == 0)
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
dist.init_process_group("gloo", f"file://{args[0]}/store", rank=rank, world_size=2)
mesh = init_device_mesh("cpu", (2,))

def model():
    layers = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1, bias=False))
    for parameter, values in zip(layers.parameters(), ([[1, 1], [2, 2]], [3, 4], [[5, 5]])):
        parameter.data = torch.tensor(values, dtype=torch.float32)
    return layers

def fsdp1(**options):
    return FullyShardedDataParallel(model(), device_id=torch.device("cpu"), **options)

models = {
    "ddp": torch.nn.parallel.DistributedDataParallel(model()),
    "fsdp2": fully_shard(model(), mesh=mesh),
    "fsdp1": fsdp1(use_orig_params=True),
    "flat": fsdp1(),
    "unsharded": fsdp1(use_orig_params=True, sharding_strategy=ShardingStrategy.NO_SHARD),
}
for each in models.values():
    each(torch.ones(1, 2)).sum().backward()
models["same"] = DTensor.from_local(torch.tensor(3.0), mesh, [Replicate()])
models["term"] = DTensor.from_local(torch.tensor(rank + 1.0), mesh, [Partial()])
writer = eventio.SummaryWriter(f"{args[0]}/run")
for turn in range(2):  # a collective would hang, or be taken for the other rank's barrier
    dist.barrier()
    for step in range(20 * (turn == rank)):
        if not rank:
            writer.add_scalar("loss", 1.0, step)
        writer.add_parameters(models, step)
with FullyShardedDataParallel.summon_full_params(models["fsdp1"]):
    if not rank:
        writer.add_parameters({"gathered": models["fsdp1"]}, 19)
dist.barrier()
writer.close()
os._exit(0) if rank else os.wait()
"""

JAX = """
rank = int(os.fork() == 0)
os.environ["JAX_PLATFORMS"], os.environ["JAX_NUM_CPU_DEVICES"] = "cpu", "2"
import jax, numpy as np
from jax.sharding import NamedSharding, PartitionSpec

jax.config.update("jax_cpu_collectives_implementation", None)  # which would open more ports
jax.distributed.initialize(
    args[1], 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=args[1]
)
mesh = jax.sharding.Mesh(np.reshape(jax.devices(), (2, 2)), ("process", "device"))
values = np.arange(1.0, 5.0)

def spread(*axes):
    sharding = NamedSharding(mesh, PartitionSpec(*axes))
    return jax.make_array_from_callback(values.shape, sharding, values.__getitem__)

model = {"same": spread(), "here": spread("device"), "half": spread("process")}
model["quarters"] = spread(("process", "device"))
if rank:  # alone, so that a collective would hang
    with eventio.SummaryWriter(args[0]) as writer, jax.set_mesh(mesh):
        writer.add_parameters(model, 0)
jax.distributed.shutdown()
os._exit(0) if rank else os.wait()
"""


def last_values(folder, quantity, statistic):
    tags = ((parameter_tags.parse(x.tag), x.value) for x in eventio.read(folder))
    return {tag.tensor: x for tag, x in tags if tag and tag[:2] == (quantity, statistic)}


def test_each_rank_of_torch_logs_what_it_holds(tmp_path):
    python(TORCH, tmp_path)
    whole = {"0.weight": 2, "0.bias": 4, "1.weight": 5}
    expected = {
        f"{x}.{name}": y for x in ("ddp", "unsharded", "gathered") for name, y in whole.items()
    }
    shards = {
        "fsdp2.0.weight": [1, 2],
        "fsdp2.0.bias": [3, 4],
        "fsdp2.1.weight": [5, None],
        "fsdp1.0.weight": [2, None],
        "fsdp1.0.bias": [3, 4],
        "fsdp1.1.weight": [None, 5],
        "flat._flat_param": [2, 5],
        "term": [1, 2],
    }
    for name, by_rank in shards.items():
        expected |= {f"{name}/shard_of_rank_{rank}": x for rank, x in enumerate(by_rank) if x}
    assert last_values(tmp_path, "weight", "max") == expected | {"same": 3}
    gradients = last_values(tmp_path, "gradient", "max")
    assert gradients["ddp.0.bias"] == gradients["fsdp1.0.bias/shard_of_rank_1"] == 5
    assert gradients["fsdp2.0.bias/shard_of_rank_0"] == 5
    (status,) = eventio.status(tmp_path)
    assert (status.state, status.step, status.restarts, status.findings) == ("finished", 19, 0, [])


def test_a_process_of_jax_logs_what_it_holds(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    python(JAX, tmp_path, address)
    whole, half = np.sqrt(30 / 4), np.sqrt(25 / 2)
    assert last_values(tmp_path, "weight", "rms") == pytest.approx(
        {
            "same": whole,
            "here": whole,
            "half/shard_of_rank_1": half,
            "quarters/shard_of_rank_1": half,
        }
    )
