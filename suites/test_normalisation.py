"""Softmax and the norms."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, Op, Rules, Tensor, declare, op
from ttconform.cases import TILE, BoundCall, Compute, Config, Sharded
from ttconform.cases.dtypes import tiles
from ttconform.limits import interleaved, takes
from ttconform.oracles import Model, Problem, composite
from ttconform.oracles.bounds import norms
from ttconform.oracles.bounds.engine import FACE
from ttconform.oracles.bounds.norms import Affine, Rows
from ttconform.oracles.references import general, networks
from ttconform.strategies import chance, dims, pick, shapes, tensors
from ttconform.vocabulary import CONFIGURABLE, EXACT_FLOATS

DTYPES = ("bfloat16", "float32", "bfloat8_b")
APPROXIMATE = Compute(fp32=False, approximate=True)


def along_dim(problem: Problem) -> Rows:
    return Rows(torch.atleast_1d(problem.inputs[0]), [problem.call.get(1, "dim", -1)])


softmaxed = norms.softmax(along_dim, lambda problem: Compute(fp32=problem.call.x.dtype == "float32", approximate=True))


@op(
    general.softmax,
    within=softmaxed,
    options=CONFIGURABLE,
    limits=[interleaved("must be on-device, interleaved")],
    family="softmax",
)
def test_softmax(draw: DrawFn) -> Any:
    x = draw(tensors(dtypes=DTYPES, layout="tile", low=-16, high=16))
    return x, draw(dims(x.rank))


def rows(draw: DrawFn) -> Any:
    sizes = shapes(min_rank=1 if chance(draw, 4) else 4, max_rank=5 if chance(draw, 4) else 4, min_size=1)
    return draw(tensors(sizes, dtypes=DTYPES, layout="tile", low=-16, high=16))


def masked_rows(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=4, max_rank=4, min_size=1), dtypes=DTYPES, layout="tile", low=-16, high=16))
    mask = tensors((x.shape[0], 1, 1, x.shape[3]), dtypes=["bfloat16"], layout="tile", low=-8, high=0)
    return x, pick(draw, (0.5, 0.125, 1.0)), draw(mask), {"numeric_stable": True}


def masking(scale: Callable[[Problem], float | None]) -> Model:
    """The logits are rounded once when they are scaled, and again when the mask is added."""

    def logits(problem: Problem) -> Rows:
        x, *mask = problem.inputs[:2]
        scaled, masked = networks.scaled_logits(x, scale(problem)), networks.scaled_logits(x, scale(problem), *mask)
        return Rows(masked, [-1], scaled.abs() + masked.abs())

    return norms.softmax(logits, lambda _: APPROXIMATE, factor=lambda problem: scale(problem) or 1)


fused = masking(lambda problem: problem.call.get(1, "scale"))
softmax = functools.partial(declare, family="softmax", effort=1 / 4)
IN_PLACE: Rules = {"in_place": True, "options": ["compute_kernel_config"]}
test_softmax_in_place = softmax("softmax_in_place", rows, lambda x: general.softmax(x), softmaxed, **IN_PLACE)
test_scale_mask_softmax = softmax(
    "scale_mask_softmax", masked_rows, networks.scale_mask_softmax, fused, options=CONFIGURABLE
)
test_scale_mask_softmax_in_place = test_scale_mask_softmax.but("scale_mask_softmax_in_place", **IN_PLACE)


def by_shards(shards: Sharded) -> Config:
    height, width = map(tiles, shards.shard)
    cores = {"compute_with_storage_grid_size": Config("CoreCoord", shards.grid)}
    return Config(
        "SoftmaxShardedMultiCoreProgramConfig", (), cores | {"subblock_w": 1, "block_h": height, "block_w": width}
    )


def fits_its_shards(call: BoundCall) -> bool:
    """it needs a scale, a mask of [1, 1, H, W], shards of whole rows on every core, and the program config of those"""
    x, config = call.x, call.kwargs.get("program_config")
    if not isinstance(x.memory, Sharded) or len(call.args) != 3 or config != by_shards(x.memory):
        return False
    is_full = (math.prod(x.memory.grid) - 1) * x.memory.shard[0] < x.plane[0]
    return is_full and x.memory.shard[1] == x.plane[1] and call.inputs[-1].shape == (1, 1, *x.shape[-2:])


def fitted_to_its_shards(call: BoundCall) -> Any:
    x, *rest = call.args
    if not isinstance(x.memory, Sharded):
        return *call.args, call.kwargs
    rest = [item.but(shape=(1, 1, *x.shape[-2:])) if isinstance(item, Tensor) else item for item in rest]
    return x, *rest, call.kwargs | {"program_config": by_shards(x.memory)}


def sharded_scores(draw: DrawFn) -> Any:
    heads, height, width = pick(draw, (1, 2, 3)), pick(draw, (32, 64)), pick(draw, (32, 64, 96, 40))
    rows = pick(draw, (height, TILE, heads * height))
    shards = Sharded("height", (heads * height // rows, 1), (rows, tiles(width) * TILE))
    x = draw(tensors((1, heads, height, width), dtypes=DTYPES, layout="tile", low=-16, high=16)).but(memory=shards)
    mask = draw(tensors((1, 1, height, width), dtypes=["bfloat16"], layout="tile", low=-8, high=0))
    return x, pick(draw, (0.5, 0.125, 1.0)), mask, {"program_config": by_shards(shards), "numeric_stable": True}


test_scale_causal_mask_hw_dims_softmax_in_place = test_scale_mask_softmax_in_place.but(
    "scale_causal_mask_hw_dims_softmax_in_place",
    draw=sharded_scores,
    requires=fits_its_shards,
    repair=fitted_to_its_shards,
    shards=True,
)


def scored_rows(draw: DrawFn) -> Any:
    x, scale, mask, _ = masked_rows(draw)
    return x, {"head_size": round(scale**-2), "attention_mask": mask}


as_masked = masking(lambda problem: (problem.call.get(1, "head_size") or 1) ** -0.5)
scores = functools.partial(softmax, draw=scored_rows, reference=networks.attention_softmax, within=as_masked)
test_attention_softmax = scores("transformer.attention_softmax")
test_attention_softmax_ = scores("transformer.attention_softmax_", in_place=True, options=())


def by_columns(problem: Problem) -> tuple[Rows, Affine]:
    kwargs, x = problem.kwargs, problem.inputs[0].double()
    weight, bias = (general.per_column(kwargs[key], x) if key in kwargs else None for key in ("weight", "bias"))
    affine = Affine(problem.call.get(1, "epsilon", 1e-12), weight, bias)
    if (residual := kwargs.get("residual_input_tensor")) is None:
        return Rows(x, [-1]), affine
    return Rows(x + residual, [-1], x.abs() + residual.abs()), affine


def padded_width(tensor: Tensor) -> int:
    """A ragged last shard is padded too."""
    width = tensor.plane[1]
    return width if isinstance(tensor.memory, str) else width + -width % tensor.memory.shard[1]


def misshapen_weight(call: BoundCall) -> bool:
    weights = [call.kwargs[key] for key in ("weight", "bias") if key in call.kwargs]
    return any(w.plane[1] != call.x.plane[1] if w.layout == "tile" else padded_width(w) != TILE for w in weights)


@op(
    general.rms_norm,
    within=norms.norm(by_columns, APPROXIMATE, centred=False),
    options=CONFIGURABLE,
    limits=[
        Limit("last padded dim must", misshapen_weight),
        Limit(
            "must also be sharded",
            lambda c: c.is_sharded and set(c.memories) != {c.x.memory} and "memory_config" in c.kwargs,
        ),
    ],
)
def test_rms_norm(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1), dtypes=DTYPES, layout="tile"))
    width, kwargs = x.shape[-1], dict[str, Any]()
    form = pick(draw, ("vector",) * 4 + ("row",) * 2 + ("folded",) * 2 + ("full",))
    shape = {"row": (1,) * (x.rank - 1) + (width,), "full": x.shape}.get(form, (width,))
    folded = form == "folded" and width and width % TILE == 0
    weights = tensors(
        (1, 1, tiles(width), TILE) if folded else shape, dtypes=DTYPES[:2], layout="row_major" if folded else "tile"
    )
    kwargs |= {key: draw(weights) for key in ("weight", "bias") if chance(draw, 2)}
    if chance(draw, 3):
        kwargs["epsilon"] = pick(draw, (1e-5, 1e-2, 1.0))
    if chance(draw, 6):
        kwargs["residual_input_tensor"] = draw(tensors(x.shape, like=x))
    return x, kwargs


def unlike_rows(call: BoundCall) -> bool:
    weights = [call.kwargs[key] for key in ("weight", "bias") if key in call.kwargs]
    return any(w.plane[0] != TILE or w.shape[-1:] != call.x.shape[-1:] for w in weights if w.layout == "tile")


test_layer_norm = test_rms_norm.but(
    "layer_norm",
    reference=networks.layer_norm,
    within=norms.norm(by_columns, Compute(approximate=True)),
    limits=[
        *test_rms_norm.promise.limits,
        Limit("last dim must match input's last dim", unlike_rows),
        Limit("must have identical shard spec", lambda call: call.is_sharded and len(set(call.memories)) > 1),
    ],
)


def by_groups(problem: Problem) -> tuple[Rows, Affine]:
    """Each face that holds some of a group's channels is one step of its sum."""
    groups = networks.grouped(problem.inputs[0], problem.kwargs["num_groups"])
    steps = -(-groups.shape[2] // FACE) * -(-groups.shape[4] // FACE)
    return Rows(groups, [1, 2, 4], steps=steps), Affine(problem.kwargs.get("epsilon", 1e-12))


def outside_tiles(call: BoundCall) -> bool:
    interleaved_rows = call.x.layout != "tile" and not call.is_sharded
    *_, pixels, channels = call.x.shape
    ragged = channels % TILE or (pixels % TILE and call.x.layout != "tile")
    return bool(interleaved_rows or call.x.shape[1] != 1 or ragged or not pixels * channels)


@op(
    networks.group_norm,
    # Its kernels take ttnn's legacy root, which in approximate mode is up to 6% low.
    within=norms.norm(by_groups, APPROXIMATE, low_root=norms.TABLE),
    options=["compute_kernel_config"],
    limits=[
        Limit("is a 4D tensor of shape [N, 1, H*W, C]", outside_tiles),
        Limit("H*W must be a multiple of the tile size", lambda call: call.x.shape[2] % TILE),
    ],
    effort=1 / 4,
)
def test_group_norm(draw: DrawFn) -> Any:
    shape = (pick(draw, (1, 1, 2)), 1, pick(draw, (32, 64, 256)), pick(draw, (32, 64, 96, 128)))
    given = {"num_groups": pick(draw, (1, 2, 4, 8)), "inplace": False} | ({"epsilon": 1e-5} if chance(draw, 2) else {})
    return draw(tensors(shape, dtypes=["bfloat16"], layout="tile")), given


def by_channels(problem: Problem) -> tuple[Rows, Affine]:
    given = problem.kwargs
    return Rows(problem.inputs[0], [0, 2, 3]), Affine(given.get("eps", 1e-5), given.get("weight"), given.get("bias"))


trained = norms.norm(by_channels, Compute(approximate=True))


def not_by_channel(call: BoundCall) -> bool:
    return call.x.rank != 4 or any(t.shape != (1, call.x.shape[1], 1, 1) for t in call.inputs[1:])


@op(
    networks.batch_norm,
    within=Model.chosen(
        lambda p: trained if p.kwargs.get("training") and p.call.x.rank == 4 else composite(4, inputs=2)
    ),
    options=(*CONFIGURABLE, "output"),
    limits=[Limit("interleaved, rank 4", not_by_channel)],
    effort=1 / 2,
)
def test_batch_norm(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=4, max_rank=4, min_size=1), dtypes=EXACT_FLOATS, layout="tile"))
    by_channel = functools.partial(tensors, (1, x.shape[1], 1, 1), like=x)
    given: dict[str, Any] = {key: draw(by_channel()) for key in ("weight", "bias") if chance(draw, 2)}
    if chance(draw, 3):
        return x, given | {"training": True}
    return x, given | {"running_mean": draw(by_channel()), "running_var": draw(by_channel(low=0.125))}


def normalize(name: str, axes: list[int]) -> Op:
    return declare(
        name,
        lambda draw: draw(tensors(shapes(min_rank=4, max_rank=4, min_size=2), dtypes=EXACT_FLOATS, layout="tile")),
        lambda x: networks.standardised(x, axes, 0),
        # ttnn builds it from `mean` and `sum`, which accumulate in float32.
        norms.norm(lambda problem: (Rows(problem.inputs[0], axes), Affine(0)), Compute()),
        limits=[takes("", ranks=[4])],
        effort=1 / 8,
    )


test_normalize_hw = normalize("normalize_hw", [2, 3])
test_normalize_global = normalize("normalize_global", [0, 1, 2, 3])
