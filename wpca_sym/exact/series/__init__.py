"""Power series of the component recovery, for any number of groups."""

from wpca_sym.exact.series.distributions import optimal_recovery_equation
from wpca_sym.exact.series.recovery import MAX_ORDER, REGIMES, recovery_series
from wpca_sym.exact.series.result import RecoverySeries

__all__ = ["MAX_ORDER", "REGIMES", "RecoverySeries", "optimal_recovery_equation", "recovery_series"]
