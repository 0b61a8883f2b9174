"""The file of a new fault. It is on disk from the moment that the fault is seen."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ttconform.cases import Case, CaseFile, Finding, Judgement, Scope, Seen, Stack, Status
from ttconform.cases.files import atomic, reading, writing
from ttconform.cases.files.migration import FLAKY
from ttconform.cases.files.words import BadFile
from ttconform.cases.scope import ceiling
from ttconform.mutate import ranges
from ttconform.ops.declaration import BrokenDeclaration
from ttconform.ops.plan import traits


def widened(scope: Scope, case: Case, judgement: Judgement) -> Scope:
    return replace(scope.including(traits(case, judgement.call)), ceiling=max(scope.ceiling, ceiling(judgement.loss)))


@dataclass(eq=False)
class NewFault:
    case: Case
    judgement: Judgement
    seen: Seen
    scope: Scope
    folder: Path  # where its file lies until the search ends
    is_shrunk: bool
    hits: int = 1
    routes: set[frozenset[str]] = field(default_factory=set)

    @classmethod
    def saved(
        cls, case: Case, judgement: Judgement, stack: Stack, out: Path, *, shrunk: bool = False, flaky: bool = False
    ) -> "NewFault":
        scope, folder = (
            Scope.around(traits(case, judgement.call)),
            "flaky" if flaky else "pending" if shrunk else "unshrunk",
        )
        seen = replace(Seen.of(judgement, stack, dry=stack.device == "dry", scope=scope), flaky=flaky)
        new = cls(case, judgement, seen, scope, out / folder, shrunk)
        try:
            reading.parse(text := writing.dumps(new.record))
        except BadFile as error:
            raise BrokenDeclaration(f"a case was drawn that no file can hold ({error}): {case}") from None
        with contextlib.suppress(OSError):  # the finding still reaches the terminal
            atomic.write(new.path, text)
        return new

    @property
    def record(self) -> CaseFile:
        return CaseFile(self.case, FLAKY * self.seen.flaky, seen=replace(self.seen, scope=self.scope))

    @property
    def path(self) -> Path:
        return self.folder / writing.file_name(self.record)

    def fold(self, case: Case, judgement: Judgement) -> None:
        self.scope = widened(self.scope, case, judgement)
        if self.scope.values is not None:
            self.scope = replace(self.scope, values=ranges.around(case, judgement, self.scope.values))
        self.hits += 1

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()

    def finish(self, regressions: Path) -> Finding:
        """Write the file, now that its scope is complete. A run adds regression files and never edits one."""
        text, message = writing.dumps(self.record), self.judgement.message
        path = regressions / self.path.name if self.is_shrunk else self.path
        try:
            if not self.is_shrunk or not path.exists():
                atomic.write(path, text)
            if path != self.path:
                self.discard()
        except OSError as error:
            message, path = f"{message} (not saved as {path}: {error.strerror})", self.path
            with contextlib.suppress(OSError):
                atomic.write(path, text)
        return Finding(
            status=Status.FLAKY if self.seen.flaky else Status.NEW,
            file=str(path),
            text=text,
            symptom=self.judgement.symptom,
            message=message,
            misses=self.judgement.misses,
            hits=self.hits,
            saved=os.path.exists(path),
        )
