"""The plan of `auto`: which stage runs when, and for how long. No choice depends on the clock.

Budgets are counted in gradients, of D + 1 evaluations each, unless a name says otherwise. How to
run a stage is in `portfolio`, and when one has stopped paying is in `stopping`.
"""

import math
from collections.abc import Generator

import attrs
import numpy as np

from thalweg import Search, Task, Vector
from thalweg_algorithms.auto import probes, stopping
from thalweg_algorithms.auto.portfolio import Portfolio, run_named
from thalweg_algorithms.auto.quasi_newton import fits_dense_hessian
from thalweg_algorithms.auto.steady import SteadyState
from thalweg_algorithms.cmaes.distribution import default_size
from thalweg_algorithms.trust_region.descent import Descent

LM_STEPS = 30
"""With fewer Levenberg-Marquardt steps than this in the budget, L-BFGS trains a network better."""


def search(task: Task, x0: Vector) -> Search:
    """Choose by what the problem offers."""
    if "minibatch" in task.offers:
        affordable = task.remaining >= LM_STEPS * task.linearization_cost
        return run_named(task, "lm" if affordable and "residuals" in task.offers else "lbfgs", x0)
    # Slopes save more time than idle workers lose.
    if task.asynchronous and not {"gradient", "residuals"} & set(task.offers):
        return iter(SteadyState(task))
    if task.permutations:
        return run_named(task, "ordering", x0)
    if task.has_constraints:
        return _constrained(task, x0)
    if "residuals" in task.offers and not (task.noisy or task.integral.any()):
        return _least_squares(task, x0)
    return _OnValues().search(task, x0)


@attrs.frozen
class _OnValues:
    """The search on values alone. Under constraints the core runs it in rounds on a merit."""

    def search(self, task: Task, x0: Vector) -> Search:
        portfolio = Portfolio(task, x0)
        if not task.noisy:
            yield from portfolio.until_noisy((_mixed if task.integral.any() else _real)(portfolio))
        if task.noisy:
            yield from _noisy(portfolio)


# Real variables

TINY_BUDGET = 4
"""Below this a local model is hardly built before the run ends, and `bo` chooses every point."""

SMALL_BUDGET, BO_SHARE = 12, 0.6
"""Below this, and with no start from the user, `bo` gets this share to find the right basin."""

KNOWN_SHARE = 0.3
"""Known points give a local model its start, so `bo` only gets this share, to look past them."""

NOISE_TEST_EVALUATIONS = 25
"""With fewer, one that repeats a point to look for noise is too large a share."""

ONE_STEP = 1.2
"""Below this not even a first step downhill is affordable, and only mutation is left."""

EARLY_EVALUATIONS = 60
"""So many may be experiments by hand. In a box they go to new places before any goes on digits."""

POLISH = 3
"""What is kept back from those for the digits, if the budget is that small."""

BEFORE_PROBES = 3
"""This much of a descent finishes the easiest problems, which then never pay for a probe."""

SWEEP_BUDGET = 15
"""The coordinate search needs about this many points on each line to find its lowest dip."""

RUGGED_VARIABLES, RUGGED_BUDGET = 4, 600
"""With fewer variables or more budget, a descent into a poor minimum costs too little to probe."""

MODEL_EVALUATIONS, GRADIENT_STEPS = 150, 30
"""After so many evaluations, gradients take over from the trust region if there is budget for so
many steps. They add a thirtieth of the time, and do better where the curvature is irregular."""

ONE_STAGE = 0.9
"""The most of what is left that goes to a stage which may be a wrong guess."""

NEAR, AROUND, WIDE = 0.01, 0.08, 0.2
"""Spreads for CMA-ES, as shares of `scale`: along a kink, over the next basins, over the box."""


