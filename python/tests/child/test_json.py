import json
from collections import OrderedDict
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillmesh._json import decode, encode

LONG = "1.00000000000000000001"

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300)
texts = st.text(st.sampled_from('01:" \\eé🎉\ud800'), max_size=4) | st.sampled_from(
    ["true", "null"]
)
values = st.recursive(
    scalars | texts, lambda it: st.lists(it) | st.dictionaries(texts, it), max_leaves=10
)


@quick
@given(values)
def test_a_value_comes_back_whichever_way_it_is_written(value):
    assert decode(encode(value).encode().decode()) == value
    assert decode(encode([value, Decimal(1)])) == [value, 1]


@quick
@given(scalars)
def test_a_key_that_becomes_the_text_of_another_is_refused(key):
    assert decode(encode({key: 1})) == {json.dumps(key): 1}

    for beside in (None, Decimal(1)):
        with pytest.raises(ValueError, match="two keys"):
            encode([{"deep": {key: 1, json.dumps(key): 2}}, beside])


@pytest.mark.parametrize(
    "text", [LONG, "1.23456789e-320", "1e-400", "-0.01e-99999999999999999999", "9" * 4000]
)
def test_a_number_keeps_its_digits_in_any_container(text):
    number = decode(f"[{text}]")[0]

    for holder in (number, [(number,)], {"a": number}, OrderedDict(a=number), {number: 0}):
        assert text in encode(holder)


@pytest.mark.parametrize("text", ["19.99", "0.0", "0e-99999999999999999999", "1.50000000000000000"])
def test_a_number_that_a_float_keeps_is_a_plain_float(text):
    assert type(decode(text)) is float


def test_text_takes_no_more_room_than_in_utf_8():
    assert encode({"名": ["é🎉", "\\\ud800"]}) == '{"名":["é🎉","\\\\\\ud800"]}'


@pytest.mark.parametrize("digits", [4001, 5000])
def test_a_number_past_the_limit_is_refused_in_the_same_words(digits):
    for value in ([10**digits], [Decimal(1), 10**digits]):
        with pytest.raises(ValueError, match="over 4000 digits"):
            encode(value)
