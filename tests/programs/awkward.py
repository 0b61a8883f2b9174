"""Calls that are hard to trace, and then one that kills the process."""

import os

import torch
import ttnn

assert os.environ["OWN_SITECUSTOMIZE"] == "ran"
assert {("OMPI_MCA_btl", "self"), ("TT_METAL_INSPECTOR_RPC", "0")} <= os.environ.items()  # no port opens
device = ttnn.open_device(device_id=0)


def tensor(*shape, dtype=torch.bfloat16, **options):
    return ttnn.from_torch(torch.zeros(shape, dtype=dtype), layout=ttnn.TILE_LAYOUT, device=device, **options)


x = tensor(32, 64)
for _ in range(3):
    ttnn.matmul(x, tensor(64, 32), core_grid=ttnn.CoreGrid(x=1, y=1))
    ttnn.deallocate(tensor(32, 64))
ttnn.add(x, x, memory_config=None)
ttnn.exp(input_tensor=x, memory_config=ttnn.L1_MEMORY_CONFIG)
ttnn.scatter(x, 0, tensor(32, 64, dtype=torch.int32), tensor(32, 64))
shards = ttnn.create_sharded_memory_config((32, 64), ttnn.CoreGrid(x=2, y=1), ttnn.ShardStrategy.WIDTH)
ttnn.neg(tensor(32, 64, memory_config=shards))
ttnn.softmax(x, dim=-1, compute_kernel_config=ttnn.WormholeComputeKernelConfig(math_fidelity=ttnn.MathFidelity.HiFi2))
x[:16].cpu()
empty = ttnn.from_torch(torch.zeros(0, dtype=torch.bfloat16), device=device)
ttnn.add(empty, empty)
