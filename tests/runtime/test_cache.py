import asyncio

import pytest

from postern.runtime.cache import Cache


class Source:
    """Each load gives its own number."""

    def __init__(self):
        self.loads = 0

    async def __call__(self, key):
        self.loads = number = self.loads + 1
        await asyncio.sleep(0.01)
        if key == "bad":
            raise LookupError(key)
        return number


async def begun(coroutine):
    task = asyncio.create_task(coroutine)
    for _ in range(3):
        await asyncio.sleep(0)
    return task


def test_callers_share_one_load_which_survives_the_first_leaving():
    async def scenario():
        cache = Cache(Source())
        first, second = await begun(cache.get("a")), await begun(cache.get("a"))
        first.cancel()
        return await second, await cache.get("a")

    assert asyncio.run(scenario()) == (1, 1)


@pytest.mark.parametrize(
    ("drop", "expected"),
    [
        (lambda cache: cache.drop("a"), 2),
        (lambda cache: cache.drop("b"), 1),
        (lambda cache: cache.drop_where(lambda key, value: value == 1), 2),
        (lambda cache: cache.drop_where(lambda key, value: value == 9), 1),
        (lambda cache: cache.clear(), 2),
    ],
)
@pytest.mark.parametrize("during_load", [True, False])
def test_a_dropped_value_is_never_given_out(drop, expected, during_load):
    async def scenario():
        cache = Cache(Source())
        loading = await begun(cache.get("a"))
        if not during_load:
            await loading
        drop(cache)
        return await cache.get("a")

    assert asyncio.run(scenario()) == expected


def test_errors_and_expired_values_are_not_kept():
    async def scenario():
        cache = Cache(Source(), ttl=0)
        for _ in range(2):
            with pytest.raises(LookupError):
                await cache.get("bad")
        return await cache.get("a"), await cache.get("a")

    assert asyncio.run(scenario()) == (3, 4)


def test_the_least_recently_used_value_makes_room():
    async def scenario():
        cache = Cache(Source(), size=2)
        return [await cache.get(key) for key in "abacab"]

    assert asyncio.run(scenario()) == [1, 2, 1, 3, 1, 4]
