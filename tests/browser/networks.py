"""Small networks to export."""

import numpy as np

from tests.compare import noise
from wgconv import nn


def conv(outputs, inputs, side=3, **options):
    weight = noise(outputs, inputs, side, side) / np.sqrt(inputs * side * side)
    return nn.Conv2d(weight, 0.1 * noise(outputs), **{"padding": side // 2, **options})


def classifier():
    """Its second layer is wide enough for Winograd's weights, which are computed at load."""
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4 * noise(10, 16))
    return nn.Sequential(conv(16, 3), nn.ReLU(), conv(16, 16), *head)


def upscaler():
    return nn.Sequential(conv(8, 3), nn.LeakyReLU(0.2), conv(12, 8), nn.PixelShuffle(2))
