"""Which inputs count as a repeat of a call that the program has rejected."""

import pytest

from skillmesh._offer import Tool
from skillmesh._offer.repeats import may_be_same

FIELDS = {"order": {}, "sum_": {"default": 50}, "items": {}, "note": {}}
TOOL = Tool("refund", "", {"properties": FIELDS}, "refund", {"sum_": "sum €"})
REJECTED = {"order": "A-1", "items": [{"sku": 7}]}


@pytest.mark.parametrize(
    ("change", "is_repeat"),
    [
        ({"sum €": 50.0}, True),
        ({"sum €": "50.00"}, True),
        ({"sum €": None, "note": None}, True),
        ({"items": '[ {"sku": "7"} ]'}, True),
        ({"items": [{"sku": 7, "count": 1}]}, True),
        ({"items": "[" * 700 + "]" * 700}, True),
        ({"order": "A-2"}, False),
        ({"sum €": 5}, False),
        ({"note": "Late."}, False),
        ({"items": [{"sku": 8}]}, False),
        ({"items": [{"sku": 7}, {"sku": 7}]}, False),
    ],
)
def test_repeats(change, is_repeat):
    assert may_be_same(TOOL, REJECTED, REJECTED | change) == is_repeat
    assert may_be_same(TOOL, REJECTED | change, REJECTED) == is_repeat
