"""Clips that may be broken, from the signal alone."""

import numpy as np

from spectro.arrays import Floats, Mask

_FLAT_DB = 10.0
_OUTLIER_SPREADS = 3.0


def silent(peak_db: Floats, contrast_db: Floats) -> Mask:
    """Next to no signal; or far quieter than the corpus; or nothing happens where nearly every clip has an event."""
    flat = (contrast_db < _FLAT_DB) & (np.quantile(contrast_db, 0.15) > _FLAT_DB + 4)
    return flat | (peak_db < max(-85.0, float(np.quantile(peak_db, 0.15)) - 30))


def cut_off(edge_db: Floats, contrast_db: Floats) -> Mask:
    """An event that is still near its peak at the clip's first or last sample. A steady sound is not one."""
    return (edge_db > -6) & (contrast_db > 2 * _FLAT_DB)


def spreads_out(oddness: Floats) -> Floats:
    """How far each clip lies beyond where outliers begin, in robust standard deviations. Above 0 it is one."""
    centre = np.median(oddness)
    return (oddness - centre) / (1.4826 * np.median(np.abs(oddness - centre)) + 0.01) - _OUTLIER_SPREADS
