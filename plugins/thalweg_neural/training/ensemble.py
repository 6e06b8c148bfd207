"""Networks whose outputs are averaged."""

import attrs
import numpy as np

from thalweg import Matrix
from thalweg_neural.networks.model import Network


@attrs.frozen(eq=False)
class Ensemble:
    """Networks with the same inputs and outputs, and the share of each in the answer."""

    networks: tuple[Network, ...]
    shares: tuple[float, ...]
    trainer: str
    """How they were trained, in words."""
    floors: tuple[float, ...]
    """The least answer for each quantity; empty for none."""

    def answers(self, inputs: Matrix) -> Matrix:
        """Return a row of class probabilities, or of values, for each row of inputs."""
        pairs = zip(self.networks, self.shares, strict=True)
        mean = np.asarray(sum(share * network.answers(inputs) for network, share in pairs))
        return np.maximum(mean, self.floors) if self.floors else mean
