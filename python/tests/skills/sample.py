"""Skills whose schemas, as pydantic writes them, would make a router refuse or change a value."""

import dataclasses
import datetime
import enum
import ipaddress
import re
import typing
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Annotated, Any, Generic, Literal, Optional, TypeVar, Union
from uuid import UUID

from pydantic import (
    AfterValidator,
    AliasPath,
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    Json,
    SecretStr,
    SerializeAsAny,
    StringConstraints,
    computed_field,
    field_serializer,
    model_serializer,
    model_validator,
)

from skillmesh import skill

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Tree(BaseModel):
    name: str
    children: list["Tree"] = []


class Page(BaseModel, Generic[T]):
    items: list[T]


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    tricks: frozenset[int]


@dataclasses.dataclass
class Point:
    x: float
    y: float = 0


class Address(typing.TypedDict, total=False):
    street: str
    type: int


# Each of these comes back as it was sent.
ECHOED = {
    "int": int,
    "float": float,
    "decimal": Decimal,
    "text": str,
    "date": datetime.date,
    "datetime": datetime.datetime,
    "time": datetime.time,
    "timedelta": datetime.timedelta,
    "uuid": UUID,
    "ip": Union[ipaddress.IPv4Address, ipaddress.IPv6Network],
    "enum": Optional[Colour],
    "literal": Literal["a", 1, None],
    "union": Union[int, str, list[bool]],
    "tuple": tuple[int, str],
    "mapping": dict[int, list[Point]],
    "tree": Tree,
    "page": Page[int],
    "address": Address,
    "pet": Annotated[Union[Cat, Dog], Field(discriminator="kind")],
}


class Nested(BaseModel):
    first: str = Field(validation_alias=AliasPath("names", 0))


class Renamed(BaseModel):
    name: str = ""

    @model_validator(mode="before")
    @classmethod
    def from_title(cls, sent):
        return {"name": sent["title"]}


class Strict(BaseModel, strict=True):
    on: datetime.date
    colour: Colour

    @model_validator(mode="before")
    @classmethod
    def unchanged(cls, sent):
        return sent


class Tolerant(BaseModel, extra="ignore"):
    name: str


Code = Annotated[str, StringConstraints(strip_whitespace=True, pattern="^[a-z]{3}$", max_length=3)]
Dotted = Annotated[
    datetime.date, BeforeValidator(lambda it: datetime.datetime.strptime(it, "%d.%m.%Y").date())
]

# The hint, what is sent, and what comes back.
TAKEN = {
    "no_seconds": (datetime.datetime, "2020-01-02 10:00", "2020-01-02T10:00:00"),
    "day": (datetime.datetime, "2020-01-02", "2020-01-02T00:00:00"),
    "repeats": (set[int], [1, 1], [1]),
    "stripped": (Code, " abc ", "abc"),
    "lowered": (Annotated[Colour, BeforeValidator(str.lower)], "RED", "red"),
    "dotted": (Optional[Dotted], "02.01.2020", "2020-01-02"),
    "word": (Annotated[str, Field(pattern=r"^\w+$")], "Zoë", "Zoë"),
    "flags": (Annotated[str, Field(pattern=re.compile("^a$", re.I))], "A", "A"),
    "group": (Annotated[str, Field(pattern=re.compile(r"(?P<a>a)(?P=a)\Z"))], "aa", "aa"),
    "keys": (dict[Annotated[str, Field(pattern=r"^\w$")], int], {"é": 1}, {"é": 1}),
    "regex": (re.Pattern, "(?P<a>a)", "(?P<a>a)"),
    "late_bound": (Annotated[int, AfterValidator(abs), Field(gt=0)], -1, 1),
    "money": (Annotated[Decimal, Field(decimal_places=2)], "19.90", "19.90"),
    "path": (PurePosixPath, "a/b", "a/b"),
    "bytes": (bytes, "é", "é"),
    "url": (HttpUrl, "https://example.com", "https://example.com/"),
    "alias_path": (Nested, {"names": ["Ann"]}, {"first": "Ann"}),
    "renamed": (Renamed, {"title": "a"}, {"name": "a"}),
    "strict": (Strict, *[{"on": "2020-01-02", "colour": "red"}] * 2),
    "base64": (list[Base64Bytes], ["/w=="], ["/w=="]),
    "json": (Json[list[int]], "[1]", [1]),
    "flag": (enum.IntFlag("Access", "READ WRITE"), 3, 3),
    "tolerant": (Tolerant, {"name": "a", "more": 1}, {"name": "a"}),
}


class Open(BaseModel, extra="allow"):
    user_id: int = Field(serialization_alias="userId")
    password: str = Field(exclude=True)
    nickname: str = None

    @computed_field
    @property
    def label(self) -> str:
        return f"#{self.user_id}"


