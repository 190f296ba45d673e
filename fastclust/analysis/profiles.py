"""What each cluster is like, and what sets it apart."""

import datetime
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.analysis.summaries import closest_rows, summarize
from fastclust.geometry.dissimilarity.gower import columns_of, is_missing, learn_gower
from fastclust.metrics.groups import Groups, as_label_array, is_noise, noise_note
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import as_matrix, as_weights, is_sparse, refuse_dask
from fastclust.sources.settings import as_count
from fastclust.tables import Table, Tabular, show

_DAY = 86_400
_TELLING = 0.25  # standard deviations; a smaller difference sets nothing apart
_MOST_NAMED, _MOST_SHOWN = 3, 12  # columns: for a cluster, and in the table


class Mode(NamedTuple):
    """A cluster's commonest value in a column of categories."""

    value: Any
    share: float
    overall_share: float


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Tabular):
    """In the units of `X`, without noise and missing values.

    Attributes
    ----------
    clusters, sizes : ndarray of shape (k,)
    columns : list
        The names of the d numeric columns, or their positions.
    kinds : list
        Of each: "number", or "date" or "duration", which count in seconds.
    centers, spreads : ndarray of shape (k, d)
        Means and standard deviations.
    differences : ndarray of shape (k, d)
        From the mean of all rows, in their standard deviations.
    modes : dict from each other column to a `Mode` for each cluster
    typical_rows : list of k arrays
        The positions of the rows nearest to the centre, in standard deviations, nearest first.
    n_noise : int
    """

    clusters: Array
    sizes: Array
    columns: list[Any]
    kinds: list[str]
    centers: Doubles
    spreads: Doubles
    differences: Doubles
    modes: dict[Any, list[Mode]]
    typical_rows: list[Array]
    n_noise: int

    @property
    def names(self) -> list[str]:
        return [_name(column) for column in self.columns]

    def most_telling(self, count: int) -> Array:
        """The positions of the columns that differ most between the clusters, in order."""
        power = np.nansum(self.differences**2 * np.sqrt(self.sizes)[:, None], axis=0)
        return np.sort((-power).argsort(kind="stable")[:count])

    @property
    def distinguishing(self) -> list[list[str]]:
        """For each cluster, up to three traits such as "high income", the strongest first."""
        return [self._traits(j) for j in range(len(self.clusters))]

    def centers_as_text(self, at: int) -> list[str]:
        """Of one column, with enough digits to tell the clusters apart."""
        means = self.centers[:, at]
        if self.kinds[at] == "date":
            unit = "D" if np.nanmax(self.spreads[:, at]) > _DAY / 2 else "m"
            return [
                str(np.datetime64(round(x), "s").astype(f"M8[{unit}]")) if x == x else ""
                for x in means
            ]
        means = means / _DAY if self.kinds[at] == "duration" else means
        known = np.nan_to_num(means, nan=np.fmax.reduce(means))
        lost = np.log10(np.abs(known).max() / np.ptp(known)) if np.ptp(known) > 0 else 0
        return [show(mean, int(np.clip(lost + 2, 4, 12))) for mean in means]

    def _traits(self, j: int) -> list[str]:
        gaps = np.nan_to_num(self.differences[j])
        traits = {
            f"{'high' if gaps[at] > 0 else 'low'} {_name(self.columns[at])}": abs(gaps[at])
            for at in (-abs(gaps)).argsort(kind="stable")[:_MOST_NAMED]
        }
        for column, modes in self.modes.items():
            value, share, overall = modes[j]
            if share > overall:
                spread = (overall * (1 - overall)) ** 0.5
                traits[f"{_name(column)} {show(value)}"] = (share - overall) / spread
        strongest = sorted(traits, key=traits.__getitem__, reverse=True)[:_MOST_NAMED]
        return [trait for trait in strongest if traits[trait] >= _TELLING]

    @property
    def _shown(self) -> Table:
        table = Table(cluster=self.clusters, size=self.sizes)
        for at in self.most_telling(_MOST_SHOWN):
            pairs = zip(self.centers_as_text(at), self.spreads[:, at], strict=True)
            unit, per = (" days", _DAY) if self.kinds[at] != "number" else ("", 1)
            table.add(
                self.names[at], [mean and f"{mean} ± {show(sd / per)}{unit}" for mean, sd in pairs]
            )
        for column, modes in self.modes.items():
            table.add(_name(column), [f"{show(v)} ({s:.0%})" if s else "" for v, s, _ in modes])
        table.add("set apart by", [", ".join(traits) for traits in self.distinguishing])
        table.add("typical rows", [", ".join(map(str, rows)) for rows in self.typical_rows])
        return table

    @property
    def notes(self) -> list[str]:
        notes = ["Cells are the mean ± standard deviation."] * bool(self.columns)
        if len(self.columns) > _MOST_SHOWN:
            notes.append(f"These {_MOST_SHOWN} of {len(self.columns):,} columns differ the most.")
        return notes + noise_note(self.n_noise, self.n_noise + int(self.sizes.sum()))

    @property
    def table(self) -> Table:
        """Every column, as numbers. What is printed is shorter."""
        table = Table(cluster=self.clusters, size=self.sizes)
        for at, name in enumerate(self.names):
            table.add(f"{name} mean", self.centers[:, at])
            table.add(f"{name} std", self.spreads[:, at])
        for column, modes in self.modes.items():
            table.add(f"{_name(column)} mode", [mode.value for mode in modes])
        table.add("set apart by", self.distinguishing)
        table.add("typical rows", [rows.tolist() for rows in self.typical_rows])
        return table


