import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import ROOT, run_python

CALLEE = """
from fastclust.runtime.jit import inline

@inline
def offset():
    return {}
"""
CALLER = """
from fastclust.callee import offset
from fastclust.runtime.jit import kernel

@kernel
def shifted(values, i):
    return values[i] + offset()
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package with one more kernel, whose callee is in another file."""
    copy = shutil.copytree(
        ROOT / "fastclust", tmp_path / "fastclust", ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy / "callee.py").write_text(CALLEE.format(1))
    (copy / "caller.py").write_text(CALLER)
    return copy


def call(package, index=0, **environment):
    """The kernel's result in a new process, and whether it came from the cache."""
    script = f"""
        import sys
        sys.path.insert(0, {str(package.parent)!r})
        import numpy as np
        from fastclust.caller import shifted
        try:
            value = shifted(np.zeros(9, int)[:2], {index})
            print(value, "cached" if shifted.dispatcher.stats.cache_hits else "compiled")
        except IndexError:
            print("out of bounds")
    """
    return run_python(
        "-B", "-c", script, **{"NUMBA_CACHE_DIR": "", "NUMBA_BOUNDSCHECK": "0"} | environment
    )


def test_a_change_in_another_file_replaces_the_entry(package):
    assert [call(package), call(package)] == ["1 compiled", "1 cached"]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert call(package) == "2 compiled"
    assert len(list(package.rglob("*.kernel"))) == 1


def test_processes_can_fill_a_cold_cache_at_once(package):
    with ThreadPoolExecutor(4) as executor:
        assert {each[0] for each in executor.map(call, [package] * 4)} == {"1"}
    assert call(package) == "1 cached"
    assert len(list(package.rglob("*shifted*"))) == 1


def test_bounds_checking_has_its_own_entry(package):
    assert call(package, 5) == "1 compiled"
    assert call(package, 5, NUMBA_BOUNDSCHECK="1") == "out of bounds"


def test_a_damaged_entry_is_compiled_again(package):
    call(package)
    [entry] = package.rglob("*.kernel")
    entry.write_bytes(entry.read_bytes()[:100])
    assert call(package) == "1 compiled"


def test_without_a_writable_folder_it_compiles_each_time(package):
    blocked = package / "__pycache__"
    blocked.write_text("A file where a folder should be stops even root.")
    nowhere = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert [call(package, **nowhere), call(package, **nowhere)] == ["1 compiled"] * 2
