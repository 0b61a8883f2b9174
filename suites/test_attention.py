"""Attention, and the ops that arrange its heads and cache its keys."""

import functools
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, Tensor, declare, op
from ttconform.cases import TILE, BoundCall
from ttconform.oracles import Model, Problem, regrouped
from ttconform.oracles.bounds.attention import Heads, attention
from ttconform.oracles.references import general, networks
from ttconform.strategies import chance, pick, tensors
from ttconform.vocabulary import CONFIGURABLE

DTYPES = ("bfloat16", "bfloat16", "bfloat8_b")
LENGTHS = (32, 32, 64, 128, 160, 1, 17, 33, 100)
SMALL: dict[str, Any] = {"low": -2, "high": 2}


def prefill(problem: Problem) -> Heads:
    q, k = problem.inputs[:2]
    if problem.kwargs.get("is_causal", True):
        return Heads(q, torch.ones(q.shape[-2], k.shape[-2]).double().tril().log())
    return Heads(q, problem.inputs[3]) if problem.inputs[3:] else Heads(q)


def decoding(problem: Problem) -> Heads:
    q, k = problem.inputs[:2]
    seen = torch.arange(k.shape[2]) <= torch.tensor(problem.kwargs["cur_pos"]).reshape(-1, 1, 1, 1)
    return Heads(q.permute(1, 2, 0, 3), seen.double().log(), lambda result: result.permute(2, 0, 1, 3))


def heads(draw: DrawFn, batch: int, length: int) -> Any:
    """The shape of the queries, then keys and values."""
    shared, width = pick(draw, (1, 1, 2)), pick(draw, (32, 32, 64, 128))
    k = draw(tensors((batch, shared, length, width), dtypes=DTYPES, layout="tile", memory="dram", **SMALL))
    return (batch, shared * pick(draw, (1, 2, 4)), length, width), k, draw(tensors(k.shape, like=k, memory="dram"))


def scaling(draw: DrawFn) -> dict[str, Any]:
    return {"scale": pick(draw, (0.125, 0.0625))} if chance(draw, 3) else {}


def unlike_lengths(call: BoundCall) -> bool:
    return any(tensor.rank != 4 or tensor.shape[2] != call.x.shape[2] for tensor in call.inputs)


@op(
    networks.attention,
    name="transformer.scaled_dot_product_attention",
    within=attention(prefill),
    options=CONFIGURABLE,
    limits=[Limit("[b x nkv x s x dh]", unlike_lengths)],
    effort=1 / 2,
)
def test_scaled_dot_product_attention(draw: DrawFn) -> Any:
    shape, k, v = heads(draw, pick(draw, (1, 1, 2)), pick(draw, LENGTHS))
    given = scaling(draw) | ({"is_causal": False} if chance(draw, 2) else {})
    if "is_causal" in given and chance(draw, 2):
        masks = (pick(draw, (1, shape[0])), pick(draw, (1, shape[1])), shape[2], shape[2])
        given["attn_mask"] = draw(tensors(masks, like=k, memory="dram", low=-4, high=0))
    return draw(tensors(shape, like=k, **SMALL)), k, v, given


@op(
    networks.attention_decode,
    name="transformer.scaled_dot_product_attention_decode",
    within=attention(decoding),
    options=CONFIGURABLE,
    effort=1 / 4,
)
def test_scaled_dot_product_attention_decode(draw: DrawFn) -> Any:
    (batch, count, length, width), k, v = heads(draw, pick(draw, (4, 3, 8, 2)), pick(draw, (32, 64, 128, 256)))
    q = draw(tensors((1, batch, count, width), dtypes=["bfloat16"], layout="tile", memory="dram", **SMALL))
    return q, k, v, {"cur_pos": [pick(draw, (0, 5, 31, length // 2, length - 1)) for _ in range(batch)]} | scaling(draw)


@op(networks.concatenate_heads, name="transformer.concatenate_heads", within=regrouped, effort=1 / 4)
def test_concatenate_heads(draw: DrawFn) -> Any:
    shape = (pick(draw, (1, 2)), pick(draw, (1, 2, 3)), pick(draw, LENGTHS), pick(draw, (32, 32, 64, 16)))
    return draw(tensors(shape, dtypes=(*DTYPES, "float32"), layout="tile"))


@op(
    networks.split_heads,
    name="transformer.split_query_key_value_and_split_heads",
    within=regrouped,
    limits=[Limit("For the sharded implementation", lambda call: call.is_sharded)],
    sharding=False,  # a sharded input holds its heads in another order
    effort=1 / 4,
)
def test_split_query_key_value_and_split_heads(draw: DrawFn) -> Any:
    count = pick(draw, (1, 2, 4))
    given = {"num_heads": count} | ({"transpose_key": False} if chance(draw, 2) else {})
    shape = (pick(draw, (1, 2)), pick(draw, LENGTHS), 3 * count * pick(draw, (32, 32, 64)))
    return draw(tensors(shape, dtypes=(*DTYPES, "float32"), layout="tile")), given


def cache(draw: DrawFn, users: int) -> Tensor:
    shape = (users, pick(draw, (1, 2)), pick(draw, (32, 64, 128)), pick(draw, (32, 64)))
    return draw(tensors(shape, dtypes=DTYPES, layout="tile"))


def prompt(draw: DrawFn) -> Any:
    kept = cache(draw, pick(draw, (1, 2, 3)))
    users, count, length, width = kept.shape
    start = pick(draw, range(0, length, TILE))
    tokens = draw(tensors((1, count, pick(draw, range(TILE, length - start + 1, TILE)), width), like=kept))
    return kept, tokens, pick(draw, range(users)), {"update_idx": start} if start else {}


def next_tokens(draw: DrawFn) -> Any:
    kept = cache(draw, pick(draw, (32, 1, 8, 16)))
    users, count, length, width = kept.shape
    offset = {"batch_offset": pick(draw, (0, 1, TILE - users))} if users < TILE else {}
    return kept, draw(tensors((1, count, TILE, width), like=kept)), pick(draw, (0, 1, 17, length - 1)), offset


def inside_tiles(call: BoundCall) -> bool:
    sides = (size for tensor in call.inputs for size in tensor.shape[-2:])
    return any(size % TILE for size in (*sides, call.kwargs.get("update_idx", 0)))


caching = functools.partial(
    declare,
    within=Model(regrouped.slack, moves=True),
    options=(),
    limits=[Limit("(tile-aligned)", inside_tiles)],
    in_place=True,
    family="cache",
    effort=1 / 8,
)
test_fill_cache = caching("fill_cache", prompt, general.filled_cache)
test_fill_cache_for_user_ = caching("kv_cache.fill_cache_for_user_", prompt, general.filled_cache)
test_update_cache = caching("update_cache", next_tokens, general.updated_cache)
test_update_cache_for_token_ = caching("kv_cache.update_cache_for_token_", next_tokens, general.updated_cache)