def _real(p: Portfolio) -> Search:
    """Find one minimum with the fewest evaluations; then, if that may pay, look for others."""
    task = p.task
    yield from p.find_valid_point()
    budget, is_informed = p.gradients_left, len(p.archive.earlier) > 2 * task.dimension
    if not (task.has_start or is_informed) and task.batch == 1:
        p.try_points(p.central_point()[None])
    if p.can_use_bo and "gradient" not in task.offers:
        if is_informed:
            yield from p.bo(min(KNOWN_SHARE * task.remaining, p.evaluations(TINY_BUDGET)))
        elif budget < (TINY_BUDGET / 2 if task.has_start else TINY_BUDGET):
            yield from p.bo(task.remaining)
        elif budget < SMALL_BUDGET and not task.has_start:
            if task.remaining >= NOISE_TEST_EVALUATIONS:
                p.test_for_noise()
                yield
            yield from p.bo(BO_SHARE * task.remaining)
    if budget < ONE_STEP and not (is_informed and p.can_use_trust_region):
        yield from p.hill_climb(p.x, p.value)
    elif not p.can_descend:
        p.test_for_noise()
        yield from p.cmaes(p.x, WIDE * task.scale)
    elif p.can_use_trust_region:
        yield from _first_descent_by_model(p)
    else:
        yield from _first_descent_by_gradients(p)
    if p.goes_on:
        yield from _restarts(p)


def _first_descent_by_model(p: Portfolio) -> Search:
    task = p.task
    if p.has_box:
        end = min(EARLY_EVALUATIONS, task.spent + task.remaining - p.evaluations(POLISH))
        yield from p.trust_region(p.best_trust_region(), end - task.spent, coarse=True)
        if p.is_costly:
            yield from p.bo(end - task.spent)
        while task.spent < end:
            yield from p.trust_region(p.fresh_trust_region(), end - task.spent, coarse=True)
    if not task.has_start:
        yield from p.trust_region(p.best_trust_region(), p.evaluations(BEFORE_PROBES) - task.spent)
        yield from _probe_landscape(p)
    descent = p.best_trust_region()
    yield from p.trust_region(descent, _model_allowance(p))
    if not _is_done(p, descent):
        p.test_for_noise()
        yield from _finish_by_gradients(p, descent)
    if task.has_start and p.goes_on:
        yield from _sweep_if_separable(p)


def _model_allowance(p: Portfolio) -> float | None:
    left = p.task.remaining - MODEL_EVALUATIONS
    return MODEL_EVALUATIONS - p.modelled if left >= p.evaluations(GRADIENT_STEPS) else None


def _is_done(p: Portfolio, descent: Descent) -> bool:
    """Whether to leave it at that. Only a generous budget asks for the very last digits."""
    return descent.stationary and (p.is_costly or not p.task.has_budget)


def _first_descent_by_gradients(p: Portfolio) -> Search:
    task = p.task
    p.test_for_noise()
    yield
    if not fits_dense_hessian(task):
        longest = p.evaluations(stopping.LONGEST_DESCENT)
        yield from p.lbfgs(p.x, min(longest, ONE_STAGE * task.remaining + 1) if p.goes_on else None)
        if p.goes_on:
            yield from _sweep_if_separable(p)
            yield from p.cmaes(p.x, NEAR * task.scale)
        return
    if task.has_start and (tiny := p.rescaled_quasi_newton(np.all)) is not None:
        yield from p.quasi_newton(tiny)
    if "gradient" not in task.offers and p.goes_on:
        descent = p.best_quasi_newton()
        yield from p.quasi_newton(descent, until=lambda: len(descent.values) >= BEFORE_PROBES)
        yield from _probe_landscape(p)
    yield from _finish_by_gradients(p, None)
    if "gradient" in task.offers and p.goes_on:
        yield from _sweep_if_separable(p)


