"""Particle swarm optimisation."""

from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg_algorithms._shared.population import MAX_SIZE, Walls, populations, uniform_noise


@attrs.frozen
class ParticleSwarm:
    """Particle swarm: each point is drawn towards its own best place and its leader's.

        v = inertia·v + c1·r1·(p − x) + c2·r2·(g − x),   x = x + v

    r1 and r2 are uniform in [0, 1] for each coordinate. A particle stops at a wall and turns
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

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        for x in populations(task, x0, self.size):
            yield from self._fly(task, x)

    def _fly(self, task: thalweg.Task, x: thalweg.Matrix) -> thalweg.Search:
        """Move one swarm until it has gathered and stalled."""
        own_best, own_value = x.copy(), task.values(x)
        top_speed = self.speed * task.scale
        box, speed_limit = (
            Walls(task.lower, task.upper, len(x)),
            Walls(-top_speed, top_speed, len(x)),
        )
        v = top_speed * task.rng.uniform(-1, 1, x.shape)
        pull, inertia = np.empty_like(x), np.array(self.inertia)
        own_pulls = uniform_noise(task.rng, x.shape, 0, self.c1)
        leader_pulls = uniform_noise(task.rng, x.shape, 0, self.c2)
        leaders = _ring_leaders if self.topology == "ring" else np.ndarray.argmin
        while True:
            record = own_value.min()
            for _ in range(self.patience):
                v *= inertia
                np.subtract(own_best, x, pull)
                pull *= next(own_pulls)
                v += pull
                pull[:] = own_best[leaders(own_value)]
                pull -= x
                pull *= next(leader_pulls)
                v += pull
                aim = np.add(x, speed_limit.confine(v), pull)
                # Comparing bytes is the cheapest way to learn that no particle met a wall.
                if box.confine(aim, x).tobytes() != aim.tobytes():
                    np.putmask(v, x != aim, -v)

                value = task.values(x)
                np.copyto(own_best, x, where=(value < own_value)[:, None])
                np.minimum(own_value, value, out=own_value)
                yield
            if own_value.min() == record:
                spread = np.median(np.abs(own_best - own_best[own_value.argmin()]), axis=0)
                if (spread < self.gathered * task.scale).all():
                    return


def _ring_leaders(values: thalweg.Vector) -> thalweg.Indices:
    """Return for each particle the best of itself and its two neighbours."""
    particles = np.arange(len(values))
    neighbourhoods = (particles + np.array([[0], [-1], [1]])) % len(values)
    leaders: thalweg.Indices = neighbourhoods[values[neighbourhoods].argmin(axis=0), particles]
    return leaders


@thalweg.hookimpl
def thalweg_algorithm() -> type[ParticleSwarm]:
    """Register `pso`."""
    return ParticleSwarm
