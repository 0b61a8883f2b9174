"""Logs the ttnn calls of a traced command. It is loaded there as `sitecustomize`.

That Python need not have ttconform, so this uses the standard library alone. Each event is one line, appended
before the next step is taken, so the log survives any death, and threads and processes can share it.
"""

import contextlib
import enum
import functools
import hashlib
import importlib.machinery
import importlib.util
import json
import numbers
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

LOG = "TTCONFORM_TRACE_LOG"
KINDS = "TTCONFORM_TRACE_KINDS"  # JSON: for a class of ttnn, its key in a file, its fields, and the flags that lack one
METHODS = ("reshape", "pad", "unpad", "pad_to_tile", "unpad_from_tile", "to", "cpu", "to_torch")  # no ops, but work
QUEUE = ("queue_id", "cq_id")


class Inexpressible(Exception):
    """What a call has that a case file cannot hold."""


def _kinds() -> Any:
    return json.loads(os.environ[KINDS])


class Describer:
    """One call's arguments as a case file spells them. It reads no values, so it never touches the device."""

    def __init__(self, ttnn: Any) -> None:
        self.ttnn, self.torch = ttnn, sys.modules.get("torch")
        self.tensors: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def argument(self, value: Any) -> Any:
        ttnn = self.ttnn
        if isinstance(value, ttnn.Tensor) or (self.torch and isinstance(value, self.torch.Tensor)):
            name = self._names.setdefault(id(value), f"tensor_{len(self._names)}")
            self.tensors[name] = self._tensor(value)
            return f"${name}"
        if isinstance(value, ttnn.DataType):
            return f"ttnn.{value.name.lower()}"
        if isinstance(value, enum.Enum) and getattr(ttnn, type(value).__name__, None) is type(value):
            return f"ttnn.{type(value).__name__}.{value.name}"
        if isinstance(value, str) and value.lower().startswith(("$", "ttnn.")):
            raise Inexpressible("a string that a case file would take for a tensor or a constant")
        if isinstance(value, (bool, str)):
            return value
        if isinstance(value, numbers.Real):
            return int(value) if isinstance(value, numbers.Integral) else float(value)
        if isinstance(value, (list, tuple, range, ttnn.Shape)):
            return [self.argument(item) for item in value]
        return self._config(value)

    def _config(self, value: Any) -> Any:
        if value is None:
            return {"none": True}
        if isinstance(value, self.ttnn.MeshDevice):
            return self._device(value)
        if isinstance(value, self.ttnn.MemoryConfig):
            return {"memory": self._memory(value)}
        for name, (key, fields, unheld) in _kinds().items():
            if isinstance(value, getattr(self.ttnn, name, ())):
                if flag := next((flag for flag in unheld if getattr(value, flag, False)), None):
                    raise Inexpressible(f"a {key} config with {flag}")
                return {key: {field: self.argument(getattr(value, field)) for field in fields}}
        raise Inexpressible(f"an argument of type {type(value).__name__}")

    def _device(self, device: Any) -> str:
        if device.get_num_devices() != 1:
            raise Inexpressible("a mesh of several devices")
        return "$device"

    def _tensor(self, tensor: Any) -> dict[str, Any]:
        shape = list(tensor.shape)
        if not isinstance(tensor, self.ttnn.Tensor):
            dtype = str(tensor.dtype).rpartition(".")[2]
            return {"shape": shape, "dtype": dtype, "layout": "row_major", "memory": "torch"}
        layout, memory = tensor.layout.name.lower(), "host"
        if not tensor.is_allocated():
            raise Inexpressible("a tensor that was deallocated")
        if tensor.storage_type() == self.ttnn.StorageType.DEVICE:
            self._device(tensor.device())
            memory = self._memory(tensor.memory_config())
        if layout == "tile":
            if list(tensor.tile.tile_shape) != [32, 32]:
                raise Inexpressible("tiles other than 32 by 32")
            whole = [size + -size % 32 for size in [1, 1, *shape][-2:]]
            if isinstance(memory, str) and list(tensor.padded_shape)[-2:] != whole and 0 not in shape:
                raise Inexpressible("a tensor with more padding than its tiles need")
        return {"shape": shape, "dtype": tensor.dtype.name.lower(), "layout": layout, "memory": memory}

    def _memory(self, config: Any) -> Any:
        buffer, spec = config.buffer_type.name.lower(), config.shard_spec
        if not config.is_sharded():
            return buffer
        if spec is None:
            raise Inexpressible("sharding with no two-dimensional shard spec")
        box = spec.grid.bounding_box()
        grid = [box.end.x + 1, box.end.y + 1]
        if spec.grid.num_cores() != grid[0] * grid[1]:
            raise Inexpressible("shards on cores that are no rectangle from (0, 0)")
        kind, orientation = config.memory_layout.name, spec.orientation.name
        return {"sharded": kind, "grid": grid, "shard": list(spec.shape), "orientation": orientation, "buffer": buffer}