def _probe_landscape(p: Portfolio) -> Search:
    """Before a descent polishes the nearest dip, see whether a global method suits better."""
    task, before = p.task, p.value
    yield from _sweep_if_separable(p)
    has_one_try = p.gradients_left < RUGGED_BUDGET and task.dimension >= RUGGED_VARIABLES
    may_be_rugged = has_one_try and not task.has_start and p.value == before
    if (
        may_be_rugged
        and p.gradients_left > SWEEP_BUDGET
        and p.probe(probes.is_rugged, p.x, p.value)
    ):
        yield from p.cmaes(p.x, WIDE * task.scale, p.affordable_population())


def _sweep_if_separable(p: Portfolio) -> Search:
    if p.gradients_left > SWEEP_BUDGET and p.probe(probes.is_separable):
        yield from p.coordinate_search(ONE_STAGE * p.task.remaining)


def _finish_by_gradients(p: Portfolio, model: Descent | None) -> Search:
    """Take quasi-Newton steps for as long as they pay, and let CMA-ES follow a kink."""
    task, descent = p.task, p.best_quasi_newton()
    yield
    yield from p.quasi_newton(descent)
    if (rescaled := p.rescaled_quasi_newton(np.any)) is not None:
        yield from p.quasi_newton(rescaled)
        descent = rescaled if len(rescaled.values) > rescaled.memory else descent
    if descent.stationary or (model is not None and model.stationary):
        return
    if descent.resolution or len(descent.values) <= 2:
        # Nothing led downhill, or the values are rounded: there may be steps, but no kink.
        if task.has_start:
            yield from p.cmaes(p.x, (AROUND if model is None else NEAR) * task.scale)
        elif model is not None and not descent.resolution:
            yield from p.cmaes(p.x, NEAR * descent.widths())
    else:
        yield from p.cmaes(p.x, NEAR * descent.widths())
    yield from p.resume_quasi_newton()


# Restarts

FIRST_POPULATION = 3
"""Times the default of CMA-ES. Descents already find what a small population would."""

RESTART_SAMPLES = 4
"""A run of CMA-ES starts at the mean of so few random points that each start is different."""

DESCENTS_SHARE, DESCENTS_SHARE_IN_FUNNEL = 3, 0.1
"""What descents from random points may spend, for each evaluation of the last run of CMA-ES."""

BO_RESTART = 30
"""Below this, a costly box is better searched by `bo` than from random starts."""

COSTLY_RESTARTS = 3
"""Descents near the user's start that come before CMA-ES, if evaluations are costly."""

AGREEING_DESCENTS = 12
"""With no budget, stop if so many all end at one minimum: a second basin is then likely small."""


def _restarts(p: Portfolio) -> Search:
    """Alternate ever larger runs of CMA-ES with descents from random points.

    Descents are cheap, and win among scattered basins. Where the minima lie in one great funnel,
    CMA-ES ends far below any descent, and then it gets nearly all of the budget.
    """
    task = p.task
    if p.is_costly and p.can_use_trust_region:
        if p.has_box and p.gradients_left < BO_RESTART:
            yield from p.bo(task.remaining - p.evaluations(POLISH))
            yield from p.trust_region(p.best_trust_region())
        while p.gradients_left < BO_RESTART or (task.has_start and p.restarts < COSTLY_RESTARTS):
            yield from p.descend_afresh()
    least = default_size(task.dimension)
    size, is_local = FIRST_POPULATION * least / 2, True
    while task.has_budget or p.agreeing_descents < AGREEING_DESCENTS:
        before, is_local = task.spent, not is_local
        size = max(least, min(2 * size, p.affordable_population()))
        if is_local and p.is_funnel:
            yield from p.cmaes(p.x, AROUND * task.scale, size)
        else:
            yield from p.cmaes(p.central_point(RESTART_SAMPLES), WIDE * task.scale, size)
        share = DESCENTS_SHARE_IN_FUNNEL if p.is_funnel else DESCENTS_SHARE
        end = task.spent + share * (task.spent - before)
        yield from p.resume_quasi_newton()
        while p.can_descend and task.spent < end:
            yield from p.descend_afresh()
            if not task.has_budget and p.agreeing_descents >= AGREEING_DESCENTS:
                return


