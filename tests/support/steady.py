"""The smallest asynchronous plugin."""

import attrs


@attrs.frozen
class Steady:
    """Give each free worker a Gaussian step from the best point."""

    handles_constraints = True

    def search(self, task, x0):
        while True:
            for _ in range(task.vacancies):
                step = 0.05 * task.scale * task.rng.standard_normal(task.dimension)
                task.submit(task.clip(task.best.x + step))
            task.wait()
            yield
