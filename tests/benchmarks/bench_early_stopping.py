"""Early stopping on lcbench's learning curves: the regret, given the epochs of 15 whole trainings.

The tasks are the held-out ones, unless `--tuning` is given. `--released PYTHON` adds the `auto` of
Thalweg 0.1.0, run by an interpreter that has it.
"""

import argparse
import functools
import json
import math
import subprocess

from harness import print_table

import numpy as np  # isort: skip
import optuna
import yahpo

import thalweg

TRAININGS = 15

# That version has no log integers, so they are log reals, which the caller rounds.
RELEASED = """
import json, thalweg
space, budget, seed = json.loads(input())
space = {name: (thalweg.Integer(a, b) if whole and not log else thalweg.Real(a, b, log))
         for name, (a, b, log, whole) in space.items()}
def ask(**settings):
    print(json.dumps(settings), flush=True)
    return float(input())
thalweg.minimize(ask, space, budget=budget, seed=seed)
"""


def ours(task, seed, trainings, early_stop):
    """Like the others, return the least error of a finished training, and the trials begun."""
    result = thalweg.minimize(
        lambda **settings: iter(task.curve(**settings)),
        task.space,
        budget=trainings,
        early_stop=early_stop,
        seed=seed,
    )
    assert sum(trial["steps"] for trial in result.trials) <= trainings * yahpo.EPOCHS
    return result.fun, result.nfev


def hyperband(task, seed, trainings):
    sampler = optuna.samplers.TPESampler(seed=seed)
    pruner = optuna.pruners.HyperbandPruner(max_resource=yahpo.EPOCHS)
    # The study's name decides which bracket a trial is in.
    study = optuna.create_study(sampler=sampler, pruner=pruner, study_name=str(seed))
    left, best = trainings * yahpo.EPOCHS, math.inf
    while left >= yahpo.EPOCHS:
        trial, settings = study.ask(), {}
        for name, v in task.space.items():
            suggest = trial.suggest_int if is_whole(v) else trial.suggest_float
            settings[name] = suggest(name, v.low, v.high, log=v.log)
        for epoch, error in enumerate(task.curve(**settings), 1):
            left -= 1
            trial.report(error, epoch)
            if epoch < yahpo.EPOCHS and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, error)
            best = min(best, error)
    return best, len(study.trials)


def released(python, task, seed, trainings):
    space = {name: (v.low, v.high, v.log, is_whole(v)) for name, v in task.space.items()}
    pipes, errors = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, []
    with subprocess.Popen([python, "-c", RELEASED], text=True, **pipes) as search:
        print(json.dumps([space, trainings, seed]), file=search.stdin, flush=True)
        for line in search.stdout:
            settings = {k: round(v) if space[k][3] else v for k, v in json.loads(line).items()}
            errors.append(task(**settings))
            print(errors[-1], file=search.stdin, flush=True)
    return min(errors), len(errors)


def is_whole(variable):
    return isinstance(variable, thalweg.Integer)


def row(name, trainings, search, tasks, seeds):
    found = np.array([[search(task, seed, trainings) for seed in seeds] for task in tasks])
    regrets = np.array([task.regret(own[:, 0]) for task, own in zip(tasks, found, strict=True)])
    # The tasks are the same for all, so only the seeds make the mean uncertain.
    error = math.sqrt(regrets.var(axis=1, ddof=1).mean() / regrets.size)
    mean = f"{regrets.mean():.3f} ± {error:.3f}"
    return name, trainings, mean, f"{np.median(regrets):.3f}", round(found[..., 1].mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", metavar="PYTHON")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    stopping, whole = (functools.partial(ours, early_stop=on) for on in (True, False))
    searches = [
        ("`auto`, stopping early", TRAININGS, stopping),
        ("`auto`, `early_stop=False`", TRAININGS, whole),
        ("Optuna's TPE with Hyperband", TRAININGS, hyperband),
        ("`auto`, `early_stop=False`", 2 * TRAININGS, whole),
        ("Optuna's TPE with Hyperband", 2 * TRAININGS, hyperband),
    ]
    if given.released:
        searches.append(
            ("0.1.0's `auto`", 2 * TRAININGS, functools.partial(released, given.released))
        )
    tasks, seeds = yahpo.tasks("lcbench", tuning=given.tuning), range(given.seeds)
    print_table(
        f"Regret on {len(tasks)} tasks, with {len(seeds)} seeds each",
        ["Search", "Budget in trainings", "Mean regret", "Median", "Trials"],
        [row(*search, tasks, seeds) for search in searches],
    )
