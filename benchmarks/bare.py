"""A bare ttnn loop, for overhead.py: prints seconds a call, with a case's transfers and with the fewest."""

import json
import sys
import time

import torch
import ttnn

TILE = ttnn.TILE_LAYOUT


def main() -> None:
    device = ttnn.open_device(device_id=0)
    guard = ttnn.from_torch(torch.ones(device.dram_grid_size().x, 16, dtype=torch.int32))
    for line in sys.stdin:
        op, shape, operands, arguments, count = json.loads(line)
        poison = ttnn.from_torch(torch.ones(shape), dtype=ttnn.bfloat16, layout=TILE)
        times = []
        for checked in (True, True, False):  # the first builds the kernels
            start = time.monotonic()
            for _ in range(count):
                made = [ttnn.from_torch(torch.randn(shape).bfloat16(), layout=TILE) for _ in range(operands)]
                inputs = [ttnn.to_device(tensor, device) for tensor in made]
                placed = [ttnn.to_device(tensor, device) for tensor in (guard, poison) * 2 * checked]
                for tensor in placed[1::2]:
                    ttnn.deallocate(tensor)
                result = getattr(ttnn, op)(*inputs, *arguments)
                for tensor in (result, *inputs * 2 * checked, *placed[::2]):
                    ttnn.to_torch(tensor)
            times.append((time.monotonic() - start) / count)
        print("seconds", *times[1:], flush=True)


if __name__ == "__main__":
    main()
