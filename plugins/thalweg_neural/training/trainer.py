"""Choosing how to train, from the user's wishes and the size of the data."""

import attrs
import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import Dataset, floor_of
from thalweg_neural.datasets.splits import choose_split
from thalweg_neural.network_problem import NetworkProblem
from thalweg_neural.networks.routes import GRADIENT_COST
from thalweg_neural.options import NetworkOptions
from thalweg_neural.training.committee import Committee
from thalweg_neural.training.ensemble import Ensemble
from thalweg_neural.training.options import MOST_MEMBERS
from thalweg_neural.training.workshop import Advance, Workshop, train_network

LARGE_ROWS = 5000
"""From here on mini-batches learn more in a second than whole-table steps do."""

_LARGE_UNITS = 128
_MOST_PAIRED_ROWS = 50_000
_LARGE_DECAY = 0.5
_LARGE_VALIDATION = 0.1
_FEWEST_EPOCHS, _MOST_EPOCHS, _ROWS_TO_SEE = 18, 60, 1_500_000
_ADAM_STAGES = ("adam:rate=0.01", "adam:rate=0.003", "adam:rate=0.0005")
_STAGE_PATIENCE = 4

_CUSTOM_MEMBERS = 3
_LM_STEPS = 100
_MOST_LM_WEIGHTS = 2000
_MOST_LM_WORK = 5e8
"""Multiplications in one linearisation, past which first-order steps get further."""
_LBFGS_GRADIENTS = 500
_SELF_REGULARISING = ("bayes-lm", "trainbr")
_LM_PATIENCE, _PATIENCE = 10, 200


@attrs.frozen(kw_only=True)
class Recipe:
    """What the user has settled about training. Whatever is None is chosen from the data."""

    network: NetworkOptions | None = None
    algorithm: thalweg.Algorithm | None = None
    budget: int | None = thalweg.option(None, "Evaluations for each network", ge=1)
    members: int | None = thalweg.option(None, "Networks to average", ge=1, le=MOST_MEMBERS)

    @classmethod
    def of(
        cls,
        network: NetworkOptions | None,
        algorithm: str | thalweg.Algorithm | None,
        budget: int | None,
        members: int | None,
    ) -> "Recipe":
        """Check the wishes. For training, "auto" means the default trainer."""
        chosen = None if algorithm is None or algorithm == "auto" else thalweg.algorithm(algorithm)
        return cls(network=network, algorithm=chosen, budget=budget, members=members)


def train_ensemble(
    dataset: Dataset, recipe: Recipe, seed: int, advance: Advance | None = None
) -> tuple[Ensemble, str]:
    """Train on all rows of a data set. Return the networks, and a description of them."""
    if recipe != Recipe(members=recipe.members):
        ensemble, description = _train_as_told(dataset, recipe, seed, advance)
        return _floored(ensemble, dataset), description
    workshop = Workshop(dataset, seed, advance)
    if dataset.rows < LARGE_ROWS:
        ensemble, description = Committee(workshop, recipe.members).train()
    else:
        ensemble, description = _train_in_batches(workshop, recipe.members)
    return _floored(workshop.in_users_units(ensemble), dataset), description


def train_linear(dataset: Dataset, seed: int) -> Ensemble:
    """Fit ridge regression or, for classes, logistic regression with the same penalty."""
    workshop = Workshop(dataset, seed)
    problem = workshop.problem(workshop.everything, 0, "tanh", decay=1.0)
    network = workshop.train(problem, "lbfgs", 200 * GRADIENT_COST, share=1.0)
    return _floored(workshop.in_users_units(Ensemble.of_equals([network])), dataset)


def _floored(ensemble: Ensemble, dataset: Dataset) -> Ensemble:
    floors = () if dataset.classes else tuple(map(floor_of, dataset.targets.T))
    return attrs.evolve(ensemble, floors=floors)


