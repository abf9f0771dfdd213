import dataclasses
import datetime
import enum
import traceback
import typing
from decimal import Decimal
from typing import Annotated, Any, Optional, Union
from uuid import UUID

import pytest
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    RootModel,
    Secret,
    SecretStr,
    field_serializer,
    model_validator,
)

from skillmesh import Context, SkillResult, skill
from skillmesh._json import decode, encode
from skillmesh._skills.problems import InvalidInput, InvalidOutput

from .loading import CTX, call, fields_of, skill_of

LONG = "12345678901234567890.123456789"
Lower = Annotated[str, AfterValidator(str.lower)]
InUtc = Annotated[
    datetime.datetime, AfterValidator(lambda it: it.astimezone(datetime.timezone.utc))
]


def taking(hint):
    def take(it: hint):
        return it

    return skill(take)


def giving(hint, result):
    def give() -> hint:
        return result

    return skill(give)


def test_parameters_of_every_kind_and_name():
    @skill
    def f(schema, json=1, /, model_name=2, *, _x: int, type: str, call: Optional[Context[int]]):
        return [schema, json, model_name, _x, type, call is CTX]

    assert list(fields_of(f)) == ["schema", "json", "model_name", "_x", "type"]
    assert call(f, {"schema": 0, "_x": 3, "type": "t"}) == [0, 1, 2, 3, "t", True]


def test_further_arguments():
    @skill
    def f(ctx, sender: str = Field(alias="from"), **days: datetime.date):
        return [ctx is CTX, sender, {name: it.year for name, it in days.items()}]

    assert call(f, {"from": "a", "born": "2020-01-02"}) == [True, "a", {"born": 2020}]
    for taken in ("ctx", "sender"):
        with pytest.raises(InvalidInput, match=f"{taken}: no such field"):
            call(f, {"from": "a", taken: "2020-01-02"})


def test_given_schemas_stand_in_place_of_the_hints():
    schema = {"type": "object"}

    @skill(input_schema=schema, output_schema=schema)
    def probe(**inputs) -> int:
        return {**inputs, "price": Decimal("1.50")}

    manifest = skill_of(probe).manifest
    assert (manifest["input_schema"], manifest["output_schema"]) == (schema, schema)
    assert encode(call(probe, f'{{"n": {LONG}}}')) == f'{{"n":{LONG},"price":1.5}}'


def test_the_other_functions_get_what_they_name():
    async def undo(amount, /, call):
        return amount, call

    @skill(check=lambda to: to, dry_run=lambda **all: all, compensate=undo)
    def pay(to: Lower, call: Context, amount: int = 5): ...

    paying = skill_of(pay)
    arguments = paying.parse({"to": "Ann"})
    assert paying.check.bind(arguments, CTX)() == "ann"
    assert paying.dry_run.bind(arguments, CTX)() == {"to": "ann", "amount": 5}
    assert (paying.compensate.is_async, paying.execute.is_async) == (True, False)
    with pytest.raises(StopIteration) as returned:
        paying.compensate.bind(arguments, CTX)().send(None)
    assert returned.value.value == (5, CTX)


class Payment(BaseModel, strict=True):
    on: datetime.date
    amount: Decimal
    id: int
    extra: Any = None


@pytest.mark.parametrize("amount", [LONG, "19.9", "9223372036854775807"])
def test_numbers_keep_their_digits_in_a_strict_model(amount):
    @skill
    def pay(it: Payment) -> Payment:
        return it

    sent = f'{{"on": "2020-01-02", "amount": {amount}, "id": {2**63 - 1}, "extra": [{amount}]}}'
    paid = call(pay, f'{{"it": {sent}}}')
    assert (paid["amount"], paid["id"], str(paid["extra"][0])) == (amount, 2**63 - 1, amount)


@pytest.mark.parametrize(
    "text", ["12345678901234567.0", "1234567890123456800.0", "-1.2345678901234568e18"]
)
def test_a_whole_number_with_a_point_keeps_its_digits(text):
    sent, whole = f'{{"it": [{text}]}}', [int(Decimal(text))]
    assert call(taking(list[int]), sent) == whole
    assert call(giving(list[int], decode(sent)["it"]), {}) == whole


@dataclasses.dataclass
class Reading:
    value: float


@pytest.mark.parametrize("number", [2**63 - 1, Decimal(LONG), decode(f'{{"n": {LONG}}}')["n"]])
def test_a_float_in_the_return_hint_rounds_nothing(number):
    assert str(call(giving(float, number), {})) == str(number)

    nested = call(giving(dict[int, list[Reading]], {1: [{"value": number}]}), {})
    assert str(nested["1"][0]["value"]) == str(number)


def test_a_float_in_a_dataclass_rounds_nothing():
    assert call(giving(Reading, Reading(2**63 - 1)), {}) == {"value": 2**63 - 1}


