import time
import timeit
from pathlib import Path

import pytest

from bench import workloads

_PAUSE = 0.3  # seconds for the last contender's threads to stop spinning
_ENOUGH_SECONDS, _ENOUGH_ROUNDS = 0.3, 50  # The first few rounds after a pause are slow ones.


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder of public data sets")
    parser.addoption("--seed", type=int, default=0, help="seed of the sweep")
    parser.addoption("--shapes", type=int, default=18, help="shapes in the sweep")


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    lists = {
        "workload": workloads.standard(option.data),
        "shape": workloads.sweep(option.seed, option.shapes),
        "small_shape": workloads.sweep(
            option.seed, option.shapes // 2, most_work=1e9, most_rows=10**6
        ),
    }
    for name, values in lists.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, values, ids=str)


@pytest.fixture
def folder(request):
    return request.config.option.data or pytest.skip("it needs the data folder")


@pytest.fixture
def contest(benchmark):
    """Time `call` for one cell of a table, as the best of `rounds` or more. Return its result."""

    def run(table, row, column, call, rounds, warm_up=None):
        (warm_up or call)()
        time.sleep(_PAUSE)
        benchmark.extra_info.update(table=table, row=row, column=column)
        benchmark.group = f"{table}: {row}"
        result, times = benchmark.pedantic(call, rounds=rounds), benchmark.stats.stats.data
        while sum(times) < _ENOUGH_SECONDS and len(times) < _ENOUGH_ROUNDS:
            benchmark.stats.update(timeit.timeit(call, "import gc; gc.enable()", number=1))
        return result

    return run
