"""A forecast's windows as a problem: `visits`, or `sales.csv:value=amount,group=shop`."""

from collections.abc import Mapping

import attrs
import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.datasets.splits import Split
from thalweg_neural.forecast.backtest import errors
from thalweg_neural.forecast.options import TEST_SHARE, SeriesOptions, WindowOptions
from thalweg_neural.forecast.plan import choose_window, latest, origins_of
from thalweg_neural.forecast.sample import locate
from thalweg_neural.forecast.series import Series, series_from
from thalweg_neural.forecast.windows import Past
from thalweg_neural.networks.model import Network
from thalweg_neural.options import NetworkOptions, merged_options, part_of
from thalweg_neural.problems.adapter import NetworkAdapter
from thalweg_neural.problems.network import NetworkProblem
from thalweg_neural.tables import ReadOptions, read_table


@attrs.frozen
class _Subset:
    series: int | None = thalweg.option(None, "Use only the first so many series", ge=1)


ForecastProblemOptions = merged_options(
    "ForecastProblemOptions", SeriesOptions, WindowOptions, _Subset, ReadOptions, NetworkOptions
)
"""Every key of a forecasting spec."""


class _WindowsAdapter(NetworkAdapter):
    def score(self, model: Network, rows: thalweg.Indices) -> dict[str, float]:
        predicted = model.outputs(self.dataset.inputs[rows])
        return super().score(model, rows) | errors(predicted, self.dataset.targets[rows])


class ForecastProblem(NetworkProblem):
    """A network problem on windows, whose metrics include a forecast's relative error."""

    adapter_type = _WindowsAdapter


def forecast_problem(name: str, options: Mapping[str, object]) -> ForecastProblem:
    """Return the problem of fitting one network to the windows of a file or of the sample.

    Inputs and targets keep the file's units, and the rows are always split by time.
    """
    chosen = thalweg.configure(ForecastProblemOptions, options, name)
    network = part_of(chosen, NetworkOptions)
    if network.split not in (None, "ordered"):
        raise thalweg.InputError(
            f"{name}: split={network.split} would train on the future. Windows are split by time."
        )
    path, columns = locate(name, part_of(chosen, SeriesOptions))
    series = series_from(read_table(path, part_of(chosen, ReadOptions)), columns)
    wanted = series.group < (chosen.series or len(series.labels))
    dataset = _windows(series, wanted, part_of(chosen, WindowOptions), network)
    return ForecastProblem(dataset, attrs.evolve(network, split=None, test=None, validation=None))


def _windows(
    series: Series, wanted: thalweg.Mask, options: WindowOptions, network: NetworkOptions
) -> Dataset:
    """Every full window as a row, split by the time of the value that follows it."""
    test = latest(series, wanted, TEST_SHARE if network.test is None else network.test)
    earlier = wanted & ~test
    window = choose_window(series, earlier, options)
    share = TEST_SHARE if network.validation is None else network.validation
    validation = latest(series, earlier, share)
    origins = origins_of(series, wanted, window.reach)
    parts = (earlier & ~validation, validation, test)
    return Dataset(
        Past(series, series.values).inputs(window, origins),
        series.values[origins + 1, None],
        split=Split(*(np.flatnonzero(part[origins + 1]) for part in parts)),
        name=series.name,
    )
