import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import SimpleNamespace

from streetloc.web import batches as batching
from streetloc.web import limits
from streetloc.web.batches import Batcher


def test_waiting_photos_run_together_and_fail_alone(monkeypatch):
    busy, release, batches = threading.Event(), threading.Event(), []

    def search_all(_index, _model, photos, top):
        batches.append(photos)
        busy.set()
        release.wait(60)
        return ((photo, top, 1 / photo) for photo in photos)

    async def ask():
        monkeypatch.setattr(batching, "search_all", search_all)
        batcher = Batcher(SimpleNamespace(current=lambda: (None, None)))
        tasks = [asyncio.create_task(batcher.locate(1, 5))]
        await asyncio.to_thread(busy.wait, 60)
        tasks += [asyncio.create_task(batcher.locate(n, top)) for n, top in [(2, 5), (8, 1), (0, 5), (4, 5)]]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    answers = asyncio.run(ask())
    assert batches == [[1], [2, 0, 4], [0], [4], [8]]
    assert isinstance(answers.pop(3), ZeroDivisionError)
    assert [result[:2] for _, result in answers] == [(1, 5), (2, 5), (8, 1), (4, 5)]


def test_a_full_queue_refuses_the_rest_and_recovers(client, photo, monkeypatch):
    release, search_all = threading.Event(), batching.search_all
    monkeypatch.setattr(limits, "MAX_WAITING", 2)
    monkeypatch.setattr(batching, "search_all", lambda *a, **k: release.wait(60) and search_all(*a, **k))
    with ThreadPoolExecutor(5) as pool:
        answers = as_completed([pool.submit(client.post, "/api/locate", files=photo) for _ in range(5)])
        refused = [next(answers).result() for _ in range(3)]
        waiting = client.get("/api/health").json()["waiting"]
        release.set()
        assert [answer.result().status_code for answer in answers] == [200, 200]
    assert {(answer.status_code, answer.headers["Retry-After"]) for answer in refused} == {(429, "1")}
    assert (waiting, client.get("/api/health").json()["waiting"]) == (2, 0)
