"""Colours as points in CIELAB, where equal distances look about equally different."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

from pairgauge.arrays import Floats

# Pillow's own conversion rounds to whole units, which would merge neighbouring colours.
_SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_KNEE = 6 / 29


def cielab(colours: Sequence[str]) -> Floats:
    """L*, a* and b* of sRGB colours, under D65."""
    encoded = np.array([ImageColor.getrgb(colour)[:3] for colour in colours]) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    of_white = linear @ _SRGB_TO_XYZ.T / _SRGB_TO_XYZ.sum(axis=1)
    x, y, z = np.where(of_white > _KNEE**3, np.cbrt(of_white), of_white / 3 / _KNEE**2 + 4 / 29).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