def _train_in_batches(workshop: Workshop, members: int | None) -> tuple[Ensemble, str]:
    dataset = workshop.dataset
    members = members or (2 if dataset.rows < _MOST_PAIRED_ROWS else 1)
    holdout = NetworkOptions(test=0, validation=_LARGE_VALIDATION)
    budget = _adam_budget(dataset.rows) / len(_ADAM_STAGES)
    share = 1 / (members * len(_ADAM_STAGES))
    networks = []
    for _ in range(members):
        split = choose_split(
            dataset.rows, dataset.labels, holdout, workshop.seed(), None, dataset.groups
        )
        problem = workshop.problem(split, _LARGE_UNITS, "relu", _LARGE_DECAY, _STAGE_PATIENCE)
        weights = None
        # Not a chain: patience would end all of it, and each stage starts from the best validated.
        for stage in _ADAM_STAGES:
            network = workshop.train(problem, stage, budget, share, weights)
            weights = network.weights
        networks.append(network)
    return Ensemble.of_equals(networks), f"{members} × {_LARGE_UNITS} ReLU units by adam"


def _adam_budget(rows: int) -> int:
    """A bounded number of epochs, so that time grows no faster than the rows."""
    epochs = min(max(_ROWS_TO_SEE // rows, _FEWEST_EPOCHS), _MOST_EPOCHS)
    return epochs * (GRADIENT_COST + 1)


def _train_as_told(
    dataset: Dataset, recipe: Recipe, seed: int, advance: Advance | None
) -> tuple[Ensemble, str]:
    """Train the network that the user describes, filling in only what is left open."""
    options = attrs.evolve(recipe.network or NetworkOptions(), test=0)
    if options.split == "even-odd":
        options = attrs.evolve(options, split="random")
    plain_outputs = options.coding == "one-hot" and options.output == "linear"
    if dataset.classes and options.loss is None and plain_outputs:
        options = attrs.evolve(options, loss="cross-entropy")
    algorithm, budget = recipe.algorithm, None
    if algorithm is None:
        spec, budget = _suited_algorithm(NetworkProblem(dataset, options))
        algorithm = thalweg.algorithm(spec)
    name = thalweg.algorithm_name(algorithm)
    if options.validation is None and not options.patience and name.startswith(_SELF_REGULARISING):
        options = attrs.evolve(options, validation=0)
    if options.patience is None and options.validation != 0:
        second_order = "residuals" in getattr(algorithm, "needs", ())
        options = attrs.evolve(options, patience=_LM_PATIENCE if second_order else _PATIENCE)

    problem = NetworkProblem(dataset, options)
    budget = recipe.budget or budget or problem.default_budget
    single = recipe.algorithm or recipe.budget or dataset.rows >= LARGE_ROWS
    members = recipe.members or (1 if single else _CUSTOM_MEMBERS)
    seeds = np.random.default_rng(seed).integers(2**32, size=members).tolist()
    networks = [train_network(problem, algorithm, budget, s, advance, 1 / members) for s in seeds]
    sizes = "-".join(map(str, networks[0].shape.sizes))
    description = f"{members} × {sizes} by {name}, with a budget of {round(budget):,}"
    return Ensemble.of_equals(networks), description


def _suited_algorithm(problem: NetworkProblem) -> tuple[str, float]:
    """Return the spec and the budget that suit a network of this size."""
    rows, cost = problem.dataset.rows, problem.linearization_cost
    small = (
        problem.dimension <= _MOST_LM_WEIGHTS and cost * problem.dimension * rows <= _MOST_LM_WORK
    )
    if small and "residuals" in problem.offers:
        options = problem.options
        regularised = options.decay or options.validation or options.patience
        return "lm" if regularised else "bayes-lm", _LM_STEPS * (cost + 1)
    if rows < LARGE_ROWS:
        return "lbfgs", _LBFGS_GRADIENTS * GRADIENT_COST
    return "+".join(_ADAM_STAGES), _adam_budget(rows)
