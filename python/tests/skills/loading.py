import importlib.util
import textwrap
from types import ModuleType

from skillmesh._json import decode, encode
from skillmesh._skills.discovery import Fault, skills_in

CTX = object()


def entry_of(function):
    module = ModuleType("skills")
    module.function = function
    (entry,) = skills_in(module).values()
    return entry


def skill_of(function):
    entry = entry_of(function)
    assert not isinstance(entry, Fault), entry.message
    return entry


def fields_of(function):
    return skill_of(function).manifest["input_schema"]["properties"]


def call(function, sent):
    """What a runner does with a call. The input may be JSON text."""
    skill = skill_of(function)
    arguments = skill.parse(decode(sent) if isinstance(sent, str) else sent)
    return decode(encode({"data": skill.dump(skill.execute.bind(arguments, CTX)())}))["data"]


def load(folder, source, name="skills"):
    path = folder / f"{name}.py"
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
