import gc
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import attrs
import numpy as np
import pytest
import threadpoolctl

import thalweg
import thalweg_neural
from thalweg_neural import Split
from thalweg_neural.problems.design import MOST_WEIGHTS


def smooth(rows=120, inputs=3, noise=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, inputs))
    return X, np.sin(X[:, 0]) + 0.5 * X[:, -1] + noise * rng.normal(size=rows)


def train(problem, algorithm="lm", budget=600, seed=0, **keywords):
    problem = thalweg.problem(problem)
    return thalweg.minimize(problem, algorithm=algorithm, budget=budget, seed=seed, **keywords)


@attrs.frozen
class Visit:
    """Evaluates the given points, and nominates the last if asked to."""

    points: np.ndarray
    together: bool = False
    nominates: bool = False

    def search(self, task, x0):
        for x in self.points:
            task.values(x[None]) if self.together else task.value(x)
            yield
        if self.nominates:
            task.nominate(self.points[-1])


@pytest.mark.parametrize("algorithm", ["bp", "lm", "ga", "pso", "bat", "rprop", "lbfgs", "adam"])
@pytest.mark.parametrize("spec", ["iris", "wine:model=rbf", "wine:loss=cross-entropy,hidden=5x4"])
def test_algorithms_learn_the_shipped_tables(spec, algorithm):
    result = train(spec, algorithm, budget=2500)
    assert result.metrics["test_error"] <= 0.2  # Guessing misses two in three.
    assert result.fun == thalweg.problem(spec)(result.x)


@pytest.mark.parametrize(
    "options",
    [
        "coding=ordinal,scaling=range,init=nguyen-widrow,hidden=sqrt+2",
        "coding=ordinal,output=logistic",
        "output=logistic,activation=logistic,scaling=peak",
        "activation=relu,init=small",
        "hidden=0,loss=cross-entropy,decay=0.1",
    ],
)
def test_each_protocol_learns_iris(options):
    assert train(f"iris:{options}").metrics["test_error"] <= 0.1


@pytest.mark.parametrize(
    ("spec", "sizes"),
    [
        ("iris", (4, 6, 3)),
        ("wine:hidden=sqrt+2,coding=ordinal", (13, 6, 1)),
        ("iris:hidden=16x8", (4, 16, 8, 3)),
        ("iris:hidden=[16 8]", (4, 16, 8, 3)),
        ("iris:hidden=0", (4, 3)),
    ],
)
def test_hidden_sets_the_layers(spec, sizes):
    assert thalweg.problem(spec).shape.sizes == sizes


def test_one_seed_gives_every_algorithm_the_same_start():
    starts = [train("iris", name, budget=1, seed=5).x for name in ("lm", "pso", "bp")]
    assert all(np.array_equal(start, starts[0]) for start in starts)
    assert not np.array_equal(train("iris", budget=1, seed=6).x, starts[0])


def test_nguyen_widrow_rows_have_their_length_and_spread_biases():
    problem = thalweg.problem("iris:hidden=9,init=nguyen-widrow")
    first, length = problem.shape.unpack(problem.adapter(0).start)[0], 0.7 * 9 ** (1 / 4)
    np.testing.assert_allclose(np.linalg.norm(first[:, :-1], axis=1), length)
    np.testing.assert_allclose(np.abs(first[:, -1]), np.abs(np.linspace(-length, length, 9)))


