"""The eigenvalues that noise alone gives the weighted covariance, in the limit of large data."""

from wpca_sym.spectrum.law import NoiseSpectrum, noise_spectrum

__all__ = ["NoiseSpectrum", "noise_spectrum"]
