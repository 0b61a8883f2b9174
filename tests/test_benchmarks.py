"""The benchmarks are not run here, but they have to load."""

import importlib

from places import ROOT


def test_each_has_a_main_or_serves_one():
    names = {path.stem for path in (ROOT / "benchmarks").glob("*.py")} - {"bare"}  # which imports ttnn
    modules = {name: importlib.import_module(name) for name in names}
    helpers = {name for name, module in modules.items() if not hasattr(module, "main")}
    assert helpers == {"baseline", "common", "layers", "mutations", "watch"}
