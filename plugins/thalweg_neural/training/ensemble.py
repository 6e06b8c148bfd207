"""Networks whose outputs are averaged."""

from collections.abc import Sequence

import attrs
import numpy as np

from thalweg import Matrix
from thalweg_neural.networks.model import Network


@attrs.frozen(eq=False)
class Ensemble:
    """Networks with the same inputs and outputs, and the share of each in the answer."""

    networks: tuple[Network, ...]
    shares: tuple[float, ...]
    floors: tuple[float, ...] = ()
    """The least answer for each quantity, if any are set."""

    @classmethod
    def of_equals(cls, networks: Sequence[Network], total: float = 1.0) -> "Ensemble":
        """Give each network the same share of `total`."""
        return cls(tuple(networks), (total / len(networks),) * len(networks))

    def __add__(self, other: "Ensemble") -> "Ensemble":
        return Ensemble(self.networks + other.networks, self.shares + other.shares)

    def answers(self, inputs: Matrix) -> Matrix:
        """Return a row of class probabilities, or of values, for each row of inputs."""
        pairs = zip(self.networks, self.shares, strict=True)
        mean = np.asarray(sum(share * answers(network, inputs) for network, share in pairs))
        return np.maximum(mean, self.floors) if self.floors else mean


def answers(network: Network, inputs: Matrix) -> Matrix:
    """Return one network's class probabilities, or its values."""
    return network.outputs(inputs) if network.classes is None else network.probabilities(inputs)