# Integers and choices

MIXED_BO_EVALUATIONS = 20, 5
"""So many, and so many more for each variable, go to `bo` when it cannot have them all."""

MIXED_SPREAD = 0.25
"""Of CMA-ES, as a share of `scale`: wide enough that every value of a variable is tried."""


def _mixed(p: Portfolio) -> Search:
    """Start with `bo`; then alternate CMA-ES with small moves from its answer."""
    task = p.task
    fixed, each = MIXED_BO_EVALUATIONS
    yield from p.bo(task.remaining if p.bo_can_finish else fixed + each * task.dimension)
    yield from p.find_valid_point()
    yield from p.polish_mixed(p.x, p.value)
    size, start = default_size(task.dimension) / 2, p.x
    while True:
        size, before = min(2 * size, p.affordable_population() + size / 2), task.spent
        run = yield from p.cmaes(start, MIXED_SPREAD * task.scale, size)
        yield from p.polish_mixed(run.x, run.value)
        if p.grid_size <= task.remaining + task.spent or task.spent == before:
            yield from p.visit_grid()
        if not p.goes_on:
            return
        start = task.sample(1)[0]


# Noise

NOISY_BO_SHARE = 0.4
"""Of a small budget. A quadratic then averages the noise better than `bo` does."""

SETTLING, AVERAGING = 2, 10
"""Spent at the level of the noise: before minima are compared, and in all if there is no budget."""

FINAL_SHARE, FINAL_LEAST = 0.25, 10
"""What is kept for averaging at the best minimum: this share of the budget, and at least this."""

NOISY_CMAES = 100
"""From this budget on CMA-ES looks for other minima; below it, descents from random points do."""

NOISY_POPULATION = 4
"""Times the default, if affordable: a mean of more points is moved less by noise."""

NOISY_GROWTH, NOISY_GENERATIONS = 3, 15
"""The population grows so whenever noise drowns its progress, while so many generations remain."""


def _noisy(p: Portfolio) -> Search:
    """Descend until noise hides the gains, look for a better minimum, and average at the best."""
    task = p.task
    if not p.can_use_trust_region:
        if p.bo_can_finish:
            yield from p.bo(task.remaining)
        yield from _noisy_cmaes(p, None)
        return
    if p.gradients_left < SMALL_BUDGET and not task.has_start and not p.descents:
        yield from p.bo(NOISY_BO_SHARE * task.remaining)
    yield from p.find_valid_point()
    final = max(FINAL_SHARE * task.remaining, p.evaluations(FINAL_LEAST))
    best = p.best_trust_region()
    yield from p.settle_in_noise(best, SETTLING if p.goes_on else AVERAGING)
    while p.goes_on:
        while task.remaining > final or best.finished:
            if p.gradients_left >= NOISY_CMAES:
                start = yield from _noisy_cmaes(p, max(task.remaining - final, final / 2))
                rival = p.new_trust_region(start, AROUND)
            elif len(p.descents) % 2:
                rival = p.fresh_trust_region()
            else:  # A region that is wide again may see past what has stopped the narrow one.
                rival = p.new_trust_region(best.x)
            best = yield from p.challenge_in_noise(best, rival, SETTLING)
        yield from p.average(best)


def _noisy_cmaes(p: Portfolio, evaluations: float | None) -> Generator[None, None, Vector]:
    """A large population averages the noise out in its mean, which this returns."""
    task = p.task
    yield from p.find_valid_point()
    end = task.spent + (math.inf if evaluations is None else evaluations)
    start, spread = p.x if task.has_start else p.central_point(), WIDE * task.scale
    size: float = default_size(task.dimension)
    size = max(size, min(p.affordable_population(), NOISY_POPULATION * size))
    while task.spent < end:
        start, spread = yield from p.cmaes_in_noise(start, spread, size, end - task.spent)
        spread = spread.clip(max=WIDE * task.scale)
        size = max(size, min(NOISY_GROWTH * size, task.remaining / NOISY_GENERATIONS))
        if not p.goes_on:
            break
    return start


