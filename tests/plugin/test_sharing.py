import threading
from concurrent.futures import ThreadPoolExecutor

from distil.testing.sharing import once


def test_a_worker_that_would_wait_takes_another_job(tmp_path):
    began, other_done, done = threading.Event(), threading.Event(), []

    def slow():
        began.set()
        done.append("slow")
        return other_done.wait(20)

    jobs = {"slow": slow, "other": other_done.set}
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(once, tmp_path, "slow", jobs)
        began.wait(20)
        assert once(tmp_path, "slow", jobs) is first.result() is True
    assert done == ["slow"]
