"""All that is used of pytest and xdist beyond their documented interfaces. test_internals.py pins it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import pytest


def worker_specs(config: pytest.Config) -> list[Any]:
    """What -n and --tx ask for."""
    import execnet
    from xdist.workermanage import parse_tx_spec_config

    return [execnet.XSpec(spec) for spec in parse_tx_spec_config(config)]


def workers_have_started(config: pytest.Config) -> bool:
    return bool(getattr(config.pluginmanager.get_plugin("dsession"), "nodemanager", None))


def give_workers(config: pytest.Config, arguments: Sequence[str]) -> None:
    """xdist hands its workers the arguments that pytest was invoked with."""
    config.invocation_params = dataclasses.replace(config.invocation_params, args=tuple(arguments))


def send_items(worker: Any, indices: Sequence[int]) -> None:
    worker.send_runtest_some(indices)
