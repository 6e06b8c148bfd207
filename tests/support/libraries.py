"""One method of each library, run without Thalweg, as that library's manual would.

Each takes a function of one point, the start, the budget and the seed, and searches [-1, 1]^D.
"""

import numpy as np


def scipy(f, x0, budget, seed):
    from scipy.optimize import dual_annealing

    dual_annealing(f, [(-1, 1)] * len(x0), x0=x0, maxfun=budget, maxiter=budget, rng=seed)


def pygmo(f, x0, budget, seed):
    import pygmo

    class Problem:
        def fitness(self, x):
            return [f(x)]

        def get_bounds(self):
            return [-1] * len(x0), [1] * len(x0)

    population = pygmo.population(Problem(), 49, seed=seed)
    population.push_back(x0)
    pygmo.algorithm(pygmo.gwo(gen=budget // 50 - 1, seed=seed)).evolve(population)


def niapy(f, x0, budget, seed):
    from niapy.algorithms.basic import GreyWolfOptimizer
    from niapy.problems import Problem
    from niapy.task import Task

    class Objective(Problem):
        def _evaluate(self, x):
            return f(x)

    GreyWolfOptimizer(seed=seed).run(Task(Objective(len(x0), -1, 1), max_evals=budget))


def nevergrad(f, x0, budget, seed):
    import nevergrad

    space = nevergrad.p.Array(init=x0, lower=-1, upper=1)
    space.random_state = np.random.RandomState(seed)
    nevergrad.optimizers.OnePlusOne(space, budget=budget).minimize(f)


def pymoo(f, x0, budget, seed):
    from pymoo.algorithms.soo.nonconvex.pso import PSO
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Objective(Problem):
        def _evaluate(self, points, out, *args, **keywords):
            out["F"] = np.array([f(x) for x in points])

    minimize(Objective(len(x0), xl=-1.0, xu=1.0), PSO(), ("n_eval", budget), seed=seed)


def optuna(f, x0, budget, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    start = {f"x{i}": value for i, value in enumerate(x0.tolist())}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(start)
    study.optimize(lambda t: f(np.array([t.suggest_float(n, -1, 1) for n in start])), budget)


def nlopt(f, x0, budget, seed):
    import nlopt

    solver = nlopt.opt(nlopt.GN_CRS2_LM, len(x0))
    solver.set_min_objective(lambda x, _: f(x))
    solver.set_lower_bounds(-1)
    solver.set_upper_bounds(1)
    solver.set_maxeval(budget)
    nlopt.srand(seed)
    solver.optimize(x0)


def minionpy(f, x0, budget, seed):
    import minionpy

    def batch(points):
        return [f(x) for x in np.array(points)]

    minionpy.jSO(batch, [(-1, 1)] * len(x0), [x0.tolist()], maxevals=budget, seed=seed).optimize()


def pycma(f, x0, budget, seed):
    import cma

    options = {"bounds": [-1, 1], "CMA_stds": [2] * len(x0), "maxfevals": budget, "seed": seed}
    cma.fmin2(f, x0, 0.25, options | {"verbose": -9, "verb_log": 0})


ALONE = {
    "scipy:method=dual_annealing": scipy,
    "pygmo:method=gwo": pygmo,
    "niapy:method=GreyWolfOptimizer": niapy,
    "nevergrad:method=OnePlusOne": nevergrad,
    "pymoo:method=PSO": pymoo,
    "optuna:method=TPESampler": optuna,
    "nlopt:method=GN_CRS2_LM": nlopt,
    "minionpy:method=jSO": minionpy,
    "pycma:method=fmin2": pycma,
}
