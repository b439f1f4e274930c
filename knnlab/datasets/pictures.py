"""Decode one picture into pixels."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

import numpy as np

from knnlab.datasets.refusals import reading

if TYPE_CHECKING:
    from PIL.Image import Image

#: A name for messages, and a function that opens the encoded bytes.
Picture = tuple[str, Callable[[], IO[bytes]]]

# Pillow knows more, some of which run other programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_PALE = 200  # of 255: ink as light as this would not show on white


@dataclass(frozen=True)
class Survey:
    """What a picture's header tells."""

    size: tuple[int, int]  #: upright (height, width)
    kind: str
    pages: bool  #: it has more than one
    deep_colour: bool  #: 16 bits a colour, of which Pillow keeps the high 8


@contextmanager
def opened(picture: Picture) -> Iterator["Image"]:
    from PIL import Image, UnidentifiedImageError

    name, open_bytes = picture
    with reading(name, "an image"), open_bytes() as file:
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            raise ValueError("it is in no known image format") from None
        yield image


def survey(picture: Picture) -> Survey:
    """Refuses image bombs."""
    from PIL import ExifTags, Image

    with (
        warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
        opened(picture) as image,
    ):
        # A PNG's own getexif() would decode it, and Pillow has already turned a TIFF's size.
        sideways = image.format != "TIFF" and Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) > 4
        return Survey(
            size=image.size if sideways else image.size[::-1],
            kind=kind(image),
            deep_colour=image.mode.startswith("RGB")
            and any(";16" in str(t) and "BGR" not in str(t) for t in getattr(image, "tile", ())),
            pages=image.format != "MPO"
            and getattr(image, "is_animated", False),  # a camera's second page is a preview
        )


def kind(image: "Image") -> str:
    """Pillow's mode for 8-bit grey (L), deeper grey (F) or colour (RGB), whichever holds the image."""
    if image.mode.startswith(("I", "F")):
        return "F"
    if image.mode == "P":
        return "RGB" if np.ptp(np.reshape(image.getpalette() or [], (-1, 3)), axis=1).any() else "L"
    return "L" if image.mode in ("1", "L", "LA") else "RGB"


def plain(image: "Image", mode: str) -> "Image":
    """The image upright, opaque and in `mode`. What is transparent becomes white, or black under pale ink."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if kind(image) == "F" and mode != "F":  # Pillow would clip, not scale
        values = np.asarray(image)
        if image.mode == "F" and not 0 <= values.min() <= values.max() <= 255:
            raise ValueError(f"its values, {values.min():g} to {values.max():g}, fit neither 0..1 nor 0..255")
        scale = 1 / 257 if image.mode != "F" else 255 if values.max() <= 1 else 1
        image = Image.fromarray((values * scale).round().clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        image = image.convert("RGBA")
        shade, alpha = np.moveaxis(np.asarray(image.convert("LA")), 2, 0)
        ink = shade[alpha > alpha.max() // 2]
        pale = 0 < ink.size < alpha.size and ink.min() >= _PALE
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black" if pale else "white"), image)
    return image if image.mode == mode else image.convert(mode)


def pixels(image: "Image", size: tuple[int, ...], mode: str) -> np.ndarray:
    """The whole image, stretched to `size` (height, width)."""
    from PIL import Image

    return _array(plain(image, mode).resize((size[1], size[0]), Image.Resampling.LANCZOS), size)


def middle(image: "Image", size: tuple[int, ...], mode: str) -> np.ndarray:
    """A photo, scaled to cover `size` (height, width) and cut to it, as a network's own processor does it."""
    from PIL import Image

    height, width = size[:2]
    image.draft(None, (max(height, width) * 5 // 4,) * 2)  # a JPEG is then decoded at up to 1/8 of its size
    image = plain(image, mode)
    scale = max(width / image.width, height / image.height)
    across, down = (max(want, int(side * scale + 1e-9)) for want, side in zip((width, height), image.size))
    left, top = (across - width) // 2, (down - height) // 2
    box = (
        left * image.width / across,
        top * image.height / down,
        (left + width) * image.width / across,
        (top + height) * image.height / down,
    )
    return _array(image.resize((width, height), Image.Resampling.BICUBIC, box), size)


def _array(image: "Image", size: tuple[int, ...]) -> np.ndarray:
    """Pillow has no deep colour, so deep grey is repeated where `size` has channels."""
    return (
        np.dstack([np.asarray(image)] * size[2])
        if image.mode == "F" and len(size) == 3
        else np.asarray(image)
    )
