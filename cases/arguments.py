"""What a call may be given: a scalar, a constant, an Argument, or a list of those.

A new kind is a subclass of Argument. Files, scripts, the device, tracing and shrinking all go by what it says here.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, Union

from msgspec import structs

from ttconform.cases.canonical import Data, fields
from ttconform.cases.dtypes import FORMATS
from ttconform.cases.tensors import Memory

Value = Union[None, bool, int, float, str, "Constant", "Argument", tuple["Value", ...]]


class Constant(str):
    """A dtype, a layout or a member of an enum. To an op's reference it is its spelling, such as "ttnn.float32"."""

    __slots__ = ()

    @classmethod
    def of(cls, name: str) -> "Constant":
        return cls(f"ttnn.{name}")

    @property
    def name(self) -> str:
        return self.removeprefix("ttnn.")

    @property
    def enum(self) -> str:
        return self.name.rpartition(".")[0]


LAYOUT_CONSTANTS = {"tile": Constant.of("TILE_LAYOUT"), "row_major": Constant.of("ROW_MAJOR_LAYOUT")}
_DTYPES = {Constant.of(name): name for name in FORMATS}
_LAYOUTS = {constant: name for name, constant in LAYOUT_CONSTANTS.items()}


def dtype_of(value: object) -> str | None:
    return _DTYPES.get(value) if isinstance(value, Constant) else None


def layout_of(value: object) -> str | None:
    return _LAYOUTS.get(value) if isinstance(value, Constant) else None


class Argument(Data, frozen=True):
    KEY: ClassVar[str] = ""  # a file has it as { KEY = { fields } }
    NOUN: ClassVar[str]
    KEYWORDS: ClassVar[tuple[str, ...]] = ()  # those that take this kind in every op
    TTNN: ClassVar[str] = ""  # the class that is built from its fields, and traced back to them
    NAMES: ClassVar[dict[str, str]] = {}  # that class's name for a field, where it differs
    UNHELD: ClassVar[tuple[str, ...]] = ()  # that class's flags that it has no field for

    def written(self) -> Any:
        return {self.KEY: fields(self)}

    def for_ttnn(self) -> Value:
        """In terms of scalars, constants and Configs, which the child builds and a script spells out."""
        return Config(self.TTNN, (), {self.NAMES.get(key, key): item for key, item in structs.asdict(self).items()})

    def for_torch(self) -> Any:
        """What an op's reference gets."""
        return self

    def plainest(self) -> "Argument":
        """With the default of each field that has one."""
        return type(self)(*structs.astuple(self)[: len(self.__struct_fields__) - len(self.__struct_defaults__)])


class Compound(Argument, frozen=True):
    """Its fields are arguments of the call themselves, as the items of a list are."""


class Reference(Argument, frozen=True):
    """A tensor of the case, or an earlier result."""

    NOUN = "a tensor"
    name: str

    def written(self) -> str:
        return f"${self.name}"


class OpenDevice(Argument, frozen=True):
    NOUN = "the device"

    def written(self) -> str:
        return "$device"


DEVICE = OpenDevice()


class Config(Argument, frozen=True):
    """An object of ttnn, with what its constructor is given."""

    KEY = "config"
    NOUN = "a config"
    config: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}

    def written(self) -> Any:
        return fields(self)

    def for_ttnn(self) -> Value:
        return self

    def for_torch(self) -> Any:
        return self.args

    def plainest(self) -> "Config":
        return self


class MemoryConfig(Argument, frozen=True):
    KEY = "memory"
    NOUN = "a memory config"
    KEYWORDS = ("memory_config", "output_mem_config", "output_memory_config")
    memory: Memory

    def written(self) -> Any:
        return fields(self)

    def for_ttnn(self) -> Value:
        if isinstance(spec := self.memory, str):
            return Constant.of("L1_MEMORY_CONFIG" if spec == "l1" else "DRAM_MEMORY_CONFIG")
        corners = Config("CoreCoord", (0, 0)), Config("CoreCoord", (spec.grid[0] - 1, spec.grid[1] - 1))
        cores = Config("CoreRangeSet", ((Config("CoreRange", corners),),))
        shards = Config("ShardSpec", (cores, spec.shard, Constant.of(f"ShardOrientation.{spec.orientation.upper()}")))
        layout = Constant.of(f"TensorMemoryLayout.{spec.sharded.upper()}_SHARDED")
        return Config("MemoryConfig", (layout, Constant.of(f"BufferType.{spec.buffer.upper()}"), shards))


class Compute(Argument, frozen=True):
    KEY = "compute"
    NOUN = "a compute config"
    KEYWORDS = ("compute_kernel_config", "compute_config")
    TTNN = "WormholeComputeKernelConfig"
    NAMES = {"fidelity": "math_fidelity", "fp32": "fp32_dest_acc_en", "approximate": "math_approx_mode"}
    UNHELD = ("packer_l1_acc", "dst_full_sync_en")
    fidelity: Literal["LoFi", "HiFi2", "HiFi3", "HiFi4"] = "HiFi4"
    fp32: bool = True
    approximate: bool = False

    def for_ttnn(self) -> Value:
        return Argument.for_ttnn(structs.replace(self, fidelity=Constant.of(f"MathFidelity.{self.fidelity}")))


class Complex(Compound, frozen=True):
    KEY = "complex"
    NOUN = "a complex tensor"
    real: Any
    imaginary: Any

    def written(self) -> Any:
        return {self.KEY: (self.real, self.imaginary)}

    def for_ttnn(self) -> Value:
        return Config("complex_tensor", (self.real, self.imaginary))

    def for_torch(self) -> Any:
        return self.written()


def kinds(base: type[Argument] = Argument) -> dict[str, type[Argument]]:
    """Those that a file has as tables, by key."""
    found = {base.KEY: base} if base.KEY else {}
    return found | {key: kind for each in base.__subclasses__() for key, kind in kinds(each).items()}


def typed(value: Any) -> Any:
    """A declaration may spell constants and tensors as a file does."""
    if type(value) is str and value.startswith("$"):
        return DEVICE if value == DEVICE.written() else Reference(value.removeprefix("$"))
    if type(value) is str and value.startswith("ttnn."):
        return Constant(value)
    if isinstance(value, Config):
        return Config(value.config, *map_leaves(typed, (value.args, value.kwargs)))
    return value


def for_torch(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(for_torch, value))
    if isinstance(value, dict):
        return {key: for_torch(item) for key, item in value.items()}
    return value.for_torch() if isinstance(value, Argument) else value


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, Compound):
        yield from leaves(structs.astuple(value))
    else:
        yield value


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return tuple([map_leaves(change, item) for item in value])
    if isinstance(value, Compound):
        return type(value)(*map_leaves(change, structs.astuple(value)))
    return change(value)


def traced_kinds() -> dict[str, tuple[str, list[str], tuple[str, ...]]]:
    """What the tracer, which cannot import this, reads from an object of each class of ttnn."""
    return {
        kind.TTNN: (key, [kind.NAMES.get(field, field) for field in kind.__struct_fields__], kind.UNHELD)
        for key, kind in kinds().items()
        if kind.TTNN
    }