# Constraints

SLSQP_VARIABLES, SLSQP_WORK = 300, 2e10
"""With more variables SLSQP still makes a run whose steps times D³ stay under this."""

SLSQP_STEPS, MIXED_SLSQP_STEPS = 30, 5
"""What a descent needs to get somewhere. With integers it only shows what the reals can do."""

SLSQP_SHARES, MIXED_SLSQP_SHARES = (0.5, 0.3, 0.1), (0.1, 0.1, 0.1)
"""Of what is left: for the first descent, for those from random points, and for each of them."""

MERIT_SHARE = 0.85
"""Of what is left, for a search on the merit; SLSQP then finishes what that has found."""


def _constrained(task: Task, x0: Vector) -> Search:
    """Descend, which is exact where all is smooth; then alternate that with searches on a merit."""
    p, is_mixed = Portfolio(task, x0, constrained=True), task.integral.any()
    budget = p.gradients_left
    first, restarts, each = MIXED_SLSQP_SHARES if is_mixed else SLSQP_SHARES

    def slsqp(start: Vector, share: float) -> Search:
        if _suits_slsqp(task, budget):
            least = p.evaluations(MIXED_SLSQP_STEPS if is_mixed else SLSQP_STEPS)
            yield from run_named(task, "slsqp", start, max(share * task.remaining, least))

    if is_mixed and p.bo_can_finish:  # Rounds on a merit would use up so small a budget.
        kept = 0 if task.integral.all() else p.evaluations(MIXED_SLSQP_STEPS)
        yield from p.bo(max(task.remaining - kept, BO_SHARE * task.remaining))
    is_done = False
    if uses_model := p.can_use_trust_region and p.value < math.inf:
        descent = p.new_trust_region(x0)
        yield from p.settle_in_noise(descent, SETTLING, _model_allowance(p))
        is_done = _is_done(p, descent) and p.is_feasible
    if not is_done:
        p.test_for_noise()
        yield from slsqp(task.best.x, first)
    if not p.goes_on and p.is_feasible and not (task.noisy or is_mixed):
        return
    end = task.spent + restarts * task.remaining
    while p.is_costly and uses_model and p.restarts < COSTLY_RESTARTS and not task.noisy:
        yield from p.descend_afresh()
    p.test_for_noise()
    has_time = budget > SLSQP_STEPS and _suits_slsqp(task, budget)
    while has_time and task.spent < end:
        yield from slsqp(task.sample(1)[0], each)
    while True:
        evaluations = (MERIT_SHARE if has_time else 1) * task.remaining + 1
        # Its stages name themselves; what is left is the core's step onto the constraints.
        yield from task.run(_OnValues(), task.best.x, evaluations, "repair")
        yield from slsqp(task.best.x, 1)
        if not p.goes_on:
            return
        yield


def _suits_slsqp(task: Task, budget: float) -> bool:
    work = max(budget, 10) * task.dimension**3  # It takes some steps even on a tiny budget.
    is_quick = task.dimension <= SLSQP_VARIABLES or work <= SLSQP_WORK
    return is_quick and not (task.noisy or task.integral.all())


# Residuals


def _least_squares(task: Task, x0: Vector) -> Search:
    """Descend from the user's guess; without one, or if that gets nowhere, search the box."""
    first = task.value(x0)
    yield from run_named(task, "lm", x0)
    if task.has_start and task.best.value < first:
        return
    end = task.spent + task.remaining / 2
    while task.best.value > 0 and task.spent < end:
        yield from run_named(task, "lm", task.sample(1)[0], (end - task.spent) / 2 + 1)
    if task.best.value > 0:
        yield from _OnValues().search(task, task.best.x)
