"""Run the benchmarks, and rewrite each table of docs/benchmarks.md that they cover."""

import argparse
import json
import os
import platform
import re
import secrets
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from bench import chart, contenders, report
from fastclust.runtime.cpu import LANES
from fastclust.runtime.threads import thread_count

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "benchmarks.md"
LIBRARIES = (
    "numba",
    "numpy",
    "scikit-learn",
    "scikit-learn-intelex",
    "faiss-cpu",
    "superkmeans",
    "scipy",
    "kmedoids",
    "onebatch",
    "dbscan",
    "dask",
    "dask-ml",
    "duckdb",
    "pandas",
)
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def run(arguments: list[str], **environment: str) -> dict:
    # These two make OpenBLAS run a slower kernel than the CPU could, which would flatter us.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "results.json")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "bench",
            f"--benchmark-json={output}",
            *arguments,
        ]
        subprocess.run(command, cwd=ROOT, env=inherited | environment, check=True)
        return json.loads(output.read_text())


def describe_machine(results: dict) -> str:
    import sklearn.cluster  # noqa: F401 (loads the BLAS that is to be named)
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    installed = {each.name: each.version for each in metadata.distributions()}
    if peer := contenders.superkmeans():
        installed["superkmeans"] = peer.version
    versions = [f"{name} {installed.get(name, 'not installed, so skipped')}" for name in LIBRARIES]
    kernels = sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool})
    return (
        f"{results['machine_info']['cpu']['brand_raw']} ({get_host_cpu_name()}), "
        f"{'with' if LANES == 64 else 'without'} AVX-512, {thread_count()} threads. "
        f"Python {platform.python_version()}, {', '.join(versions)}. "
        f"OpenBLAS kernel: {', '.join(kernels)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--data", type=Path, help="folder of public data sets (default: generate)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the sweep")
    parser.add_argument(
        "-k", default="", metavar="EXPRESSION", help="select benchmarks, as in pytest"
    )
    options = parser.parse_args()
    arguments = [
        f"--seed={options.seed}",
        *([f"--data={options.data.resolve()}"] if options.data else []),
    ]
    results = run([*arguments, "-k", options.k])
    tables = report.group(results)
    sections = {name: report.table(cells) for name, cells in tables.items()}
    sections["machine"] = describe_machine(results)
    for name in sections:
        if name == "sweep" or name.endswith("shapes"):
            sections[name] += f" Seed {options.seed}."
    if "lloyd" in tables and platform.machine() in ("x86_64", "AMD64"):
        again = report.group(
            run([*arguments, "-k", "bench_lloyd and fastclust and not unpruned"], **AVX2)
        )
        sections["avx2"] = report.table(
            {
                name: {column: cell for column, cell in row.items() if "unpruned" not in column}
                | again["lloyd"][name]
                for name, row in tables["lloyd"].items()
            }
        )
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        page = re.sub(
            f"(<!-- {name} -->\n).*?(<!-- end -->)",
            lambda match, text=text: f"{match[1]}{text}\n{match[2]}",
            page,
            flags=re.DOTALL,
        )
    PAGE.write_text(page, encoding="utf-8")
    chart.draw(page, PAGE.with_name("speed.png"))


if __name__ == "__main__":
    main()