class Tracer:
    def __init__(self, ttnn: Any, path: str) -> None:
        self.ttnn, self.path, self.told, self.local = ttnn, path, set[str](), threading.local()
        for kind in (ttnn.decorators.FastOperation, ttnn.decorators.Operation):
            kind.__call__ = self._wrapped(kind.__call__, "")
        for method in filter(lambda name: hasattr(ttnn.Tensor, name), METHODS):
            setattr(ttnn.Tensor, method, self._wrapped(getattr(ttnn.Tensor, method), f"Tensor.{method}"))
        self._log("imported", "", None)

    def _wrapped(self, function: Callable[..., Any], method: str) -> Callable[..., Any]:
        @functools.wraps(function)
        def traced(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
            name = method or owner.python_fully_qualified_name.removeprefix("ttnn.")
            inside = self.local.__dict__.setdefault("inside", [])
            # With logging on, ttnn passes a call from one of its wrappers to the other.
            if inside and (method or inside[-1] == name):
                return function(owner, *args, **kwargs)
            with self._call(name, inside, args, kwargs):
                return function(owner, *args, **kwargs)

        return traced

    @contextlib.contextmanager
    def _call(self, name: str, inside: list[str], args: Any, kwargs: dict[str, Any]) -> Iterator[None]:
        call = {"op": name, "inside": inside[:], **self._described(args, kwargs)}
        key = hashlib.sha256(json.dumps(call).encode()).hexdigest()[:12]
        self._log("enter", key, None if key in self.told else {**call, "site": self._site()})
        self.told.add(key)
        inside.append(name)
        try:
            yield
        except Exception as error:
            self._log("raise", key, f"{type(error).__name__}: {error}"[:4000])
            raise
        else:
            self._log("return", key, None)
        finally:
            inside.pop()

    def _described(self, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        describer = Describer(self.ttnn)
        try:
            given = describer.argument(args)
            named = {k: describer.argument(v) for k, v in kwargs.items() if v is not None and k not in QUEUE}
        except Inexpressible as error:
            return {"lacks": str(error)}
        except Exception as error:  # the traced program has to go on as it would have
            return {"lacks": f"an argument that could not be read ({type(error).__name__})"}
        return {"args": given, "kwargs": named, "tensors": describer.tensors}

    def _site(self) -> str:
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in (
            __name__,
            "ttnn",
            "contextlib",
        ):
            frame = frame.f_back
        return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"

    def _log(self, event: str, key: str, detail: object) -> None:
        # Opened each time: a program may close descriptors that it does not know, or outlive the log.
        with contextlib.suppress(OSError), open(self.path, "ab", buffering=0) as log:
            log.write(f"{json.dumps([event, key, detail])}\n".encode())


class Finder:
    """Starts the tracer as soon as the program has imported ttnn."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != "ttnn":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, Finder))
        spec: Any = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_trace(module: Any) -> None:
                load(module)
                if module.__name__ == "ttnn":
                    Tracer(module, os.environ[LOG])

            spec.loader.exec_module = load_and_trace
        return spec


def _start() -> None:
    if LOG in os.environ:
        sys.meta_path.insert(0, Finder())
    # The sitecustomize that this one hides still has to run.
    rest = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    if (spec := importlib.machinery.PathFinder.find_spec(__name__, rest)) and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _start()