def test_problems_name_their_fields():
    class Line(BaseModel):
        count: Union[int, list[int]]

    with pytest.raises(InvalidInput) as refused:
        call(taking(list[Union[Line, int]]), {"it": [1, {"count": ["x"]}, {}]})
    assert {it["field"] for it in refused.value.problems} == {
        "it[1]",
        "it[1].count",
        "it[1].count[0]",
        "it[2]",
        "it[2].count",
    }


@pytest.mark.parametrize("secret", ["Hunter2", "a'b\\c\n", " x1 "])
def test_a_refusal_quotes_no_secret(secret):
    class Login(BaseModel):
        pin: SecretStr

        @model_validator(mode="after")
        def is_a_number(self):
            return int(self.pin.get_secret_value().lower())

    with pytest.raises(InvalidInput) as refused:
        call(taking(Login), {"it": {"pin": secret}})
    assert "invalid literal for int()" in str(refused.value)
    assert str(refused.value).split(": ")[-1].strip("'\" ") == "***"
    assert "input_value" not in "".join(traceback.format_exception(None, refused.value, None))


@pytest.mark.parametrize("keywords", [{}, {"input_schema": {"type": "object"}}])
@pytest.mark.parametrize("hint", [SecretStr, Secret[str]])
def test_any_kind_of_secret_is_masked_under_any_schema(hint, keywords):
    def sign_in(pin: Annotated[hint, AfterValidator(lambda it: int(it.get_secret_value()))]): ...

    with pytest.raises(InvalidInput, match=r"base 10: '\*\*\*'"):
        call(skill(sign_in, **keywords), {"pin": "Hunter2"})


def test_a_crash_of_a_validator_quotes_no_secret():
    secret = "Hunter2"
    look_up = BeforeValidator(lambda it: {}[it[:6]])
    hint = Annotated[SecretStr, look_up]

    for function, sent in (taking(hint), {"it": secret}), (giving(hint, secret), {}):
        with pytest.raises(Exception, match="KeyError") as crashed:
            call(function, sent)
        logged = "".join(traceback.format_exception(None, crashed.value, crashed.tb))
        assert "{}[it[:6]]" in logged
        assert secret[:6] not in logged

    with pytest.raises(KeyError, match="Hunter"):
        call(taking(Annotated[str, look_up]), {"it": secret})


class Colour(enum.Enum):
    RED = "red"

    @classmethod
    def _missing_(cls, value):
        return cls(value.lower())


class Mail(BaseModel, str_to_lower=True, extra="allow"):
    to: str = Field(alias="To")
    hidden: str = Field("", exclude=True)

    @field_serializer("to")
    def mask(self, to):
        return "***"


@dataclasses.dataclass
class Note:
    to: Annotated[Lower, Field(alias="To")]


class Letter(typing.TypedDict):
    to: Annotated[Lower, Field(alias="To")]


class Fee(typing.TypedDict):
    cents: Annotated[int, Field(default=900, alias="Cents")]


class Vault(BaseModel):
    key: SecretStr = SecretStr("ours")


class Recipient:
    def __init__(self, to):
        self.to = to.lower()
        self.api_key = "ours"


@dataclasses.dataclass
class Copy:
    to: str
    count: int = 900


def made_by(function):
    return Annotated[dict, AfterValidator(lambda it: function(**it))]


ID = "3f2504e0-4f89-11d3-9a0c-0305e82c3301"


@pytest.mark.parametrize(
    ("hint", "sent"),
    [
        (Lower, "boss"),
        (float, 2),
        (datetime.datetime, "2020-01-01"),
        (datetime.datetime, "2020-01-01 10:00:00.000+00:00"),
        (datetime.time, "10:00"),
        (datetime.timedelta, "PT60M"),
        (UUID, ID),
        (HttpUrl, "https://example.com/"),
        (Colour, "red"),
        (Decimal, 19.9),
        (Decimal, decode(f'{{"n": {LONG}}}')["n"]),
        (SecretStr, "Hunter2"),
        (set[int], [2, 1, 2]),
        (tuple[int, bytes], [1, "a"]),
        (dict[int, Optional[str]], {"1": None}),
        (Vault, {}),
        (Annotated[str, AfterValidator(lambda _: object())], "a"),
    ],
)
def test_what_was_merely_parsed_is_no_change(hint, sent):
    taker = skill_of(taking(hint))
    assert taker.as_judged({"it": sent}, taker.parse({"it": sent})) is None


