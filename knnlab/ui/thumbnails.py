"""Arrays as pictures, and rows of them on a page."""

import base64
import io
from collections.abc import Iterable
from typing import NamedTuple

import jinja2
import numpy as np
import streamlit as st
from PIL import Image, ImageDraw

from knnlab.core import arrays

_LARGEST = 256  # pixels along the longer side
_MOST_CHANNELS = 6
_WIDEST_CAPTION = 150  # a longer one wraps, since long names often differ only at their end

_TILES = jinja2.Template(
    """<div class="tiles" style="--side: {{ side }}px; --room: {{ room }}px">{% for tile in tiles %}
    <figure {% if tile.flagged %}class="flagged"{% endif %} title="{{ tile.lines | join(', ') }}">
      {% if tile.link %}<a href="{{ tile.link }}">{% endif %}
      <img src="{{ tile.uri }}" alt="{{ tile.lines | join(', ') }}">
      {% if tile.link %}</a>{% endif %}
      <figcaption>{% for line in tile.lines %}<div>{{ line }}</div>{% endfor %}</figcaption>
    </figure>{% endfor %}</div>""",
    autoescape=True,
)


class Tile(NamedTuple):
    uri: str
    lines: tuple[str, ...] = ()
    link: str = ""
    flagged: bool = False


def show(tiles: Iterable[Tile], side: int = 64) -> None:
    tiles = list(tiles)
    longest = max((len(line) for tile in tiles for line in tile.lines), default=0)
    st.html(_TILES.render(tiles=tiles, side=side, room=max(side, min(7 * longest, _WIDEST_CAPTION))))


def uri(image: np.ndarray, arrows: Iterable[np.ndarray] = (), pen: int = 4, largest: int = _LARGEST) -> str:
    """A data URI. Each arrow is a (2, 2) pair of (row, column) places, and has a dot at the second."""
    picture = Image.fromarray(_bytes(image))
    picture.thumbnail((largest, largest))
    if arrows := list(arrows):
        scale = _LARGEST / max(image.shape[:2])
        size = (max(round(scale * image.shape[1]), 1), max(round(scale * image.shape[0]), 1))
        picture = picture.convert("RGB").resize(size, Image.Resampling.NEAREST)
        draw = ImageDraw.Draw(picture)
        for arrow in arrows:
            start, end = map(tuple, (arrow[:, ::-1] + 0.5) * scale)
            draw.line([start, end], "#FF2D7A", pen)
            draw.circle(end, 1.2 * pen, "#FF2D7A")
    file = io.BytesIO()
    picture.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def overlay(query: np.ndarray, neighbour: np.ndarray) -> np.ndarray:
    """Blue where only the query has ink, orange where only the neighbour has, and white where both have."""
    blue, orange = _strength(query), _strength(neighbour)
    return (255 * np.dstack([orange, (blue + orange) * 0.55, blue]).clip(0, 1)).astype(np.uint8)


def field_arrows(field: np.ndarray, deformed: np.ndarray) -> list[np.ndarray]:
    """A grid of arrows for a displacement field. Moves of plain background mean nothing, and are left out."""
    step, contrast = max(max(field.shape[:2]) // 14, 1), _strength(deformed - np.median(deformed))
    places = np.moveaxis(np.indices(field.shape[:2]), 0, 2)
    arrows = np.stack([places - field, places], axis=2)[::step, ::step]
    return list(arrows[((contrast > 0.1) & field.any(axis=2))[::step, ::step]])


def _strength(image: np.ndarray) -> np.ndarray:
    return _unit(np.abs(np.atleast_3d(image).astype(float)).sum(axis=2))


def _bytes(image: np.ndarray) -> np.ndarray:
    """Three or four channels are colour; any other number lie side by side."""
    image = arrays.channels_last(image[None])[0]
    if image.ndim == 3 and image.shape[2] in (3, 4):
        if image.dtype == np.uint8:
            return image[..., :3]
        image = image[..., :3]
    elif image.ndim == 3:
        image = np.hstack(list(np.moveaxis(image, 2, 0)[:_MOST_CHANNELS]))
    return (255 * _unit(image.astype(float))).round().astype(np.uint8)


def _unit(values: np.ndarray) -> np.ndarray:
    """In 0..1, with zero as black; as mid grey where the values have both signs."""
    low, high = values.min(), values.max()
    reach = max(-low, high) or 1
    return 0.5 + values / (2 * reach) if -low > high / 3 else (values / reach).clip(0)
