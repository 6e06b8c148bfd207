"""The forecaster: a linear model of the windows, and small networks for what it leaves over."""

import math

import attrs
import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import floor_of
from thalweg_neural.forecast.linear import Linear, in_spreads
from thalweg_neural.forecast.options import MAX_HORIZON, TEST_SHARE
from thalweg_neural.forecast.plan import FEWEST_WINDOWS, latest, origins_of
from thalweg_neural.forecast.series import Series
from thalweg_neural.forecast.trainer import Trainer
from thalweg_neural.forecast.waves import FEWEST_CYCLES, Waves
from thalweg_neural.forecast.windows import Past, Window
from thalweg_neural.networks.model import Network

_MOST_WINDOWS = 200_000
_MOST_NETWORK_WINDOWS = 20_000
_FEWEST_NETWORK_WINDOWS = 30
_CHECKED_STEPS = 8
_HARMONICS = (2, 10)
"""Enough for a smooth year, and for one with a peak of a month."""
_LONG_CHECKS = 100
_CYCLES_TO_CONFIRM = 1.6
_CLEAR_GAIN = 0.85
"""Few cycles are checked, so a long season must cut the error to this share to count as real."""


@attrs.frozen
class Recipe:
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

    recipe: Recipe
    linear: Linear
    networks: tuple[Network, ...]
    floor: float
    """0 for a count, or for an amount that stops at zero."""
    waves: Waves | None

    def forecast(self, series: Series, origins: thalweg.Indices, steps: int) -> thalweg.Matrix:
        """Return the `steps` values after each origin, a row for each step.

        An origin whose history does not fill a window gets the best of the simple rules.
        """
        recipe, linear = self.recipe, self.linear
        past = Past(series, _without(self.waves, series, recipe.encode(series.values)))
        later = series.age[origins] + np.arange(1, steps + 1)[:, None]
        season = self.waves.at(series.group[origins], later) if self.waves else np.zeros((steps, 1))
        floors = iter(self.floor - season)
        spread = past.spread[origins]
        history = past.age[origins] + 1
        full = history >= recipe.window.reach
        rule = np.where(full[:, None], linear.rule, linear.short_rule)

        def predict(inputs: thalweg.Matrix) -> thalweg.Vector:
            features = linear.features(inputs, spread)
            departure = linear.departure(features)
            for network in self.networks:
                departure += network.predict(features)[:, 0] / len(self.networks)
            departure = departure.clip(-linear.largest, linear.largest)
            expected: thalweg.Vector = np.sum(inputs * rule, axis=1) + full * spread * departure
            return expected.clip(min=next(floors))

        return recipe.decode(past.roll(recipe.window, origins, steps, predict) + season)


def choose_recipe(
    series: Series, training: thalweg.Mask, window: Window, trainer: Trainer
) -> Recipe:
    """Decide on logarithms and on networks by their error on the latest `training` values."""
    validation = latest(series, training, TEST_SHARE)
    earlier = training & ~validation
    origins = _thinned(origins_of(series, validation, window.reach), _MOST_NETWORK_WINDOWS)
    recipes = [Recipe(window)]
    if (least := np.nanmin(series.values[training])) > 0:
        recipes.append(Recipe(window, knee=float(least) / 4))
    learnt = origins_of(series, earlier, window.reach)
    if len(origins) < 2 or len(learnt) < FEWEST_WINDOWS:
        return Recipe(window, networks=bool(trainer.wanted))

    actual = series.following(origins, _CHECKED_STEPS, training)

    def error(recipe: Recipe) -> float:
        forecast = fit(series, earlier, recipe, trainer).forecast(series, origins, len(actual))
        squares = (forecast - actual) ** 2
        # One step ahead and several count alike, whatever the size of their errors.
        return math.sqrt(np.mean(squares[0])) * math.sqrt(np.nanmean(squares))

    best = min(_with_long_season(series, training, recipes, trainer) or recipes, key=error)
    if trainer.wanted is not None or len(learnt) < _FEWEST_NETWORK_WINDOWS:
        return attrs.evolve(best, networks=bool(trainer.wanted))
    return min(best, attrs.evolve(best, networks=True), key=error)


def _with_long_season(
    series: Series, known: thalweg.Mask, plain: list[Recipe], trainer: Trainer
) -> list[Recipe]:
    """Return the recipe with waves that beats the `plain` ones half a long season ahead, if any."""
    window = plain[0].window
    found: list[Recipe] = []
    period = window.long_season or math.inf
    wavy = [attrs.evolve(recipe, harmonics=count) for recipe in plain for count in _HARMONICS]
    # A random walk passes one check too often, so an earlier stretch must agree if there is one.
    for cycles in (FEWEST_CYCLES, _CYCLES_TO_CONFIRM):
        later = latest(series, known, TEST_SHARE)
        earlier = known & ~later
        origins = _thinned(origins_of(series, later, window.reach), _LONG_CHECKS)
        if not len(origins) or series.age[earlier].max(initial=0) < cycles * period:
            break
        actual = series.following(origins, min(int(period / 2), MAX_HORIZON), known)
        errors = {}
        for recipe in plain + (found or wavy):
            forecast = fit(series, earlier, recipe, trainer).forecast(series, origins, len(actual))
            errors[recipe] = math.sqrt(np.nanmean((forecast - actual) ** 2))
        best = min(found or wavy, key=errors.__getitem__)
        if errors[best] >= _CLEAR_GAIN * min(errors[recipe] for recipe in plain):
            return []
        known, found = earlier, [best]
    return found


def fit(series: Series, known: thalweg.Mask, recipe: Recipe, trainer: Trainer) -> Forecaster:
    """Fit a forecaster to the values marked as `known`."""
    values = recipe.encode(series.values)
    waves = None
    if recipe.harmonics and (period := recipe.window.long_season):
        waves = Waves.fit(series, np.where(known, values, np.nan), period, recipe.harmonics)
    values = _without(waves, series, values)
    past = Past(series, values)
    origins = _thinned(origins_of(series, known, recipe.window.reach), _MOST_WINDOWS)
    # A window that ends in a gap would teach that the next value jumps.
    if (whole := ~np.isnan(values[origins])).sum() >= FEWEST_WINDOWS:
        origins = origins[whole]
    inputs, spread = past.inputs(recipe.window, origins), past.spread[origins]
    targets = values[origins + 1]
    linear = Linear.fit(recipe.window, inputs, spread, targets)

    networks: tuple[Network, ...] = ()
    if recipe.networks:
        features = linear.features(inputs, spread)
        actual = in_spreads((targets - inputs @ linear.rule)[:, None], spread)[:, 0]
        rest = actual.clip(-linear.largest, linear.largest) - linear.departure(features)
        rows = _thinned(np.arange(len(rest)), _MOST_NETWORK_WINDOWS)
        networks = trainer.train(features[rows], rest[rows])
    floor = floor_of(series.values[known & ~np.isnan(series.values)])
    return Forecaster(recipe, linear, networks, floor, waves)


def _without(waves: Waves | None, series: Series, values: thalweg.Vector) -> thalweg.Vector:
    return values - waves.at(series.group, series.age) if waves else values


def _thinned(rows: thalweg.Indices, most: int) -> thalweg.Indices:
    # At random, since every k-th row could always fall on the same point of the season.
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)
