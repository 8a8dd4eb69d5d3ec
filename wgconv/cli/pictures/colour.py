"""Colour spaces: reading what a file says of its levels, and keeping a picture's look."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np

from wgconv.cli.pictures.frames import LUMA, ColourSpace, Frame, converted, strips, white_of
from wgconv.ir import Array

_SRGB_CHROMATICITY = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
"""x and y of white, red, green and blue, in the order of PNG's cHRM."""

_SRGB_GAMMA = 1 / 2.2
_PNG_UNIT = 100_000


def colour_space_of(info: Mapping[Any, Any]) -> ColourSpace:
    """The colour space in the `info` of a Pillow image."""
    if profile := info.get("icc_profile"):
        return ColourSpace(profile)
    gamma, chromaticity = info.get("gamma"), info.get("chromaticity")
    if "srgb" in info or not (gamma or chromaticity):
        return ColourSpace()
    chunks = tuple(
        (kind, b"".join(struct.pack(">I", round(number * _PNG_UNIT)) for number in numbers))
        for kind, numbers in ((b"gAMA", [gamma] if gamma else ()), (b"cHRM", chromaticity))
        if numbers
    )
    return ColourSpace(
        _profile_for(gamma or _SRGB_GAMMA, chromaticity or _SRGB_CHROMATICITY), chunks
    )


def _profile_for(gamma: float, chromaticity: tuple[float, ...]) -> bytes | None:
    if np.allclose([gamma, *chromaticity], [_SRGB_GAMMA, *_SRGB_CHROMATICITY], atol=0.005):
        return None  # This is how PNG spells sRGB for older readers.
    white, primaries = chromaticity[:2], chromaticity[2:]
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=1 / gamma)


def _is_grey(profile: bytes) -> bool:
    return profile[16:20] == b"GRAY"


def profile_suits(frame: Frame) -> bool:
    """Whether the profile is for the frame's channels. Viewers ignore one that is not."""
    profile = frame.colour_space.profile
    return profile is None or _is_grey(profile) == (frame.pixels.shape[2] == 1)


def in_srgb(frame: Frame) -> Frame:
    """The frame with the levels that look the same without a profile."""
    profile = frame.colour_space.profile
    if profile is None:
        return frame
    pixels = np.empty_like(frame.pixels)
    for rows in strips(pixels):
        strip = converted(frame.pixels[rows], np.float32)
        if _is_grey(profile):  # Its tone curve serves each channel.
            shades = _to_srgb(strip.reshape(len(strip), -1), profile, "gray")[..., 1]
        elif strip.shape[2] == 1:
            shades = _to_srgb(strip.repeat(3, axis=2), profile, "rgb") @ LUMA
        else:
            shades = _to_srgb(strip, profile, "rgb")
        pixels[rows] = converted(shades.reshape(strip.shape), pixels.dtype)
    return replace(frame, pixels=pixels, colour_space=ColourSpace())


def cmyk_to_rgb(inks: Array, profile: bytes | None) -> Array:
    """sRGB from (height, width, 4), in the same type."""
    pixels = np.empty((*inks.shape[:2], 3), inks.dtype)
    for rows in strips(inks):
        if profile and profile[16:20] == b"CMYK":
            shades = _to_srgb(inks[rows], profile, "cmyk")
        else:
            light = 1 - inks[rows] / np.float32(white_of(inks.dtype))
            shades = light[..., :3] * light[..., 3:]
        pixels[rows] = converted(shades, pixels.dtype)
    return pixels


def _to_srgb(samples: Array, profile: bytes, space: str) -> Array:
    try:
        levels = imagecodecs.cms_transform(
            np.ascontiguousarray(converted(samples, np.uint16)),
            profile,
            imagecodecs.cms_profile("srgb"),
            colorspace=space,
            planar=False,
            outcolorspace="rgb",
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,  # Its tables are coarse in the shadows.
        )
    except imagecodecs.CmsError:
        raise ValueError("its colour profile is damaged") from None
    return converted(levels, np.float32)
