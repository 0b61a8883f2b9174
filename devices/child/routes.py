"""Running a case with nothing compiled or dispatched, to learn its route through ttnn. Runs in the child."""

from collections.abc import Callable
from typing import Any

import ttnn

from ttconform.cases import Stop, Tensor
from ttconform.devices.child import convert


def allocate(tensor: Tensor, device: Any) -> Any:
    dtype, layout = convert.lookup(tensor.dtype), convert.LAYOUTS[tensor.layout]
    return ttnn.allocate_tensor_on_device(
        ttnn.Shape(list(tensor.shape)), dtype, layout, device, convert.memory_config(tensor.memory)
    )


def captured(run: Callable[[], Stop | None]) -> tuple[Stop | None, tuple[str, ...]]:
    """How the run ended, and its device operations.

    The graph does not name an operation's program factory, but factories differ in their circular buffers.
    """
    ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NO_DISPATCH)
    ttnn.graph.disable_python_io_recording()
    stop = run()
    route, buffers = [], ""
    for node in ttnn.graph.end_graph_capture():
        kind, params = node["node_type"], node["params"]
        if kind == "circular_buffer_allocate":
            buffers += "s" if params["globally_allocated"] == "1" else "b"
        elif kind == "function_end" and params["name"].endswith("Operation"):
            route.append(f"{params['name'].removesuffix('Operation').removesuffix('Device')}:{buffers}")
            buffers = ""
    return stop, tuple(route)
