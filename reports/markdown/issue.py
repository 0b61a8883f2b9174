"""A bug report in Markdown, under the headings of tt-metal's bug report form."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ttconform.cases import CaseFile, Label, Matters, Seen, Verdict
from ttconform.cases.causes import Cause
from ttconform.reports.markdown.escaping import block, code
from ttconform.reports.text import wording

KINDS = {
    Verdict.WRONG: "Wrong results",
    Verdict.CRASH: "Crash",
    Verdict.HANG: "Hang",
    Verdict.REFUSED: "Functional bug",
}
HARDWARE = {
    "card": "A {chip} card.",
    "sim": "No card: seen on ttsim, simulating {chip}, in slow dispatch mode.",
    "dry": "No card: seen on ttnn's mock {chip} device, which runs the host code and no kernel.",
}


class Origin(NamedTuple):
    """Where in ttnn a fault comes from."""

    cause: Cause | None
    route: Sequence[str]
    kernels: Sequence[str]
    excluded: str  # why the documentation does not allow the call, if it does not


def render(
    record: CaseFile, origin: Origin, *, said: Matters, expected: str, script: str, versions: Mapping[str, str]
) -> str:
    """Text from the file or from ttnn stands only in code spans and blocks."""
    seen = record.seen
    assert seen
    told = "\n".join(wording.plain(f"{label}: {text}") for label, text in said.items() if label is not Label.DOCUMENTED)
    cause = " ".join(filter(None, (of.title, of.reason, of.source))) if (of := origin.cause) else ""
    excluded = [
        "The documentation excludes this call, so an exception would do:",
        block(wording.plain(origin.excluded)),
    ]
    sections = {
        "Component / Area": [code(f"ttnn.{seen.op}"), *_places(seen, origin)],
        "Issue type": [KINDS.get(seen.verdict, "Other unexpected behavior")],
        "Observed behavior": [
            block("\n".join(wording.case(record.case, seen.call))),
            block(wording.plain(seen.message)),
            *(["The likely cause:", block(wording.plain(cause))] if cause else []),
            *(["Varying one thing at a time:", block(told)] if told else []),
        ],
        "Expected behavior": [
            expected,
            *(excluded if origin.excluded else []),
            *(
                ["The op's documentation allows the call:", block(said[Label.DOCUMENTED])]
                if Label.DOCUMENTED in said
                else []
            ),
        ],
        "Steps to reproduce": [
            "Save this as `repro.py` and run `python repro.py`. It needs torch and ttnn alone, makes its own input,"
            " and exits with 0 only if the fault is absent.",
            block(script, "python"),
            "Frequency: " + ("once; it did not recur." if seen.flaky else "it recurs in a new process."),
        ],
        "Versions": ["\n".join(f"- {name}: {code(version)}" for name, version in versions.items())],
        "Hardware": [_hardware(seen)],
        "Is this a regression?": ["Unknown"],
    }
    parts = [f"# [ttnn]: {code(f'ttnn.{seen.op}')} {wording.verb(seen.symptom)}"]
    parts += [part for heading, body in sections.items() for part in (f"### {heading}", *body)]
    return "\n\n".join(parts) + "\n"


def _places(seen: Seen, origin: Origin) -> list[str]:
    named = {
        "Likely place": [blame] if origin.cause and (blame := origin.cause.blame) != seen.place else [],
        "Raised in": [seen.place],
        "Device operations": origin.route,
        "Kernels": origin.kernels,
    }
    lines = [f"- {label}: {', '.join(map(code, names))}" for label, names in named.items() if any(names)]
    return ["\n".join(lines)] if lines else []


def _hardware(seen: Seen) -> str:
    chip = seen.chip if seen.chip.isalnum() else code(seen.chip)
    text = HARDWARE.get(seen.device, "A {chip} device.").format(chip=chip)
    return text + " ttnn's mock device shows it too, so the fault is in host code." * (
        seen.dry and seen.device != "dry"
    )
