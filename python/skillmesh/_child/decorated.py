"""The functions of a file that have `@skill`."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType

from .._answer import success
from .._errors import failure
from .._json import Json
from .._skills import discovery, signature
from .._skills.problems import InvalidInput, InvalidOutput
from .._skills.skill import Skill
from .code import Code, Function, lenient, no_data
from .results import Refusal, from_returned


def read_skills(module: ModuleType) -> tuple[list[Json], dict[str, Code]]:
    """What to tell the runner of each skill, and the code of the sound ones by label."""
    exported: list[Json] = []
    codes: dict[str, Code] = {}

    for label, found in discovery.skills_in(module).items():
        if isinstance(found, discovery.Fault):
            manifest: Json = failure("MANIFEST_INVALID", found.message)
        else:
            manifest, codes[label] = success(found.manifest), _code_of(found)
        exported.append({"label": label, "manifest": manifest})
    return exported, codes


def _optional(
    function: signature.Function | None, result_of: Callable[[object], Json] = from_returned
) -> Function | None:
    return Function(function.bind, function.is_async, result_of) if function else None


def _code_of(skill: Skill) -> Code:
    def parse(sent: Json) -> Json:
        try:
            return skill.parse(sent)
        except InvalidInput as error:
            # pydantic's messages are whole sentences, which read badly after "expected".
            details: Json = {"fields": [{**it, "kind": "invalid"} for it in error.problems]}
            raise Refusal(failure("INPUT_INVALID_FORMAT", str(error), details=details)) from None

    def result_of(returned: object) -> Json:
        result = from_returned(returned)
        try:
            return success(skill.dump(result["data"])) if result["ok"] else result
        except InvalidOutput as error:
            return failure("OUTPUT_INVALID", str(error))

    return Code(
        execute=Function(skill.execute.bind, skill.execute.is_async, result_of),
        check=_optional(skill.check),
        dry_run=_optional(skill.dry_run),
        compensate=_optional(skill.compensate, no_data),
        setup=lenient(skill.setup) if skill.setup else None,
        teardown=lenient(skill.teardown) if skill.teardown else None,
        parse=parse,
        changes=skill.as_judged,
    )
