"""A pretrained network, run through `transformers`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
from transformers.utils import logging

from knnlab.core import parallel
from knnlab.core.errors import KnnlabError


class Network:
    def __init__(self, folder: Path) -> None:
        self.folder, self.device = folder, torch.accelerator.current_accelerator(check_available=True)
        safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
        with self._explained(), _quietly():
            # Pillow's resizing, so that vectors do not depend on whether torchvision is installed.
            self.processor = AutoImageProcessor.from_pretrained(folder, backend="pil", **safely)
            model, report = AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                attn_implementation=None,  # a configuration could otherwise name code on the hub
                dtype=torch.float32,
                output_loading_info=True,
                **safely,
            )
            # transformers fills missing weights with random numbers. A classifier's checkpoint has no pooler.
            self.pooled = not report["missing_keys"]
            if lacking := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
                raise ValueError(f"it has no weights for {lacking[0]}")
        self.model = model.to(self.device or "cpu").eval()

    def __call__(self, images: np.ndarray, advance: Callable[[float], None]) -> np.ndarray:
        torch.set_num_threads(min(torch.get_num_threads(), parallel.threads()))
        parts = []
        with self._explained(), torch.inference_mode():
            for batch in parallel.blocks(len(images), 64 if self.device else 8):
                pixels = self.processor(list(map(_picture, images[batch])), return_tensors="pt").pixel_values
                parts.append(torch.nn.functional.normalize(self._features(pixels)).cpu().numpy())
                advance(len(pixels))
            if not np.isfinite(vectors := np.concatenate(parts)).all():
                raise ValueError("its output is not finite")
        return vectors

    def _features(self, pixels: torch.Tensor) -> torch.Tensor:
        """The pooled output. Without one, the class token, or the mean of a feature map."""
        forward = getattr(self.model, "get_image_features", self.model)  # of models that also read text
        output = forward(pixel_values=pixels.to(self.model.device))
        if self.pooled and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.flatten(2).mean(2)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # what transformers raises depends on the model
            cause = str(error).strip().partition("\n")[0][:200]
            raise KnnlabError(
                f"The model in {self.folder} cannot embed images ({cause}). Choose one that transformers "
                "runs without the model's own code, such as facebook/dinov2-small."
            ) from error


@lru_cache(maxsize=1)
def load(folder: Path, identity: str) -> Network:
    """Loaded again only if the weights' `identity` changes."""
    return Network(folder)


def _picture(image: np.ndarray) -> Image.Image:
    """Floats are taken to run from 0 to 1 or from 0 to 255. An image outside both is stretched to fit."""
    if image.dtype != np.uint8:
        low, high = float(image.min()), float(image.max())
        if low > -1e-3 and high < 255.5:
            low, high = 0, 1 if high < 1.001 else 255
        image = np.rint((image - low) / (high - low or 1) * 255).clip(0, 255).astype(np.uint8)
    return Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image).convert("RGB")


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' bar and its report on a checkpoint's unused weights."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