def test_metrics_are_those_of_the_model_in_the_users_units():
    X, y = smooth(noise=0.1)
    problem = thalweg_neural.problem(X, 50 * y + 1000)
    result, test = train(problem), problem.split(0).test
    actual = 50 * y[test] + 1000
    errors = result.model.predict(X[test])[:, 0] - actual
    assert result.metrics["test_rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.metrics["test_r2"] == pytest.approx(1 - np.mean(errors**2) / actual.var())
    assert result.metrics["test_r2"] > 0.9


@pytest.mark.parametrize(("algorithm", "validation"), [("lm", 0.2), ("trainbr", 0)])
def test_the_training_error_is_that_of_the_model_that_is_tested(algorithm, validation):
    X, y = smooth(60, noise=0.5)
    problem = thalweg_neural.problem(X, y, hidden=10, validation=validation)
    result, rows = train(problem, algorithm), problem.split(0).train
    errors = result.model.predict(X[rows])[:, 0] - y[rows]
    assert result.metrics["train_mse"] == pytest.approx(np.mean(errors**2))
    assert not np.array_equal(result.model.weights, result.x)


@pytest.mark.parametrize("together", [False, True])
def test_the_model_has_the_best_validation_loss_of_all_improvements(together):
    X, y = smooth(60, noise=0.5)
    problem, path = thalweg_neural.problem(X, y, hidden=10, limit=100), []
    train(problem, "rprop", callback=lambda progress: path.append(progress.x))
    result, rows = train(problem, Visit(np.array(path), together)), problem.split(0).validation
    networks = [attrs.evolve(result.model, weights=x) for x in path]
    losses = [np.mean((network.predict(X[rows])[:, 0] - y[rows]) ** 2) for network in networks]
    assert result.metrics["validation_mse"] == pytest.approx(min(losses))
    assert min(losses) < 0.8 * min(losses[0], losses[-1])


def test_without_validation_the_model_is_the_best_point_or_the_nominee():
    result = train("iris:validation=0")
    assert np.array_equal(result.model.weights, result.x)
    worse = np.ones((1, len(result.x)))
    result = train("iris:validation=0", Visit(worse, nominates=True))
    assert np.array_equal(result.model.weights, worse[0])
    assert not np.array_equal(result.x, worse[0])


@pytest.mark.parametrize("algorithm", ["lm", "bayes-lm", "pso"])
def test_patience_ends_a_run_that_overfits(algorithm):
    problem = thalweg_neural.problem(*smooth(40, noise=1), hidden=10, patience=4)
    result = train(problem, algorithm, budget=20_000)
    assert (result.stop, result.success) == ("converged", True)
    assert result.spent < 3000


def test_decay_without_hidden_units_is_ridge_regression():
    X, y = smooth()
    problem = thalweg_neural.problem(X, y, hidden=0, decay=30, scaling="none", test=0, validation=0)
    A = np.column_stack([X, np.ones(len(X))])
    ridge = np.linalg.solve(A.T @ A + 30 * np.eye(4), A.T @ y)
    np.testing.assert_allclose(train(problem).x, ridge, atol=1e-7)


@pytest.mark.parametrize("algorithm", ["lm", "rprop", "pso"])
@pytest.mark.parametrize("factor", [1e6, 1e200, 1e-200])
def test_units_do_not_change_the_relative_error(algorithm, factor):
    X, y = smooth(noise=0.1)
    plain = train(thalweg_neural.problem(X, y), algorithm, 300)
    scaled = train(thalweg_neural.problem(X * factor, y + 1e4), algorithm, 300)
    assert scaled.metrics["test_r2"] == pytest.approx(plain.metrics["test_r2"], abs=1e-4)


def test_test_rows_reach_neither_the_scaler_nor_the_weights():
    X, y = smooth()
    rows = Split(range(80), range(80, 100), range(100, 120))
    plain = train(thalweg_neural.problem(X, y, rows=rows))
    X[100:] *= 1e6
    y[100:] *= 1e6
    wild = train(thalweg_neural.problem(X, y, rows=rows))
    assert wild.model.to_dict() == plain.model.to_dict()
    assert wild.metrics["test_rmse"] > 1e4


def test_a_column_that_is_constant_in_training_moves_no_prediction():
    X, y = smooth()
    X[:, 1] = 0.1
    model = train(thalweg_neural.problem(X, y)).model
    assert np.array_equal(model.predict(X + np.array([0, 1e3, 0])), model.predict(X))


def test_a_constant_target_is_met_exactly():
    result = train(thalweg_neural.problem(smooth()[0], np.full(120, 7.1)))
    assert (result.metrics["test_rmse"], result.metrics["test_r2"]) == (0, 1)


def test_lm_converges_with_a_duplicated_column():
    X, y = smooth()
    problem = thalweg_neural.problem(np.column_stack([X, X[:, 0]]), y)
    assert train(problem, budget=3000).fun < 1e-5


@pytest.mark.parametrize("algorithm", ["lm", "bp", "lbfgs"])
def test_weights_that_overflow_raise_no_warning(algorithm):
    problem = thalweg.problem("iris:activation=relu")
    start = np.full(problem.dimension, 1e200)
    assert train(problem, algorithm, 200, x0=start).failures > 0


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_lm_fits_a_hundred_thousand_weights_to_38_rows_in_little_memory():
    X = np.random.default_rng(0).normal(size=(38, 7129))
    problem = thalweg_neural.problem(X, np.arange(38) % 2, hidden=14, test=0, validation=0)
    assert problem.dimension > 99_000
    result, megabytes = peak_megabytes(lambda: train(problem, budget=2000, goal=1e-8))
    assert result.stop == "goal"
    assert megabytes < 100


@pytest.mark.parametrize(("algorithm", "budget"), [("lm", 45), ("pso", 300), ("adam", 8)])
def test_memory_stays_within_a_few_copies_of_the_data(algorithm, budget):
    train("iris", algorithm, 50)  # So that imports are not counted.
    X, y = smooth(100_000, 10)
    problem = thalweg_neural.problem(X, y, hidden=8)
    result, megabytes = peak_megabytes(lambda: train(problem, algorithm, budget))
    assert result.history[-1].fun < result.history[0].fun
    assert megabytes < 4 * X.nbytes / 1e6  # The Jacobian alone would be six times X.


def test_lm_that_would_not_fit_is_refused_with_an_estimate():
    problem = thalweg_neural.problem(*smooth(20_000, 20), hidden=1000)
    with pytest.raises(thalweg.Mismatch, match=r"22,001 weights .* about 3\.\d GB.* lbfgs"):
        train(problem)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("iris:hiden=3", 'Did you mean "hidden"'),
        ("iris:hidden=3y2", "16x8"),
        ("iris:hidden=4x0", "16x8"),
        ("iris:hidden=100000x100000", f"about 3,200 GB to train; the limit is {MOST_WEIGHTS:,}"),
        ("iris:model=rbf,hidden=4x4", "one hidden layer"),
        ("iris:model=rbf,activation=relu", "Gaussian"),
        ("iris:loss=cross-entropy,coding=ordinal", "Leave out coding"),
        ("iris:patience=3,validation=0", "has none"),
        ("iris:test=150", "none of the 150 rows"),
        ("iris:decay=inf", "decay must be"),
    ],
)
def test_bad_options_get_one_line(cli, spec, message):
    output = cli("minimize", spec)
    assert output.code == 2
    assert message in " ".join(output.err.split())


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[1.0], [np.nan]], [1.0, 2.0], {}, r"X\[1, 0\] is nan"),
        ([[1.0], [2.0]], [np.inf, 2.0], {}, r"y\[0, 0\] is inf"),
        ([1.0, 2.0], [1.0, 2.0], {}, "reshape"),
        ([[1.0], ["a"]], [1.0, 2.0], {}, "real numbers"),
        ([[1.0], [2.0, 3.0]], [1.0, 2.0], {}, "real numbers"),
        ([[1j], [2.0]], [1.0, 2.0], {}, "complex"),
        ([[1.0], [2.0]], [1.0], {}, "2 rows of inputs and 1"),
        (np.empty((0, 2)), [], {}, "empty"),
        ([[1.0], [2.0]], ["a", "a"], {}, "one class"),
        ([[1.0], [2.0]], ["a", None], {}, "missing labels"),
        ([[1.0], [2.0]], [1, None], {}, "missing labels"),
        ([[1.0], [2.0]], [1.0, 2.0], {"loss": "cross-entropy"}, "is for classes"),
        ([[1.0], [2.0]], [1.0, 2.0], {"task": "ranking"}, "task is"),
        ([[1.0], [2.0]], [1.0, 2.0], {"rows": Split([0]), "test": 1}, "rows settles"),
    ],
)
def test_bad_arrays_are_named(X, y, options, message):
    with pytest.raises(thalweg.InputError, match=message):
        thalweg_neural.problem(X, y, **options)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["b", "a"] * 15, ("a", "b")),
        ([True, False] * 15, (False, True)),
        ([[4], [2]] * 15, (2, 4)),
        ([4.0, 2.0] * 15, None),
        (list(range(30)), None),
    ],
)
def test_the_targets_type_decides_the_task(y, classes):
    assert thalweg_neural.problem(smooth(30)[0], y).dataset.classes == classes