@pytest.mark.parametrize(
    ("hint", "sent", "judged"),
    [
        (Lower, "Boss", "boss"),
        (Colour, "RED", "red"),
        (UUID, ID.upper(), ID),
        (HttpUrl, "https://EXAMPLE.com/a/../b", "https://example.com/b"),
        (datetime.datetime, "1577836800", "2020-01-01T00:00:00Z"),
        (Annotated[Decimal, AfterValidator(abs)], -5, 5),
        (Annotated[Any, AfterValidator(bool)], 1, True),
        (Annotated[SecretStr, BeforeValidator(str.lower)], "A", "a"),
        (Mail, {"To": "A", "hidden": "B", "cc": "C"}, {"To": "a", "hidden": "b", "cc": "C"}),
        (list[Note], [{"To": "A"}], [{"To": "a"}]),
        (Letter, {"To": "A"}, {"To": "a"}),
        (Decimal, "19.90", 19.9),
        (made_by(Recipient), {"to": "A"}, {"to": "a"}),
        (made_by(Copy), {"to": "a"}, {"to": "a", "count": 900}),
        (made_by(Mail), {"To": "A"}, {"To": "a", "hidden": ""}),
        (InUtc, "2020-12-23T23:00:00-02:00", "2020-12-24T01:00:00Z"),
        (Fee, {}, {"cents": 900, "Cents": 900}),
        (HttpUrl, "https://example.com", "https://example.com/"),
        (float, decode('{"n": 99.99999999999999999999}')["n"], 100.0),
        (RootModel[set[Lower]], ["B", "a"], ["a", "b"]),
        (dict[Lower, int], {"A": 1}, {"A": 1, "a": 1}),
    ],
)
def test_what_a_validator_changed_is_reported(hint, sent, judged):
    taker = skill_of(taking(hint))
    changes = taker.as_judged({"it": sent}, taker.parse({"it": sent}))
    assert encode(decode(encode(changes))) == encode({"it": judged})


def test_a_default_that_the_router_does_not_know_is_reported():
    @skill
    def pay(to: str, amount: int = Field(default_factory=lambda: 900)): ...

    paying = skill_of(pay)
    assert paying.as_judged({"to": "a"}, paying.parse({"to": "a"})) == {"amount": 900}


class Price(BaseModel):
    cents: int = Field(alias="Cents")

    @model_validator(mode="after")
    def add_tax(self):
        self.cents += 10
        return self


def test_a_result_is_validated_once():
    assert call(giving(list[Price], [Price(Cents=100)]), {}) == [{"Cents": 110}]
    assert call(giving(Price, {"cents": 100}), {}) == {"Cents": 110}
    assert call(giving(Union[Price, SkillResult], Price(Cents=100)), {}) == {"Cents": 110}


@pytest.mark.parametrize(
    ("hint", "result", "written"),
    [
        (Union[int, str], "007", "007"),
        (Annotated[int, BeforeValidator(int)], "007", 7),
        (list[int], (5.0, Decimal(6), enum.IntEnum("Level", "LOW").LOW), [5, 6, 1]),
        (bool, 1, True),
        (Decimal, "19.90", "19.90"),
        (dict[int, datetime.date], {"7": "2020-01-02"}, {"7": "2020-01-02"}),
    ],
)
def test_a_result_may_stand_for_its_hint(hint, result, written):
    assert call(giving(hint, result), {}) == written


def test_a_models_own_validation_stays_as_it_was():
    skill_of(giving(Price, None))
    assert Price(Cents="007").cents == 17


def test_an_iterator_in_a_result_loses_no_items():
    assert call(giving(list[Price], iter([{"cents": 100}])), {}) == [{"Cents": 110}]
    nested = giving(dict[str, list[Price]], {"a": iter([{"cents": 100}])})
    assert call(nested, {}) == {"a": [{"Cents": 110}]}


@pytest.mark.parametrize(
    ("hint", "result", "message"),
    [
        (int, "hunter2", "the output: Input should be a valid integer"),
        (int, "007", "the output: Input should be a valid integer"),
        (Optional[float], b"1.10", "a valid number"),
        (set[bool], {"no"}, "a valid boolean"),
        (enum.IntEnum("Level", "LOW"), "01", "a valid number"),
        (dict[int, str], {"007": "a"}, "its plain spelling"),
        (list[Price], [{"Cents": "007"}], "[0].Cents: Input should be a valid integer"),
        (Reading, {"value": "1.10"}, "value: Input should be a valid number"),
        (dict[datetime.date, int], {86400: 1}, "ISO 8601"),
        (datetime.date, "86400", "ISO 8601"),
        (datetime.datetime, 1577836800, "ISO 8601"),
        (None, "hunter2", "the output: Input should be None"),
        (list[Note], [{}], "[0].To: Field required"),
        (Payment, Payment.model_construct(on="hunter2", amount=1, id=1), "expected `date`"),
        (Annotated[str, AfterValidator(int)], "hunter2", "base 10: '***'"),
        (dict, {1: "a", "1": "b"}, "two keys that are the same"),
        (Any, object(), "Unable to serialize unknown type"),
    ],
)
def test_a_result_that_breaks_its_hint(hint, result, message):
    with pytest.raises(InvalidOutput) as refused:
        call(giving(hint, result), {})
    assert message in str(refused.value)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("hint", [Any, dict, dict[str, float]])
def test_nan_does_not_become_null(hint):
    with pytest.raises(ValueError, match="Out of range float"):
        call(giving(hint, {"mean": float("nan")}), {})
