import threading
import time

import pytest

from nnflow.numerics.network.team import Team


@pytest.mark.parametrize("faster", [1, 2])
def test_it_settles_on_the_faster_size_and_still_tries_the_other(faster, monkeypatch):
    team, clock, used = Team(2), [0.0], []
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def work(gate, worker, threads):
        if worker == 0:
            clock[0] += 1 if threads == faster else 3
            used.append(threads)

    for _ in range(50):
        team.run(work, team.next()[0], rows=1)
    assert 45 <= used.count(faster) <= 48


def test_an_interruption_releases_the_other_threads():
    released = threading.Event()

    def work(gate, worker, threads):
        if worker == 0:
            raise KeyboardInterrupt
        for _ in range(1000):
            if gate[0] < 0:
                released.set()
                break
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        Team(2).run(work, 2, rows=1)
    assert released.wait(10)
