"""pytest-benchmark's JSON as the tables of docs/benchmarks.md."""

from collections import defaultdict
from statistics import geometric_mean

Cells = dict[str, dict[str, dict]]  # row, then column, then what was recorded


def group(results: dict) -> dict[str, Cells]:
    tables: dict[str, Cells] = defaultdict(lambda: defaultdict(dict))
    for result in results["benchmarks"]:
        info = result["extra_info"]
        tables[info["table"]][info["row"]][info["column"]] = info | {
            "time": result["stats"]["min"] / info.get("calls", 1)
        }
    return tables


def _time(seconds: float) -> str:
    unit, size = next(each for each in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= each[1])
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def _markdown(lines: list[list[str]]) -> str:
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([header, "|" + " --- |" * len(lines[0]), *body])


def _cell(cell: dict | None, ours: dict | None) -> str:
    if cell is None:
        return ""
    text = cell.get("figure") or _time(cell["time"])
    if ours and ours.get("inertia") and "inertia" in cell:
        excess = cell["inertia"] / ours["inertia"] - 1
        text += f" ({excess:+.2%})" if abs(excess) >= 5e-5 else ""
    return text


def table(cells: Cells) -> str:
    """With a speed-up for each of our columns, if there are peers to compare with."""
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    ours = [column for column in columns if column.startswith("fastclust")]
    peers = [column for column in columns if column not in ours]
    ratios: dict[str, list[float]] = {column: [] for column in ours if peers}
    noted = next(iter(cells.values())).get("fastclust", {}).get("heading")
    titles = [column.replace("fastclust", "speed-up") for column in ratios]
    lines = [["", *columns, *titles, *[noted] * bool(noted)]]
    for name, row in cells.items():
        line = [name, *(_cell(row.get(column), row.get("fastclust")) for column in columns)]
        for column, found in ratios.items():
            found.append(
                min(row[peer]["time"] for peer in peers if peer in row) / row[column]["time"]
            )
            line.append(f"**{found[-1]:.1f}x**")
        lines.append(line + ([row["fastclust"]["note"]] if noted else []))
    summaries = [
        f"{title.capitalize()}: **{geometric_mean(found):.1f}x** in geometric mean, "
        f"{min(found):.1f}x at worst."
        for title, found in zip(titles, ratios.values(), strict=True)
    ]
    return "\n\n".join(filter(None, [_markdown(lines), " ".join(summaries)]))
