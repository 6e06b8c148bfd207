"""Random problems over orderings. Each function returns an objective and its optimum, if known."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linear_sum_assignment, milp
from scipy.sparse.csgraph import connected_components


def tour(rng, n):
    """A round trip through cities in the unit square."""
    cities = rng.random((n, 2))
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    return lambda order: distances[order, order[1:] + order[:1]].sum(), shortest_tour(distances)


def assignment(rng, n):
    """A cost for each item in each place."""
    costs, places = rng.random((n, n)), np.arange(n)
    return lambda order: costs[places, order].sum(), costs[linear_sum_assignment(costs)].sum()


def schedule(rng, n):
    """Weighted completion times on one machine, for which Smith's rule is optimal."""
    times, weights = rng.uniform(1, 100, n), rng.uniform(1, 10, n)

    def cost(order):
        return weights[order] @ times[order].cumsum()

    return cost, cost(np.argsort(times / weights))


def layout(rng, n):
    """Quadratic assignment: flows times distances on a grid. Neighbours' flows are planted."""
    sites = np.column_stack(np.divmod(np.arange(n), 5))
    distances = np.abs(sites[:, None] - sites).sum(axis=2)
    # The flows fall as the distances of one layout rise, so by rearrangement none is better.
    flows = np.floor(10 / (distances + rng.random((n, n))).clip(1)) * (distances > 0)
    hidden = rng.permutation(n)

    def cost(order):
        return (flows[np.ix_(hidden[order], hidden[order])] * distances).sum()

    return cost, cost(hidden.argsort())


def shortest_tour(distances):
    """The exact length, by integer programming with subtours cut as they appear."""
    n = len(distances)
    a, b = np.triu_indices(n, 1)
    cities = np.arange(n)[:, None]
    rules = [LinearConstraint((a == cities) | (b == cities), 2, 2)]
    while True:
        found = milp(distances[a, b], constraints=rules, integrality=1, bounds=Bounds(0, 1))
        edges = np.zeros((n, n))
        edges[a, b] = found.x.round()
        count, part = connected_components(edges, directed=False)
        if count == 1:
            return found.fun
        for k in range(count):
            inside = (part[a] == k) & (part[b] == k)
            rules.append(LinearConstraint(inside[None], ub=np.sum(part == k) - 1))
