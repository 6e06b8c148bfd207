"""The forecaster: a linear model of the windows, and small networks for what it leaves over."""

import math

import attrs
import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import Dataset, floor_of
from thalweg_neural.forecast.linear import Linear, in_spreads
from thalweg_neural.forecast.options import MAX_HORIZON, TEST_SHARE, ModelOptions
from thalweg_neural.forecast.plan import FEWEST_WINDOWS, latest, origins_of
from thalweg_neural.forecast.series import Series
from thalweg_neural.forecast.waves import FEWEST_CYCLES, Waves
from thalweg_neural.forecast.windows import Past, Window
from thalweg_neural.networks.model import Network
from thalweg_neural.options import NetworkOptions
from thalweg_neural.training.ensemble import Ensemble
from thalweg_neural.training.trainer import Recipe, train_ensemble

# Samples that bound the time, and still hold many windows for each weight.
_MOST_WINDOWS, _MOST_NETWORK_WINDOWS = 200_000, 20_000
_FEWEST_NETWORK_WINDOWS = 30  # On fewer, a network would win the check only by luck.
_NETWORKS, _LM_STEPS = 3, 40  # What the linear model leaves is little, and is soon learnt.
_CHECKED_STEPS = 8  # Far enough ahead to show a model that drifts when fed its own forecasts.
_HARMONICS = (2, 10)
"""Enough for a smooth year, and for one with a peak of a month."""
_LONG_CHECKS = 100  # Forecasts from nearby origins overlap, so more would add only time.
_CYCLES_TO_CONFIRM = 1.6  # With less to learn from, even a real season fails the second check.
_CLEAR_GAIN = 0.85
"""Few cycles are checked, so a long season must cut the error to this share to count as real."""


@attrs.frozen
class Trainer:
    """The user's wishes for the networks. Without an algorithm, `bayes-lm` trains them."""

    options: ModelOptions
    algorithm: thalweg.Algorithm | None = None

    @property
    def wanted(self) -> bool | None:
        """Whether the user asked for networks or for none; None leaves it to the data."""
        if self.options.hidden == ():
            return False
        return True if self.algorithm or self.options.hidden or self.options.budget else None

    def train(self, features: thalweg.Matrix, targets: thalweg.Vector) -> Ensemble:
        """Train a few networks from different starts, as `thalweg train` would."""
        network, budget = NetworkOptions(hidden=self.options.hidden), self.options.budget
        recipe = Recipe(network, self.algorithm or "bayes-lm", budget, _NETWORKS, _LM_STEPS)
        dataset = Dataset(features, targets[:, None], name="the forecast's windows")
        first = _NETWORKS * self.options.seed
        return train_ensemble(dataset, recipe, range(first, first + _NETWORKS))


@attrs.frozen
class Specification:
    """The choices behind a forecaster, made once and kept when it is refitted."""

    window: Window
    knee: float | None = None
    """Where the scale turns from linear to logarithmic; None for no logarithm."""
    networks: bool = False
    harmonics: int = 0
    """The waves that make up the long season; 0 for none."""

    def encode(self, values: thalweg.Vector) -> thalweg.Vector:
        """Take values to the model's scale. Unlike a logarithm, asinh survives a later zero."""
        return values if self.knee is None else np.arcsinh(values / self.knee)

    def decode(self, values: thalweg.Matrix) -> thalweg.Matrix:
        """Undo `encode`."""
        return values if self.knee is None else self.knee * np.sinh(values.clip(-100, 100))


@attrs.frozen(eq=False)
class Forecaster:
    """A fitted model of the next value."""

    spec: Specification
    linear: Linear
    ensemble: Ensemble | None
    floor: float
    """0 for a count, or for an amount that stops at zero."""
    waves: Waves | None

    @property
    def networks(self) -> tuple[Network, ...]:
        """Those that correct the linear model, if any do."""
        return self.ensemble.networks if self.ensemble else ()

    def forecast(self, series: Series, origins: thalweg.Indices, steps: int) -> thalweg.Matrix:
        """Return the `steps` values after each origin, a row for each step.

        An origin whose history does not fill a window gets the best of the simple rules.
        """
        spec, linear = self.spec, self.linear
        past = Past(series, _without(self.waves, series, spec.encode(series.values)))
        later = series.age[origins] + np.arange(1, steps + 1)[:, None]
        season = self.waves.at(series.group[origins], later) if self.waves else np.zeros((steps, 1))
        floors = iter(self.floor - season)
        spread = past.spread[origins]
        history = past.age[origins] + 1
        full = history >= spec.window.reach
        rule = np.where(full[:, None], linear.rule, linear.short_rule)

        def predict(inputs: thalweg.Matrix) -> thalweg.Vector:
            features = linear.features(inputs, spread)
            departure = linear.departure(features)
            if self.ensemble:
                departure += self.ensemble.answers(features)[:, 0]
            departure = departure.clip(-linear.largest, linear.largest)
            expected: thalweg.Vector = np.sum(inputs * rule, axis=1) + full * spread * departure
            return expected.clip(min=next(floors))

        return spec.decode(past.roll(spec.window, origins, steps, predict) + season)


