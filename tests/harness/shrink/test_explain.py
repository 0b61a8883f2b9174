"""What is said to matter to a fault, and the details that a report adds."""

from scripted import scripted

from ttconform import Op
from ttconform.cases import Case, CaseFile, Check, Finding, Judgement, Status, Symptom, Tensor, Verdict, Where
from ttconform.cases.files import writing
from ttconform.faults import evidence
from ttconform.faults.evidence import diagnosed
from ttconform.ops.plan import traits
from ttconform.ops.registry import declared
from ttconform.oracles import exact
from ttconform.shrink.descent import as_found
from ttconform.shrink.explain import explain


def explained(probe, case):
    judgement = probe(case, Where.NEW_PROCESS)
    assert judgement.verdict.is_fault
    seen = diagnosed(probe, as_found(probe, case, judgement))
    return seen.scope, seen.matters


def test_a_refusal_says_what_it_needs_and_quotes_the_documentation(dry):
    x = Tensor((33, 1), "bfloat16")
    case = Case.of("rms_norm", x, weight=x)
    scope, said = explained(dry, case)
    assert said["needs"] == "weight, weights in several rows, sizes like these"
    assert "shape" not in said["any"]
    assert "values" in said["any"]
    assert said["nearest that runs"] == "x = bfloat16 [32, 1] tile dram; y = bfloat16 [32, 1] tile dram"
    assert '"BFLOAT16, FLOAT32, BFLOAT8_B | TILE"' in said["documented"]
    assert not scope.holds(traits(Case.of("rms_norm", x), 0))
    assert explained(dry, case) == (scope, said)


def test_the_scope_leaves_out_what_passes(dry):
    x = Tensor((1, 1, 2, 32), "bfloat16")
    scope, said = explained(dry, Case.of("reshape_on_device", x, 1, 2, 1, 32))
    assert said["needs"].startswith("tile layout")
    assert (scope.layout, scope.dtype) == (("tile",), None)
    # The place of the error names its cause, so the axes along which nothing passed are free.
    assert (scope.edge, scope.rank) == (None, None)


def test_a_fault_in_values_names_a_case_that_passes(sim):
    scope, said = explained(sim, Case.of("pad", Tensor((2, 4), "float32", "row_major"), ((0, 1), (0, 4)), 7.0))
    assert said["needs"] == "float32, row_major layout"
    assert "bfloat16" not in scope.dtype
    assert said["where"] == "16 of 24 elements: all but rows 0 to 1, columns 0 to 3"
    assert said["nearest pass"] == "x = bfloat16 [2, 4] row_major dram"


def test_a_reference_with_no_source_costs_only_the_script(dry, monkeypatch):
    class Negation:
        def __call__(self, x):
            return -x

    monkeypatch.setitem(declared(), "neg", Op("neg", lambda draw: None, Negation(), exact))
    text = writing.dumps(CaseFile(Case.of("neg", Tensor((2,), "bfloat16"))))
    finding = Finding(
        status=Status.NEW, file="a", text=text, symptom=Symptom(Verdict.WRONG, "neg", Check.VALUES), message=""
    )
    evidence.add([finding], dry)
    assert finding.script.startswith("raise SystemExit(")
    assert finding.cell == "bfloat16 tile dram documented"


def test_an_explanation_is_a_record_of_what_was_varied():
    def in_float32_rows(case, *_):
        x = case.tensors["x"]
        return (
            Judgement(Symptom(Verdict.CRASH, "exp", Check.CALL))
            if (x.dtype, x.layout) == ("float32", "row_major")
            else None
        )

    probe, case = scripted(in_float32_rows), Case.of("exp", Tensor((2, 4), "float32", "row_major"))
    found = explain(probe, as_found(probe, case, in_float32_rows(case)))
    assert found.needs == {"dtype": ["float32"], "layout": ["row_major"]}
    assert {"memory", "values"} <= set(found.free) and found.scope.memory is None and found.nearest_passes
