import asyncio

from farm.records.errors import LabError
from farm_web.batcher import Batcher


def ask_together(handle, requests):
    async def ask():
        batcher = Batcher(handle)
        return await asyncio.gather(*map(batcher.ask, requests), return_exceptions=True)

    return asyncio.run(ask())


def test_requests_that_come_together_are_handled_in_one_call_and_each_gets_its_own_answer():
    calls = []
    assert ask_together(lambda batch: calls.append(batch) or [2 * one for one in batch], [1, 2, 3]) == [
        2,
        4,
        6,
    ]
    assert calls == [[1, 2, 3]]


def test_a_request_that_cannot_be_handled_fails_alone():
    first, second, third = ask_together(lambda batch: [6 // one for one in batch], [1, 0, 3])
    assert (first, type(second), third) == (6, ZeroDivisionError, 2)


def test_a_database_that_is_down_is_tried_once_for_all():
    calls = []

    def handle(batch):
        calls.append(batch)
        raise LabError("it is down")

    assert [type(answer) for answer in ask_together(handle, [1, 2])] == [LabError, LabError]
    assert len(calls) == 1
