"""Choosing how to train, from the user's wishes and the size of the data."""

import attrs

import thalweg
from thalweg_neural.datasets.dataset import Dataset, floor_of
from thalweg_neural.datasets.splits import choose_split
from thalweg_neural.networks.routes import GRADIENT_COST
from thalweg_neural.options import MOST_MEMBERS, NetworkOptions
from thalweg_neural.problems.network import NetworkProblem
from thalweg_neural.training.cross_validation import CrossValidation
from thalweg_neural.training.ensemble import Ensemble
from thalweg_neural.training.runs import Advance, Members, Runs, ScaledData

LARGE_ROWS = 5000
"""From here on mini-batches learn more in a second than whole-table steps do."""

# A large table supports a wider layer, and has rows enough to validate on a tenth of them.
_LARGE_UNITS, _LARGE_DECAY, _LARGE_VALIDATION = 128, 0.5, 0.1
_MOST_PAIRED_ROWS = 50_000  # Past it a second network adds little for twice the time.
# Bounded epochs, so that time grows no faster than the rows.
_FEWEST_EPOCHS, _MOST_EPOCHS, _ROWS_TO_SEE = 18, 60, 1_500_000
# Each lower rate averages out more of the mini-batches' noise.
_ADAM_STAGES, _STAGE_PATIENCE = ("adam:rate=0.01", "adam:rate=0.003", "adam:rate=0.0005"), 4

_MEMBERS = 3  # Enough that one poor start is outweighed.
_LM_STEPS, _LBFGS_GRADIENTS, _LINEAR_GRADIENTS = 100, 500, 200  # Ample for each to converge.
# Weights, and multiplications in one linearisation, past which first-order steps get further.
_MOST_LM_WEIGHTS, _MOST_LM_WORK = 2000, 5e8
# These need no validation rows. Any other method would overfit without them.
_SELF_REGULARISING = ("bayes-lm", "trainbr")
# A Gauss-Newton step gains as much as many steps of any other method.
_LM_PATIENCE, _PATIENCE = 10, 200


def _unless_auto(spec: str | thalweg.Algorithm | None) -> thalweg.Algorithm | None:
    """For training, "auto" means the default trainer."""
    return None if spec is None or spec == "auto" else thalweg.algorithm(spec)


@attrs.frozen
class Recipe:
    """What the user has settled about training. Whatever is None is chosen from the data."""

    network: NetworkOptions | None = None
    algorithm: thalweg.Algorithm | None = attrs.field(default=None, converter=_unless_auto)
    budget: int | None = thalweg.option(None, "Evaluations for each network", ge=1)
    members: int | None = thalweg.option(None, "Networks to average", ge=1, le=MOST_MEMBERS)
    steps: int | None = None
    """Without a budget, spend what this many Levenberg-Marquardt steps would."""


def train_ensemble(
    dataset: Dataset, recipe: Recipe, seed: int | range, advance: Advance | None = None
) -> Ensemble:
    """Train on all rows of a data set. The recipe's gaps are filled from the data."""
    runs = Runs(seed, advance)
    if recipe != Recipe(members=recipe.members):
        return _ensemble(dataset, None, _train_as_told(dataset, runs, recipe))
    data = ScaledData(dataset)
    if dataset.rows < LARGE_ROWS:
        return _ensemble(dataset, data, *CrossValidation(data, runs, recipe.members).train())
    return _ensemble(dataset, data, _train_in_batches(data, runs, recipe.members))


def train_linear(dataset: Dataset, seed: int) -> Ensemble:
    """Fit ridge regression or, for classes, logistic regression with the same penalty."""
    data = ScaledData(dataset)
    problem = data.problem(data.everything, 0, decay=1.0)
    network = Runs(seed).train(problem, "lbfgs", _LINEAR_GRADIENTS * GRADIENT_COST)
    return _ensemble(dataset, data, Members([network], "linear"))


def _ensemble(dataset: Dataset, scaled: ScaledData | None, *kinds: Members) -> Ensemble:
    """Join the kinds that have a share, as a model of the data in its own units."""
    used = [kind for kind in kinds if kind.share]
    networks = [network for kind in used for network in kind.networks]
    return Ensemble(
        tuple(map(scaled.in_users_units, networks) if scaled else networks),
        tuple(kind.share / len(kind.networks) for kind in used for _ in kind.networks),
        ", averaged with ".join(f"{len(kind.networks)} × {kind.kind}" for kind in used),
        () if dataset.classes else tuple(map(floor_of, dataset.targets.T)),
    )