def test_a_used_problem_pickles_small_and_keeps_its_fingerprint():
    problem = thalweg.problem("wine")
    size, x = len(pickle.dumps(problem)), np.zeros(problem.dimension)
    assert problem(x) == pytest.approx(1 / 3)
    assert len(pickle.dumps(problem)) == size
    assert pickle.loads(pickle.dumps(problem)).fingerprint() == problem.fingerprint()


def test_copies_of_the_data_are_freed_without_waiting_for_a_collection():
    alive, seen = weakref.WeakSet(), []

    class Watched(thalweg_neural.NetworkProblem):
        def adapter(self, seed):
            adapter = super().adapter(seed)
            alive.update([self, adapter])
            return adapter

    gc.disable()
    try:
        problem = Watched(thalweg.problem("iris").dataset)
        thalweg.minimize(problem, budget=100, callback=lambda _: seen.append(len(alive)))
        del problem
        assert (max(seen), len(alive)) == (2, 0)
    finally:
        gc.enable()


def test_the_fingerprint_follows_data_and_options():
    X, y = smooth()
    variants = [(X, y, {}), (X, y, {"decay": 1}), (X, -y, {}), (X, y, {"rows": Split([0, 1])})]
    prints = {thalweg_neural.problem(X, y, **options).fingerprint() for X, y, options in variants}
    assert len(prints) == 4


def test_looking_up_another_problem_loads_no_network_code():
    script = (
        "import sys, thalweg_neural.hooks as hooks; hooks.thalweg_problem('other', {});"
        "print([name for name in sys.modules if 'neural.networks' in name or name == 'scipy'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_blas_threads_change_no_result_and_are_left_as_they_were():
    problem = thalweg_neural.problem(*smooth(600, 20), hidden=10)
    train(problem, budget=200)  # So that SciPy's BLAS is loaded.
    results, buffer = [], np.getbufsize()
    for threads in (1, 2):
        with threadpoolctl.threadpool_limits(threads):
            before = threadpoolctl.threadpool_info()
            results.append(train(problem, "bayes-lm").x)
            assert threadpoolctl.threadpool_info() == before
    assert np.array_equal(*results)
    assert np.getbufsize() == buffer
