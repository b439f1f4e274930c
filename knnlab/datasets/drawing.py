"""Make a photo or drawing look like the training images, where those are light figures on black."""

from dataclasses import dataclass

import numpy as np

from knnlab.datasets import paper

_WORKING_SIZE = 640
_LEAST_PAGE = 64  # pixels; a smaller picture is a cut-out figure, whose strokes may reach its edges
_FAINT = 0.25  # of the strongest ink; anything fainter is paper
_LEAST_CONTRAST = 20  # of 255
_SPECK = 0.05  # of the largest blot's area
_STROKE = 0.11  # of the figure's size, as in MNIST


@dataclass(frozen=True)
class Style:
    """How a data set frames its figures. MNIST's is a box of 20 in 28 x 28, centred on (14, 14)."""

    shape: tuple[int, int]
    box: int  #: the usual length of a figure's longer side
    centre: np.ndarray  #: the usual centre of mass
    strict: bool  #: the figures all have that size and place, so neither tells the classes apart


def style_of(x: np.ndarray) -> Style | None:
    """The style of images in 0..1, if they are grey and mostly black, above all in the corners."""
    if x.ndim != 3 or min(x.shape[1:]) < 8:
        return None
    black = x < 0.05
    if black.mean() < 0.35 or black[:, [0, 0, -1, -1], [0, -1, 0, -1]].mean() < 0.9 or black.all():
        return None
    figures = [image for image in x if image.max() > 0.01]
    boxes = [max(_cropped(image, image > 0.01).shape) for image in figures]
    spread = max(np.std(boxes), *np.std(list(map(_centre, figures)), axis=0))
    strict = bool(spread <= max(0.6, 0.04 * max(x.shape[1:])))
    return Style((x.shape[1], x.shape[2]), round(float(np.median(boxes))), _centre(x.mean(axis=0)), strict)


def is_light(pixels: np.ndarray) -> bool:
    """Whether the background, judged at the border, is on the light side."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    low, high = (int(pixels.min()), int(pixels.max())) if np.ptp(pixels) else (0, 255)
    light = np.mean(pixels > (low + high) / 2)
    # A sheet with the desk all round it is dark at the border, but no figure fills most of a large picture.
    sheet = light > 0.6 and min(pixels.shape) >= _LEAST_PAGE
    return bool(sheet or np.median(border) > (low + high) / 2)


def framed(pixels: np.ndarray, style: Style) -> np.ndarray:
    """The figure as light ink, fitted in the style's box and centred by its mass, as MNIST was made."""
    from PIL import Image

    canvas = np.zeros(style.shape, np.uint8)
    ink = _ink(pixels)
    if ink is None:
        return canvas
    scale = min(style.box / max(ink.shape), *np.divide(style.shape, ink.shape))
    height, width = (max(1, round(side * scale)) for side in ink.shape)
    figure = np.asarray(Image.fromarray(ink).resize((width, height), Image.Resampling.BOX))
    corner = np.round(style.centre - _centre(figure)).clip(0, np.subtract(style.shape, figure.shape))
    top, left = corner.astype(int)
    canvas[top : top + height, left : left + width] = np.round(255 * figure / figure.max())
    return canvas


def _ink(pixels: np.ndarray) -> np.ndarray | None:
    """The figure alone, cropped, in 0..1; or None if the picture is blank."""
    from PIL import Image
    from scipy import ndimage

    image = Image.fromarray(pixels)
    image.thumbnail((_WORKING_SIZE, _WORKING_SIZE))
    shades = np.asarray(image)
    shades = 255 - shades if is_light(shades) else shades
    # The top-hat keeps what is narrower than its window, and so removes shadows and tinted paper.
    ink = ndimage.white_tophat(shades, max(image.size) // 2 | 1, mode="nearest").astype(np.float32)
    if ink.max() < _LEAST_CONTRAST:
        return None
    if min(ink.shape) >= _LEAST_PAGE:
        ink = paper.cleared(ink, _LEAST_CONTRAST)
    blots, _ = ndimage.label(ink > _FAINT * ink.max(), np.ones((3, 3)))
    areas = np.bincount(blots.ravel())
    areas[0] = 0
    mask = (areas >= _SPECK * areas.max())[blots]
    ink = _cropped(np.where(mask, ink, 0), mask)
    ink = np.minimum(ink / np.percentile(ink[ink > 0], 75), 1).astype(np.float32)
    # A stroke's width is about twice its area over its outline. A pen's line would fade in shrinking.
    width = 2 * mask.sum() / (mask & ~ndimage.binary_erosion(mask)).sum()
    growth = max(0, int((_STROKE * max(ink.shape) - width) / 2))
    return ndimage.maximum_filter(np.pad(ink, growth), 2 * growth + 1)


def _cropped(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(mask)
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def _centre(image: np.ndarray) -> np.ndarray:
    return (np.indices(image.shape) * image).sum(axis=(1, 2)) / image.sum()
