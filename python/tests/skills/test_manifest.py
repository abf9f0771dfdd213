import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Optional, get_type_hints

import pytest
from pydantic import BaseModel, Field, Secret, SecretStr

from skillmesh import skill
from skillmesh._skills import fields
from skillmesh._skills.discovery import skills_in

from ..support.stage import REPOSITORY
from .loading import entry_of, fields_of, load, skill_of


def test_a_function_gives_its_manifest_and_stays_itself():
    def get_stock(item: str, warehouse: str = "main") -> int:
        """Tells how many are in stock.

        It counts reserved ones too.
        """
        return len(item)

    keywords = {"read_only": True, "async_": True, "tags": ("shop",), "owner": None}
    assert skill(**keywords, extensions={"x-team": 7})(get_stock) is get_stock
    assert skill_of(get_stock).manifest == {
        "name": "get_stock",
        "description": "Tells how many are in stock.\n\nIt counts reserved ones too.",
        "input_schema": {
            "type": "object",
            "properties": {
                "item": {"type": "string"},
                "warehouse": {"type": "string", "default": "main"},
            },
            "required": ["item"],
            "additionalProperties": False,
        },
        "parses_input": True,
        "output_schema": {"type": "integer"},
        "read_only": True,
        "async": True,
        "tags": ["shop"],
        "x-team": 7,
    }


def test_the_keywords_are_the_fields_of_a_manifest():
    schema = json.loads((REPOSITORY / "dist/schemas/manifest.json").read_text())["properties"]
    keywords = {name.removesuffix("_") for name in fields.ManifestFields.__annotations__}
    assert sorted([*keywords, *fields.REFUSED]) == sorted(schema)

    (rule,) = schema["input_rules"]["patternProperties"].values()
    for typed, published in [
        (fields.InputRule, rule),
        (fields.DateWindow, rule["properties"]["date_window"]),
        (fields.Example, schema["examples"]["items"]),
        (fields.Retry, schema["retry"]),
        (fields.Breaker, schema["breaker"]["anyOf"][1]),
        (fields.RateLimit, schema["rate_limit"]),
        (fields.Isolation, schema["isolation"]["anyOf"][1]),
        (fields.TaskKeys, schema["context"]),
        (fields.Slo, schema["slo"]),
    ]:
        assert typed.__annotations__.keys() == published["properties"].keys()


@pytest.mark.skipif(sys.version_info < (3, 10), reason="The hints use `|`.")
@pytest.mark.parametrize("name", ["layer", "category", "audit"])
def test_the_choices_are_those_of_a_manifest(name):
    schema = json.loads((REPOSITORY / "dist/schemas/manifest.json").read_text())["properties"]
    assert list(get_type_hints(fields.ManifestFields)[name].__args__) == schema[name]["enum"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"readonly": True}, "readonly: @skill has no such keyword (did you mean read_only?)"),
        ({"dryRun": print}, "(did you mean dry_run?)"),
        ({"endpoint": "x"}, "endpoint: not for @skill, since it is for an HTTP service"),
        ({"parses_input": False}, "parses_input: not for @skill"),
        ({"extensions": {"confirm": False}}, "keys start with x-"),
        ({"tags": {"a", "b"}}, "tags: expected plain JSON"),
        ({"input_schema": BaseModel}, "a model goes in the function's hints"),
        ({"dry_run": True}, "dry_run: expected a function"),
        ({"check": lambda itme: None}, "check: the skill has no parameter itme (did you mean item"),
    ],
)
def test_a_wrong_keyword_is_a_fault(keywords, message):
    assert message in entry_of(skill(**keywords)(lambda item: None)).message


def test_a_name_is_no_positional_argument():
    with pytest.raises(TypeError, match=r"@skill\(name='search'\)"):
        skill("search")


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    start (int): The first: from 0.\n    end: The last.\n\nReturns:\n    Rows.",
        "Parameters\n----------\nstart : int\n    The first: from 0.\nend\n    The last.",
        ":param int start: The first: from 0.\n:param end: The last.\n:returns: Rows.",
    ],
)
def test_docstrings_of_each_style(sections):
    def rows(start: int, end: int): ...

    rows.__doc__ = f"Lists rows.\n\nNote: it is slow.\n\n{sections}"
    assert skill_of(skill(rows)).manifest["description"] == "Lists rows.\n\nNote: it is slow."
    assert [it["description"] for it in fields_of(rows).values()] == [
        "The first: from 0.",
        "The last.",
    ]


@pytest.mark.parametrize("sections", ["", "\n\nArgs:\n    text: The words."])
def test_a_line_that_starts_with_a_colon_is_no_section(sections):
    def post(text: str): ...

    description = "Posts a\n:class:`Message`. Never post secrets."
    post.__doc__ = description + sections
    assert skill_of(skill(post)).manifest["description"] == description


