"""Particle swarm optimisation.

Equation numbers are those of A Comparison of BA, GA, PSO, BP and LM for Training Feed forward
Neural Networks in e-Learning Context (2012).
"""

from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg import Indices, Matrix, Search, Task, Vector
from thalweg_algorithms._shared.population import MAX_SIZE, Bounds, populations, uniform_noise


@attrs.frozen
class ParticleSwarm:
    """Particle swarm: each point is drawn towards its own best place and its leader's.

        v = inertia·v + c1·r1·(p − x) + c2·r2·(g − x),   x = x + v

    r1 and r2 are uniform in [0, 1] for each coordinate. A particle stops at a bound and turns
    round, or the swarm would stick there. One that has gathered and stalled is scattered again.

    Kennedy and Eberhart (1995), with the inertia of Shi and Eberhart (1998). The original rule is
    `pso:inertia=1,c1=2,c2=2`.
    """

    size: int = thalweg.option(30, "Particles", ge=2, le=MAX_SIZE)
    inertia: float = thalweg.option(0.7, "Share of its velocity that a particle keeps", ge=0, le=1)
    c1: float = thalweg.option(2.0, "Pull towards the particle's own best", ge=0, le=100)
    c2: float = thalweg.option(1.1, "Pull towards the leader's best", ge=0, le=100)
    speed: float = thalweg.option(0.3, "Speed limit, as a share of each range", gt=0, le=1)
    topology: Literal["global", "ring"] = thalweg.option(
        "global", "Who leads: the best of the swarm, or of a particle and its two neighbours"
    )
    patience: int = thalweg.option(30, "Generations without progress that make a stall", ge=1)
    gathered: float = thalweg.option(
        1e-3, "Scatter a stalled swarm narrower than this share of each range (0: never)", ge=0
    )

    def search(self, task: Task, x0: Vector) -> Search:
        for x in populations(task, x0, self.size):
            yield from self._fly(task, x)

    def _fly(self, task: Task, x: Matrix) -> Search:
        """Move one swarm until it has gathered and stalled. `p` holds each particle's best."""
        p, p_values = x.copy(), task.values(x)
        v_max = self.speed * task.scale
        bounds, speed_limit = Bounds(task.lower, task.upper, len(x)), Bounds(-v_max, v_max, len(x))
        v = v_max * task.rng.uniform(-1, 1, x.shape)
        inertia = np.array(self.inertia)  # NumPy would convert a float at each step.
        c1_r1, c2_r2 = (uniform_noise(task.rng, x.shape, 0, c) for c in (self.c1, self.c2))
        leaders = ring_leaders if self.topology == "ring" else np.ndarray.argmin
        while True:
            record = p_values.min()
            for _ in range(self.patience):
                v *= inertia  # (4)
                v += pull(x, p, next(c1_r1))
                v += pull(x, p[leaders(p_values)], next(c2_r2))
                speed_limit.clip(v, out=v)
                x = move(x, v, bounds)  # (5)
                remember(p, p_values, x, task.values(x))
                yield
            if p_values.min() == record:
                # The median, since a few particles may be left behind in other valleys.
                spread = np.median(np.abs(p - p[p_values.argmin()]), axis=0)
                if (spread < self.gathered * task.scale).all():
                    return


def pull(x: Matrix, target: Matrix, strength: Matrix) -> Matrix:
    """Return strength·(target − x), in the place of `strength`."""
    return np.multiply(strength, target - x, strength)


def move(x: Matrix, v: Matrix, bounds: Bounds) -> Matrix:
    """Return x + v within the bounds, and reverse each part of `v` that met one."""
    aim = x + v
    x = bounds.clip(aim)
    # Comparing bytes is the cheapest way to learn that no particle met a bound.
    if x.tobytes() != aim.tobytes():
        np.putmask(v, x != aim, -v)
    return x


def remember(p: Matrix, p_values: Vector, x: Matrix, values: Vector) -> None:
    """Make each particle's place its personal best, if it is better."""
    np.copyto(p, x, where=(values < p_values)[:, None])
    np.minimum(p_values, values, out=p_values)


def ring_leaders(values: Vector) -> Indices:
    """Return for each particle the best of itself and its two neighbours."""
    particles = np.arange(len(values))
    neighbourhoods = (particles + np.array([[0], [-1], [1]])) % len(values)
    return np.asarray(neighbourhoods[values[neighbourhoods].argmin(axis=0), particles])


@thalweg.hookimpl
def thalweg_algorithm() -> type[ParticleSwarm]:
    """Register `pso`."""
    return ParticleSwarm
