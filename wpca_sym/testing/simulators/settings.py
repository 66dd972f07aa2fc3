"""The small experiments on which a simulator is tried, and their exact distributions."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wpca_sym.model import Model
from wpca_sym.testing.harness.calls import Arguments

QUANTITIES = ("component_recovery", "eigenvalue")

Trials = dict[str, NDArray[np.float64]]
"""By quantity, one measurement for each trial."""


@dataclass(frozen=True)
class Setting:
    """The arguments of a trial, but for `rng`."""

    dimension: int
    counts: tuple[int, ...]
    noise_variances: tuple[float, ...]
    signal_variance: float
    weights: tuple[float, ...]

    def arguments(self, rng: np.random.Generator) -> Arguments:
        """The keywords of one trial. The arrays are new, so a function may change them."""
        fields = vars(self).items()
        return {name: np.array(x) if isinstance(x, tuple) else x for name, x in fields} | {"rng": rng}

    @property
    def samples(self) -> int:
        return sum(self.counts)

    def changed(self, name: str, *, factor: float = 1, power: float = 1) -> "Setting":
        """With factor × x^power for each entry x of a parameter. Zeros stay."""
        old = getattr(self, name)
        new = [factor * x**power if x else x for x in np.ravel(old).tolist()]
        changes: Arguments = {name: tuple(new) if isinstance(old, tuple) else new[0]}
        return replace(self, **changes)

    def simulate(self, trials: int, distribution: str, seed: int) -> Trials:
        from wpca_sym.simulation import simulate

        model = Model.from_counts(
            dimension=self.dimension,
            counts=self.counts,
            noise_variances=self.noise_variances,
            signal_variance=self.signal_variance,
        )
        result = simulate(
            model,
            self.weights,
            dimension=self.dimension,
            trials=trials,
            seed=seed,
            distribution=distribution,
            rough=True,
        )
        return {name: getattr(result, name)[:, 0] for name in QUANTITIES}


# No variance, weight or ratio is 1, which would hide a mistake.
SETTINGS = {
    # Here one sample more or less shows, as does a signal scaled to its exact variance.
    "few_samples": Setting(4, (6,), (0.5,), 3.0, (2.0,)),
    "two_groups": Setting(40, (30, 90), (0.5, 3.0), 2.0, (3.0, 0.4)),
    "below_threshold": Setting(30, (20, 40), (2.0, 0.7), 0.2, (0.6, 1.5)),
    "wide": Setting(60, (8, 10, 12), (4.0, 0.3, 1.5), 8.0, (0.2, 2.5, 0.8)),
    "zeros": Setting(12, (5, 10, 15), (0.0, 6.0, 2.5), 4.0, (0.5, 0.0, 1.8)),
    # The recovery scatters least in large matrices, so this is where it shows a wrong noise level.
    # Near the best weights it is flat, so these favour the noisy group.
    "large": Setting(80, (180, 60), (1.5, 5.0), 5.0, (0.6, 1.5)),
}

NOISE_SETTINGS = {"component_recovery": "large", "eigenvalue": "below_threshold"}
"""For each quantity, the setting in which a wrong noise level shows most."""


def steadiest(trials: Trials) -> str:
    """The quantity that scatters least for its size: the eigenvalue, if there is one."""
    return "eigenvalue" if "eigenvalue" in trials else "component_recovery"
