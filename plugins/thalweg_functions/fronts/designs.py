"""Small constrained designs with two objectives. Each constraint is a share of its limit."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from thalweg import Integer, Outcome


class Design(NamedTuple):
    """A function of keywords, with its variables and the names of its objectives."""

    summary: str
    run: Callable[..., Outcome]
    bounds: dict[str, Any]
    objectives: tuple[str, ...]


def two_bar_truss(left: float, right: float, height: float) -> Outcome:
    """Two bars of these cross-sections (m²) carry 100 kN, 4 m and 1 m from their supports."""
    lengths = math.hypot(4, height), math.hypot(1, height)
    stress = max(20 * lengths[0] / left, 80 * lengths[1] / right) / height
    volume = left * lengths[0] + right * lengths[1]
    return Outcome((volume, stress), constraints={"yielding": stress / 1e5 - 1})


def cantilever(diameter: float, length: float) -> Outcome:
    """A round steel bar (mm) carries 1 kN at its end."""
    mass = 7.8e-6 * math.pi * diameter**2 / 4 * length
    deflection = 64e3 * length**3 / (3 * 207e3 * math.pi * diameter**4)
    stress = 32e3 * length / (math.pi * diameter**3)
    limits = {"yielding": stress / 300 - 1, "sag": deflection / 5 - 1}
    return Outcome((mass, deflection), constraints=limits)


def disc_brake(inner: float, outer: float, force: float, surfaces: int) -> Outcome:
    """A brake of several discs with these radii (mm), pressed by a force (N)."""
    area = outer**2 - inner**2
    if area <= 0:
        return Outcome(math.nan)
    radius = (outer**3 - inner**3) / area
    limits = {
        "width": 1 - (outer - inner) / 20,
        "length": 2.5 * (surfaces + 1) / 30 - 1,
        "pressure": force / (math.pi * area) / 0.4 - 1,
        "heat": 2.22e-3 * force * radius / area - 1,
        "torque": 1 - 2.66e-2 * force * surfaces * radius / 900,
    }
    mass, time = 4.9e-5 * area * (surfaces - 1), 9.82e6 / (force * surfaces * radius)
    return Outcome((mass, time), constraints=limits)


DESIGNS = {
    "two-bar-truss": Design(
        "Two objectives: a truss's volume against its stress",
        two_bar_truss,
        {"left": (1e-5, 0.01), "right": (1e-5, 0.01), "height": (1, 3)},
        ("volume", "stress"),
    ),
    "cantilever-bar": Design(
        "Two objectives: a bar's mass against its deflection",
        cantilever,
        {"diameter": (10, 50), "length": (200, 1000)},
        ("mass", "deflection"),
    ),
    "disc-brake": Design(
        "Two objectives: a brake's mass against its stopping time",
        disc_brake,
        {"inner": (55, 80), "outer": (75, 110), "force": (1000, 3000), "surfaces": Integer(2, 20)},
        ("mass", "time"),
    ),
}