def _name(column: Any) -> str:
    return f"column {column}" if isinstance(column, int) else str(column)


def _kind(cells: Array) -> str:
    first = (
        next((cell for cell in cells if not is_missing(cell)), None)
        if cells.dtype.kind in "OmM"
        else None
    )
    if isinstance(first, datetime.date | np.datetime64) or hasattr(first, "to_timestamp"):
        return "date"
    return "duration" if isinstance(first, datetime.timedelta | np.timedelta64) else "number"


def _split(X: Any) -> tuple[list[tuple[Any, str]], Array, dict[Any, tuple[list[Any], Doubles]]]:
    """The numeric columns' names, kinds and values; and the others' categories and codes."""
    refuse_dask(X, "X")
    if not hasattr(X, "columns"):
        if is_sparse(X) or np.asarray(X).dtype.kind in "biuf":
            values = as_matrix(X)[0]
            return [(at, "number") for at in range(values.shape[1])], values, {}
        X = np.array(X, object).reshape(len(X), -1)
    gower, columns = learn_gower({"X": X}, None), columns_of(X, "X")
    values = gower.encode(X, "X")
    numeric = [at for at, codes in enumerate(gower.codes) if codes is None]
    others = {
        columns[at].label: (list(codes), values[:, at])
        for at, codes in enumerate(gower.codes)
        if codes
    }
    return (
        [(columns[at].label, _kind(columns[at].cells)) for at in numeric],
        np.ascontiguousarray(values if len(numeric) == len(columns) else values[:, numeric]),
        others,
    )


def _modes(
    categories: list[Any], codes: Doubles, groups: Groups, weights: Doubles
) -> tuple[list[Mode], Array]:
    """Also a mask of the rows that lack their cluster's mode."""
    modes, differs, is_known = [], np.ones(groups.n, bool), ~np.isnan(codes)
    overall = np.bincount(codes[is_known].astype(int), weights[is_known], len(categories))
    for members in groups.members:
        members = members[is_known[members] & (weights[members] > 0)]
        if not len(members):
            modes.append(Mode(None, 0.0, 0.0))
            continue
        found, positions = np.unique(codes[members].astype(int), return_inverse=True)
        counts = np.bincount(positions, weights[members])
        code, differs[members] = found[counts.argmax()], positions != counts.argmax()
        modes.append(
            Mode(categories[code], counts.max() / counts.sum(), overall[code] / overall.sum())
        )
    return modes, differs


def profile(
    X: Any, labels: ArrayLike, *, sample_weight: ArrayLike | None = None, n_typical: int = 3
) -> Profile:
    """Describe each cluster. Pass the table before any scaling, to keep its units.

    `X` may have categories and missing values. Rows labelled -1 are noise, and left out.

    >>> profile([[1], [2], [3], [8], [9], [10]], [0, 0, 0, 1, 1, 1], n_typical=1)
    cluster  size  column 0    set apart by   typical rows
          0     3  2 ± 0.8165  low column 0   1
          1     3  9 ± 0.8165  high column 0  4
    <BLANKLINE>
    Cells are the mean ± standard deviation.
    """
    columns, values, others = _split(X)
    labels = as_label_array(labels, n=len(values))
    groups, is_clustered = Groups(labels), ~is_noise(labels)
    weights = is_clustered * (1.0 if sample_weight is None else as_weights(sample_weight, groups.n))
    if not weights.any():
        raise ValueError("Every row is noise, or has no weight, so there is no cluster to profile.")
    [kept] = (~is_noise(groups.names)).nonzero()
    summary, modes = summarize(values, groups, weights), {}
    for column, (categories, codes) in others.items():
        found, differs = _modes(categories, codes, groups, weights)
        modes[column] = [found[j] for j in kept]
        summary.errors[differs] += 1
    typical = closest_rows(summary.errors, weights, groups, as_count(n_typical, "n_typical"))
    return Profile(
        clusters=groups.names[kept],
        sizes=groups.sizes[kept],
        columns=[name for name, _ in columns],
        kinds=[kind for _, kind in columns],
        centers=summary.means[kept],
        spreads=summary.spreads[kept],
        differences=summary.differences[kept],
        modes=modes,
        typical_rows=[typical[j] for j in kept],
        n_noise=groups.n - int(np.count_nonzero(is_clustered)),
    )
