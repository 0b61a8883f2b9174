"""What matters to a fault, in words."""

from ttconform.cases import Case, Label, Matters
from ttconform.cases.findings import Explanation
from ttconform.cases.tensors import SHARDINGS
from ttconform.reports.text import wording

NOUNS = {"dtype": "{}", "layout": "{} layout", "memory": "{} memory", "edge": "{} tile edges", "rank": "rank {}"}


def explained(case: Case, found: Explanation) -> Matters:
    needs = [_needed(axis, labels) for axis, labels in found.needs.items()]
    shape = "shape" if "rank" in found.free and not found.resized else "tile edges"
    said = {
        Label.NEEDS: ", ".join([*needs, *found.extras, *["sizes like these"] * found.needs_sizes]),
        Label.ANY: ", ".join(shape if axis == "edge" else axis for axis in found.free if axis != "rank"),
        Label.NEAREST_PASS if found.nearest_passes else Label.NEAREST_RUN: _difference(case, found.nearest),
        Label.NOTE: f"a case near this one could not be judged ({found.mishap[:200]})" * bool(found.mishap),
    }
    return {label: wording.plain(text) for label, text in said.items() if text}


def lines(said: Matters) -> list[str]:
    return [wording.plain(f"{label}: {text}.") for label, text in said.items()]


def _needed(axis: str, labels: list[str]) -> str:
    if axis == "values":
        return "these values"
    if labels == ["empty"]:
        return "an empty tensor"
    sharded = {name: f"{name}-sharded" for name in SHARDINGS}
    return NOUNS[axis].format(" or ".join(" with ".join(sharded.get(w, w) for w in one.split("+")) for one in labels))


def _difference(case: Case, other: Case | None) -> str:
    """The lines in which the other differs."""
    own = wording.case(case) if other and len(other.calls) == len(case.calls) else []
    return "; ".join(line for line in wording.case(other) if line not in own) if other else ""