def choose_spec(
    series: Series, training: thalweg.Mask, window: Window, trainer: Trainer
) -> Specification:
    """Decide on logarithms and on networks by their error on the latest `training` values."""
    validation = latest(series, training, TEST_SHARE)
    earlier = training & ~validation
    origins = _thinned(origins_of(series, validation, window.reach), _MOST_NETWORK_WINDOWS)
    specs = [Specification(window)]
    if (least := np.nanmin(series.values[training])) > 0:
        # Well under the least value, so that all of them lie on the logarithmic part.
        specs.append(Specification(window, knee=float(least) / 4))
    learnt = origins_of(series, earlier, window.reach)
    if len(origins) < 2 or len(learnt) < FEWEST_WINDOWS:
        return Specification(window, networks=bool(trainer.wanted))

    actual = series.following(origins, _CHECKED_STEPS, training)

    def error(spec: Specification) -> float:
        forecast = fit(series, earlier, spec, trainer).forecast(series, origins, len(actual))
        squares = (forecast - actual) ** 2
        # One step ahead and several count alike, whatever the size of their errors.
        return math.sqrt(np.mean(squares[0])) * math.sqrt(np.nanmean(squares))

    best = min(_with_long_season(series, training, specs, trainer) or specs, key=error)
    if trainer.wanted is not None or len(learnt) < _FEWEST_NETWORK_WINDOWS:
        return attrs.evolve(best, networks=bool(trainer.wanted))
    return min(best, attrs.evolve(best, networks=True), key=error)


def _with_long_season(
    series: Series, known: thalweg.Mask, plain: list[Specification], trainer: Trainer
) -> list[Specification]:
    """Return the spec with waves that beats the `plain` ones half a long season ahead, if any."""
    window = plain[0].window
    found: list[Specification] = []
    period = window.long_season or math.inf
    wavy = [attrs.evolve(spec, harmonics=count) for spec in plain for count in _HARMONICS]
    # A random walk passes one check too often, so an earlier stretch must agree if there is one.
    for cycles in (FEWEST_CYCLES, _CYCLES_TO_CONFIRM):
        later = latest(series, known, TEST_SHARE)
        earlier = known & ~later
        origins = _thinned(origins_of(series, later, window.reach), _LONG_CHECKS)
        if not len(origins) or series.age[earlier].max(initial=0) < cycles * period:
            break
        actual = series.following(origins, min(int(period / 2), MAX_HORIZON), known)
        errors = {}
        for spec in plain + (found or wavy):
            forecast = fit(series, earlier, spec, trainer).forecast(series, origins, len(actual))
            errors[spec] = math.sqrt(np.nanmean((forecast - actual) ** 2))
        best = min(found or wavy, key=errors.__getitem__)
        if errors[best] >= _CLEAR_GAIN * min(errors[spec] for spec in plain):
            return []
        known, found = earlier, [best]
    return found


def fit(series: Series, known: thalweg.Mask, spec: Specification, trainer: Trainer) -> Forecaster:
    """Fit a forecaster to the values marked as `known`."""
    values = spec.encode(series.values)
    waves = None
    if spec.harmonics and (period := spec.window.long_season):
        waves = Waves.fit(series, np.where(known, values, np.nan), period, spec.harmonics)
    values = _without(waves, series, values)
    past = Past(series, values)
    origins = _thinned(origins_of(series, known, spec.window.reach), _MOST_WINDOWS)
    # A window that ends in a gap would teach that the next value jumps.
    if (whole := ~np.isnan(values[origins])).sum() >= FEWEST_WINDOWS:
        origins = origins[whole]
    inputs, spread = past.inputs(spec.window, origins), past.spread[origins]
    targets = values[origins + 1]
    linear = Linear.fit(spec.window, inputs, spread, targets)

    ensemble = None
    if spec.networks:
        features = linear.features(inputs, spread)
        actual = in_spreads((targets - inputs @ linear.rule)[:, None], spread)[:, 0]
        rest = actual.clip(-linear.largest, linear.largest) - linear.departure(features)
        rows = _thinned(np.arange(len(rest)), _MOST_NETWORK_WINDOWS)
        ensemble = trainer.train(features[rows], rest[rows])
    floor = floor_of(series.values[known & ~np.isnan(series.values)])
    return Forecaster(spec, linear, ensemble, floor, waves)


def _without(waves: Waves | None, series: Series, values: thalweg.Vector) -> thalweg.Vector:
    """The values with the long season taken out."""
    return values - waves.at(series.group, series.age) if waves else values


def _thinned(rows: thalweg.Indices, most: int) -> thalweg.Indices:
    """At most `most` of the rows, the same ones every time."""
    # At random, since every k-th row could always fall on the same point of the season.
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)
