import pytest

from skillmesh import connect

from ...support.model import Call


@pytest.fixture
async def mesh(shop):
    async with await connect(agent="support") as mesh:
        yield mesh


@pytest.fixture
def refund(shop):
    return Call("refund_order", {"order_id": shop.order})