def _train_in_batches(data: ScaledData, runs: Runs, members: int | None) -> Members:
    """The default for a large table: Adam at falling rates, each while validation improves."""
    rows, labels, groups = data.dataset.rows, data.dataset.labels, data.dataset.groups
    members = members or (2 if rows < _MOST_PAIRED_ROWS else 1)
    runs.share = 1 / (members * len(_ADAM_STAGES))
    holdout = NetworkOptions(test=0, validation=_LARGE_VALIDATION)
    options = {"activation": "relu", "decay": _LARGE_DECAY, "patience": _STAGE_PATIENCE}
    networks = []
    for _ in range(members):
        split = choose_split(rows, labels, holdout, runs.seed(), groups=groups)
        problem, start = data.problem(split, _LARGE_UNITS, **options), None
        # Not a chain: patience would end all of it, and each stage starts from the best validated.
        for stage in _ADAM_STAGES:
            network = start = runs.train(
                problem, stage, _adam_budget(rows) / len(_ADAM_STAGES), start
            )
        networks.append(network)
    return Members(networks, f"{_LARGE_UNITS} ReLU units by adam")


def _adam_budget(rows: int) -> int:
    """An epoch costs a gradient over all rows, and one pass to score its end."""
    epochs = min(max(_ROWS_TO_SEE // rows, _FEWEST_EPOCHS), _MOST_EPOCHS)
    return epochs * (GRADIENT_COST + 1)


def _train_as_told(dataset: Dataset, runs: Runs, recipe: Recipe) -> Members:
    """Train the network that the user describes, filling in only what is left open."""
    # The test rows are already out, so what is left of a split is the validation.
    options = attrs.evolve(recipe.network or NetworkOptions(), test=0)
    if options.split == "even-odd":
        options = attrs.evolve(options, split="random")
    if dataset.classes and (options.loss, options.coding, options.output) == (
        None,
        "one-hot",
        "linear",
    ):
        options = attrs.evolve(options, loss="cross-entropy")
    algorithm, suited = recipe.algorithm, None
    if algorithm is None:
        spec, suited = _suited_algorithm(NetworkProblem(dataset, options))
        algorithm = thalweg.algorithm(spec)
    name = thalweg.algorithm_name(algorithm)
    if options.validation is None and not options.patience and name.startswith(_SELF_REGULARISING):
        options = attrs.evolve(options, validation=0)
    if options.patience is None and options.validation != 0:
        second_order = "residuals" in getattr(algorithm, "needs", ())
        options = attrs.evolve(options, patience=_LM_PATIENCE if second_order else _PATIENCE)

    problem = NetworkProblem(dataset, options)
    if recipe.steps:
        suited = recipe.steps * (problem.linearization_cost + 2)  # Some steps are tried twice.
    budget = recipe.budget or suited or problem.default_budget
    single = recipe.algorithm or recipe.budget or dataset.rows >= LARGE_ROWS
    members = recipe.members or (1 if single else _MEMBERS)
    runs.share = 1 / members
    networks = [runs.train(problem, algorithm, budget) for _ in range(members)]
    sizes = "-".join(map(str, problem.shape.sizes))
    return Members(networks, f"{sizes} by {name}, with a budget of {round(budget):,}")


def _suited_algorithm(problem: NetworkProblem) -> tuple[str, float]:
    """Return the spec and the budget that suit a network of this size."""
    rows, weights, cost = problem.dataset.rows, problem.dimension, problem.linearization_cost
    small = weights <= _MOST_LM_WEIGHTS and cost * weights * rows <= _MOST_LM_WORK
    if small and "residuals" in problem.offers:
        options = problem.options
        regularised = options.decay or options.validation or options.patience
        return "lm" if regularised else "bayes-lm", _LM_STEPS * (cost + 1)
    if rows < LARGE_ROWS:
        return "lbfgs", _LBFGS_GRADIENTS * GRADIENT_COST
    return "+".join(_ADAM_STAGES), _adam_budget(rows)
