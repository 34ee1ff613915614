import asyncio
import select

from workbench.session.worker import Worker
from workbench.workers import jobs


async def test_a_message_sent_after_the_last_answer_does_not_cost_that_answer():
    with Worker(jobs.check, [], patience=5) as worker:
        answer = asyncio.create_task(worker.value())
        while worker._writer is None:
            await asyncio.sleep(0)
        # With the loop held up, the answer is still unread when the worker has said its last.
        hang_up = select.poll()
        hang_up.register(worker._socket, select.POLLRDHUP)
        assert hang_up.poll(60_000)
        worker.send("too late")
        assert isinstance(await answer, frozenset)
