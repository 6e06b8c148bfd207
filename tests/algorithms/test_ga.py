import numpy as np
import pytest

import thalweg
from support.scripted import ScriptedTask

# In order of merit.
MEMBERS = [[1, 1, 1], [2, 2, 2], [3, 3, 3], [4, 4, 4]]


class Script:
    """Random numbers for steady-state steps: the parents' draws and the cut of each."""

    def __init__(self, parents, cuts=(1,), mutated=(), share=0.0):
        self.parents, self.cuts, self.mutated, self.share = parents, cuts, mutated, share

    def random(self, shape):
        return np.resize(self.parents, shape) if np.size(shape) == 3 else np.full(shape, 0.6)

    def integers(self, low, high, shape):
        return np.resize(self.cuts, shape)

    def uniform(self, low, high, shape):
        return np.full(shape, low + self.share * (high - low), dtype=float)

    def binomial(self, n, p):
        return len(self.mutated)

    def choice(self, n, size, replace):
        return np.array(self.mutated, dtype=int)


def breed(options, script, steps=1):
    settings = "ga:size=4,offspring=1,tournament=1,mixing=one-point,crossover=0.7"
    ga = thalweg.configure(thalweg.algorithm(settings), options, "ga")
    return ScriptedTask(MEMBERS[::-1], script).follow(ga, steps)[:, 0].tolist()


def test_steady_state_child_replaces_the_worst_only_if_it_is_better():
    first, second, third, worst = 0.1, 0.3, 0.6, 0.9
    parents = [first, third, worst, worst, second, first, worst, worst]
    assert breed({}, Script(parents, cuts=[2, 1, 1, 1]), 4) == [
        [1, 1, 3],  # Second in merit from now on, and [4, 4, 4] is gone.
        [3, 3, 3],
        [1, 1, 1],  # Takes the place of [3, 3, 3].
        [2, 2, 2],
    ]
    spoiled = Script([first, first, worst, worst], mutated=[0], share=1)
    assert breed({"mutator": "creep"}, spoiled, 2) == [[10, 1, 1], [4, 4, 4]]


def test_generational_child_takes_its_place_although_it_is_worse():
    spoiled = Script([0.1, 0.1, 0.9, 0.9], mutated=[0], share=1)
    assert breed({"generational": True}, spoiled, 2) == [[10, 1, 1], [10, 1, 1]]


def test_child_is_a_copy_without_crossover():
    assert breed({"crossover": 0.5}, Script([0.3, 0.9])) == [[2, 2, 2]]


def test_blend_reaches_half_the_distance_beyond_the_parents():
    children = [breed({"mixing": "blend"}, Script([0.1, 0.6], share=u)) for u in (0, 1)]
    assert children == [[[0, 0, 0]], [[4, 4, 4]]]


def test_reset_draws_the_gene_afresh():
    assert breed({"mutator": "reset"}, Script([0.1, 0.1], mutated=[1], share=0.9)) == [[1, 8, 1]]


def test_a_child_follows_the_equations_of_blend_and_creep():
    u, (mother, father) = 0.8, np.array(MEMBERS)[[0, 2]]
    low, high = mother - 0.5 * (father - mother), father + 0.5 * (father - mother)
    child = low + u * (high - low)
    child[1] += 20 * 2 ** (-16 * (1 - u))
    [asked] = breed({"mixing": "blend"}, Script([0.1, 0.6], mutated=[1], share=u))
    assert asked == pytest.approx(child)


def first_brood(members, options):
    ga = thalweg.algorithm(f"ga:size={len(members)},offspring=20000,{options}")
    return ScriptedTask(members, np.random.default_rng(0)).follow(ga, 1)[0]


@pytest.mark.parametrize(
    ("tournament", "chances"), [(1, [4, 4, 4, 4]), (2, [7, 5, 3, 1]), (3, [37, 19, 7, 1])]
)
def test_parents_are_chosen_as_by_a_tournament(tournament, chances):
    children = first_brood(MEMBERS, f"tournament={tournament},crossover=0,mutation=0")
    shares = [np.mean(children[:, 0] == gene) for gene in (1, 2, 3, 4)]
    assert shares == pytest.approx(np.divide(chances, sum(chances)), abs=0.01)


def test_rates_are_the_ones_asked_for():
    children = first_brood(MEMBERS, "tournament=1,mixing=one-point,crossover=0.7,mutation=0")
    # Three pairs in four have different parents.
    assert np.mean(np.ptp(children, axis=1) > 0) == pytest.approx(0.7 * 3 / 4, abs=0.01)
    children = first_brood(MEMBERS, "mixing=uniform,mutation=0.1")
    assert np.mean(~np.isin(children, MEMBERS)) == pytest.approx(0.1, abs=0.005)


def test_whole_numbers_and_choices_mutate_to_other_values():
    bounds = {f"n{i}": thalweg.Integer(0, 9) for i in range(10)}
    bounds |= {f"c{i}": thalweg.Choice(list("abcdefgh")) for i in range(10)}

    def misses(**genes):
        return sum(gene not in (7, "f") for gene in genes.values())

    assert thalweg.minimize(misses, bounds, algorithm="ga", goal=0, budget=5000, seed=0).success