def test_a_hint_describes_a_parameter_before_the_docstring_does():
    @skill
    def find_rows(
        a: Annotated[int, Field(description="A.")],
        b: Annotated[int, "B."],
        c: Optional[Annotated[int, "C."]],
        d: int = Field(3, description="D."),
    ):
        """
        Args:
            a: No.
            b: No.
        """

    assert [it["description"] for it in fields_of(find_rows).values()] == ["A.", "B.", "C.", "D."]
    assert fields_of(find_rows)["d"]["default"] == 3
    assert skill_of(find_rows).manifest["description"] == "Find rows"


DEFAULTS = """
    import datetime, enum, os, time, uuid
    from decimal import Decimal
    from typing import Annotated, Optional
    from pydantic import AfterValidator, BaseModel, Field, SecretStr
    from skillmesh import skill

    LIMIT = 2 * 10
    STARTED = time.time()
    KEY = "none"
    KEY = os.environ["PATH"]

    SHADOWED = "none"
    from os import defpath as SHADOWED

    class Size(enum.Enum):
        SMALL = "s"

        @classmethod
        def configured(cls):
            return cls.SMALL

    class Paged(BaseModel):
        limit: int = Field(LIMIT, description="How many.")

    class Filter(Paged):
        sizes: list[Size] = [Size.SMALL]
        pin: SecretStr = "hunter2"
        key: str = os.environ["PATH"]
        since: datetime.datetime = datetime.datetime.now()

    @skill
    def search(
        where: Filter,
        in_hint: Annotated[int, Field(default=4)],
        limit: int = LIMIT,
        size: Size = Size.SMALL,
        note: Optional[str] = None,
        *,
        words: list[str] = ["a"],
        sloppy: str = None,
        lowered: Annotated[str, AfterValidator(str.lower)] = "ABC",
        price: Decimal = Decimal("1.50"),
        today: str = datetime.date.today().isoformat(),
        started: float = STARTED,
        key: str = KEY,
        shadowed: str = SHADOWED,
        configured: Size = Size.configured(),
        second: Annotated[str, Field(min_length=1), Field(os.getenv("PATH"))] = Field(title="A"),
        token: str = Field(os.getenv("PATH")),
        secret: SecretStr = "hunter2",
        request: uuid.UUID = Field(default_factory=uuid.uuid4),
        colours: set[str] = {"red", "green", "blue"},
        sentinel=object(),
    ) -> Filter: ...
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skills", load(tmp_path, DEFAULTS))
    return sys.modules["skills"]


def test_only_defaults_that_are_written_out_are_published(module):
    published = {
        name: it["default"] for name, it in fields_of(module.search).items() if "default" in it
    }
    assert published == {"in_hint": 4, "limit": 20, "size": "s", "note": None, "words": ["a"]}
    assert os.environ["PATH"] not in json.dumps(skill_of(module.search).manifest)

    arguments = skill_of(module.search).parse({"where": {}})
    assert arguments["sentinel"] is module.search.__kwdefaults__["sentinel"]
    assert (arguments["lowered"], arguments["token"]) == ("ABC", os.environ["PATH"])
    assert arguments["request"] != skill_of(module.search).parse({"where": {}})["request"]


def test_the_defaults_of_a_model_are_described(module):
    model = skill_of(module.search).manifest["input_schema"]["$defs"]["Filter"]
    assert {name: it.get("description") for name, it in model["properties"].items()} == {
        "limit": "How many. (default: 20)",
        "sizes": '(default: ["s"])',
        **dict.fromkeys(["pin", "key", "since"]),
    }


def test_the_manifest_is_the_same_in_another_process(module, tmp_path):
    here = json.dumps(skills_in(module)["search"].manifest)
    script = """if True:
        import json, skills
        from skillmesh._skills.discovery import skills_in
        print(json.dumps(skills_in(skills)["search"].manifest))
    """
    there = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert there.strip() == here


@pytest.mark.parametrize("hint", [SecretStr, Secret[int]])
def test_a_secret_is_marked(hint):
    def sign_in(password: hint): ...

    assert fields_of(skill(sign_in))["password"]["writeOnly"]


def test_a_bare_python_is_told_what_to_install():
    project = Path(REPOSITORY, "python")
    script = "import skillmesh; skillmesh.skill(print); import skillmesh._skills.discovery"
    ended = subprocess.run(
        [sys.executable, "-S", "-c", script], cwd=project, text=True, capture_output=True
    )
    assert ended.stderr.strip().endswith(f"{sys.executable} -m pip install {project}")