class Lion(Cat):
    mane: bool = True


class Stamped(BaseModel):
    at: datetime.date

    @field_serializer("at")
    def as_year(self, at):
        return at.year


class Wrapped(BaseModel):
    name: str

    @model_serializer(mode="wrap")
    def with_link(self, serialize):
        return {**serialize(self), "link": "/a"}


# The hint, what is returned, and what the caller gets.
GIVEN = {
    "open": (
        dict[str, Open],
        {"a": Open(user_id=1, password="x", more={"b": 2})},
        {"a": {"userId": 1, "nickname": None, "label": "#1", "more": {"b": 2}}},
    ),
    "subclass": (Cat, Lion(), {"kind": "cat", "lives": 9}),
    "as_any": (list[SerializeAsAny[Cat]], [Lion()], [{"kind": "cat", "lives": 9, "mane": True}]),
    "any_model": (SerializeAsAny[BaseModel], Cat(), {"kind": "cat", "lives": 9}),
    "either": (Union[Cat, Lion], Lion(), {"kind": "cat", "lives": 9, "mane": True}),
    "field_serializer": (Stamped, Stamped(at="2020-01-02"), {"at": 2020}),
    "model_serializer": (Wrapped, Wrapped(name="a"), {"name": "a", "link": "/a"}),
    "no_hint": (Any, {"a": {1}, "b": Point(1)}, {"a": [1], "b": {"x": 1, "y": 0}}),
    "secret": (dict[str, SecretStr], {"key": "plain"}, {"key": "**********"}),
    "nothing": (None, None, None),
}


def echo(name, hint):
    @skill(name=f"echo_{name}", read_only=True)
    def run(it: hint) -> hint:
        return it


def give(name, hint, result):
    @skill(name=f"give_{name}", read_only=True)
    def run() -> hint:
        return result


for name, hint in ECHOED.items():
    echo(name, hint)
for name, (hint, _, _) in TAKEN.items():
    echo(name, hint)
for name, (hint, result, _) in GIVEN.items():
    give(name, hint, result)
give("wrong", Cat, {"lives": "many"})


class Change(BaseModel):
    name: Optional[str] = None
    active: bool = True


@skill
def update(change: Change, notify: bool = False):
    return change.model_dump(exclude_unset=True)


class Mail(BaseModel, str_to_lower=True):
    to: str = Field(alias="To")
    on: datetime.datetime


@skill(confirm='input.mail.To == "boss" || input.mail.on == "2020-01-02T00:00:00"')
def send(mail: Mail):
    return mail.to


@skill(input_rules={"amount": {"cap": 100}})
def pay(amount: Decimal = Decimal(900)) -> Decimal:
    return amount


@skill(confirm="input.a == 900 || input.a in [7, 0.1]")
def barred(a: Decimal): ...


@skill(confirm="input.a != 900", input_rules={"a": {"allow": [900, 5]}})
def expected(a: Decimal): ...


class Order(BaseModel):
    price: Annotated[Decimal, AfterValidator(abs)]
    rate: float = 0.1
    link: Optional[HttpUrl] = None
    at: Optional[datetime.datetime] = None
    cat: Optional[Cat] = None


ORDER_GUARDS = {
    "unrelated": {"confirm": 'input.note == "stop"'},
    "related": {
        "confirm": """input.orders.exists(it, it.price > 100 || it.rate != 0.1
            || (it.link != null && !it.link.startsWith("https://example.com"))
            || (it.at != null && timestamp(it.at) < timestamp("2020-01-01T00:00:00Z"))
            || (it.cat != null && it.cat.lives < 9))"""
    },
    "ruled": {
        "input_rules": {
            "orders.price": {"cap": 100, "allow": ["19.90", 100]},
            "orders.rate": {"cap": 0.1},
            "orders.link": {"allow_domains": ["example.com"]},
            "orders.at": {"date_window": {"future_days": 0}},
        }
    },
}
for name, guards in ORDER_GUARDS.items():

    @skill(name=f"order_{name}", **guards)
    def order(orders: list[Order], note: str = "") -> list[Decimal]:
        return [it.price for it in orders]


class Transfer(BaseModel, extra="allow"):
    amount: int = Field(alias="Amount")


@skill(input_rules={"it.Amount": {"cap": 100}})
def transfer(it: Transfer):
    return it.model_dump()


class Login(BaseModel, str_strip_whitespace=True):
    pin: Annotated[SecretStr, BeforeValidator(lambda it: str(int(it)))]


@skill
def look_up(key: Annotated[SecretStr, BeforeValidator(lambda it: {}[it.upper()])]): ...


@skill(confirm=True)
def sign_in(login: Login): ...
