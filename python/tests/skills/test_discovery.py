import sys

import pytest

from skillmesh._skills.discovery import Fault, skills_in

from .loading import CTX, load


def run(skill, **sent):
    return skill.execute.bind(skill.parse(sent), CTX)()


def test_it_finds_what_a_file_defines_imports_and_collects(tmp_path, monkeypatch):
    library = """
        from skillmesh import skill

        def make(name):
            return skill(name=name)(lambda: name)

        imported, not_imported = make("imported"), make("not_imported")
        GROUPS = {"a": [make("listed"), imported], "b": (make("in_tuple"),)}
    """
    monkeypatch.setitem(sys.modules, "library", load(tmp_path, library, "library"))
    source = """
        from library import GROUPS, imported
        from skillmesh import skill

        class Proxy:
            def __getattribute__(self, name):
                raise RuntimeError("outside of a request")

            def __call__(self): ...

        request = Proxy()

        @skill(version="10.0.0")
        def quote():
            return "later"

        @skill(version="9.0.0")
        def quote():
            return "earlier"

        alias = quote

        def helper(): ...
    """
    found = {label: run(it) for label, it in skills_in(load(tmp_path, source)).items()}
    assert found == {
        "imported": "imported",
        "listed": "listed",
        "in_tuple": "in_tuple",
        "quote": "earlier",
        "quote(2)": "later",
    }


def test_methods_wrappers_and_partials(tmp_path):
    source = '''
        import functools
        from skillmesh import skill

        def loud(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs).upper()
            return wrapper

        @skill
        @loud
        def below(word: str): return word

        @loud
        @skill
        def above(word: str): return word

        @skill
        def plain(word: str): return word

        for_another_use = loud(plain)

        class Shop:
            mark = "!"

            @skill
            def marked(self, word: str): return word + self.mark

            def bound(self, word: str): return self.mark + word

            def __call__(self, word: str): return word * 2

        shop = Shop()
        marked = shop.marked
        skill(shop.bound)
        skill(shop, name="callable")

        def fetch(word: str, key: str, **options):
            """Fetches."""
            return word + key

        skill(functools.partial(fetch, key="-secret"), name="partial")
        skill(loud(functools.partial(fetch, key="-secret")), name="wrapped")
    '''
    skills = skills_in(load(tmp_path, source))
    assert {label: run(it, word="a") for label, it in skills.items()} == {
        "below": "A",
        "above": "A",
        "plain": "a",
        "marked": "a!",
        "bound": "!a",
        "callable": "aa",
        "partial": "a-secret",
        "wrapped": "A-SECRET",
    }
    for partial in (skills["partial"], skills["wrapped"]):
        assert partial.manifest["description"] == "Fetches."
        assert "secret" not in str(partial.manifest)
        with pytest.raises(Exception, match="key: no such field"):
            run(partial, word="a", key="mine")


def test_hints_in_quotes(tmp_path, monkeypatch):
    source = """
        from __future__ import annotations
        from typing import TYPE_CHECKING
        from pydantic import BaseModel
        from skillmesh import skill

        if TYPE_CHECKING:
            from sqlite3 import Connection
            from skillmesh import Context

        @skill
        def later(order: Order | None, call: Context[Connection]) -> int:
            return order.count

        class Order(BaseModel):
            count: int

        def make():
            class Local(BaseModel):
                size: int

            @skill
            def local(it: Local):
                return it.size

        make()
    """
    skills = skills_in(load(tmp_path, source))
    assert run(skills["later"], order={"count": 2}) == 2
    assert run(skills["local"], it={"size": 3}) == 3


def test_a_fault_stops_no_other_skill(tmp_path):
    source = """
        import socket
        from typing import Callable, Iterable
        from pydantic import BaseModel
        from skillmesh import skill

        class Unfinished(BaseModel):
            part: "Absent"

        @skill
        def streams(): yield 1
        @skill
        async def streams_later(): yield 1
        @skill
        def adds(*numbers: int): ...
        @skill
        def sends(text: str, to: socket.socket): ...
        @skill
        def calls(back: Callable[[], None]): ...
        @skill
        def opens() -> socket.socket: ...
        @skill
        def lazy(rows: dict[str, Iterable[int]]): ...
        @skill
        def empty() -> list[BaseModel]: ...
        @skill
        def unknown(it: "Absent"): ...
        @skill
        def unfinished(it: Unfinished): ...

        @skill
        class Shop:
            @skill
            def method(self): ...

        @skill
        def works(): return 1
    """
    skills = skills_in(load(tmp_path, source))
    assert run(skills.pop("works")) == 1

    expected = {
        "streams": "a skill cannot yield",
        "streams_later": "a skill cannot yield",
        "adds": "*numbers: an input has only named fields",
        "sends": "to: its type has no JSON form",
        "calls": "back: its type has no JSON form",
        "opens": "the return hint has no JSON form",
        "lazy": "an Iterable in the input can be read only once",
        "empty": "the return hint has no JSON form (Cannot generate a JsonSchema for BaseModel",
        "unknown": "it: its hint cannot be read: name 'Absent' is not defined",
        "unfinished": "it: its type has no JSON form (name 'Absent' is not defined",
        "method": "a method needs its object",
        "Shop": "@skill takes a function",
    }
    assert {label: it.message[: len(expected[label])] for label, it in skills.items()} == expected


def test_a_parameter_that_a_framework_fills_in_is_not_offered_to_a_model(tmp_path):
    pytest.importorskip("fastmcp")
    source = """
        from typing import Annotated
        from fastmcp import Context
        from fastmcp.dependencies import Depends
        from langchain_core.runnables import RunnableConfig
        from langchain_core.tools import InjectedToolArg
        from skillmesh import skill

        @skill
        def a(user: Annotated[str, InjectedToolArg]): ...
        @skill
        def b(user: str = Depends(lambda: "ann")): ...
        @skill
        def c(user: Context | None = None): ...
        @skill
        def d(user: RunnableConfig): ...
    """
    fault = Fault("user: another framework fills it in; use skillmesh's Context, or bind")
    assert skills_in(load(tmp_path, source)) == dict.fromkeys("abcd", fault)
