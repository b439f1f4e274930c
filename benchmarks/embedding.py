"""Time `embed` against a plain batched transformers loop, and once its vectors are on disk.

    python benchmarks/embedding.py [PHOTOS]

It needs the extra `embed`, and downloads the default model.
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from knnlab.model.features import embed

CACHED = """
import sys, time, numpy
from knnlab.model.features import embed
photos, start = numpy.load(sys.argv[1]), time.perf_counter()
embed.embed(photos, embed.DEFAULT)
print(time.perf_counter() - start)
"""


def plain_loop(photos, processor, model):
    with torch.inference_mode():
        batches = (list(map(Image.fromarray, photos[at : at + 32])) for at in range(0, len(photos), 32))
        inputs = (processor(batch, return_tensors="pt").to(model.device) for batch in batches)
        pooled = torch.cat([model(**batch).pooler_output for batch in inputs])
        return torch.nn.functional.normalize(pooled).cpu().numpy()


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(count, home):
    os.environ["KNNLAB_HOME"] = home
    photos = np.random.default_rng(0).integers(0, 256, (count, 256, 256, 3), np.uint8)
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    loaded = (
        AutoImageProcessor.from_pretrained(embed.DEFAULT),
        AutoModel.from_pretrained(embed.DEFAULT).to(device),
    )
    plain_loop(255 - photos[:2], *loaded)
    embed.embed(255 - photos[:2], embed.DEFAULT)
    expected, plain = timed(lambda: plain_loop(photos, *loaded))
    with embed.kept_for("benchmark"):
        found, first = timed(lambda: embed.embed(photos, embed.DEFAULT))
    np.testing.assert_allclose(found, expected, atol=1e-2)
    np.save(file := f"{home}/photos.npy", photos)
    cached = float(subprocess.check_output([sys.executable, "-c", CACHED, file]))
    print(f"| {count:,} photos, on {device} | Seconds | Against the loop |\n|---|--:|--:|")
    for name, seconds in {
        "A plain loop": plain,
        "`embed`": first,
        "Cached, in a new process": cached,
    }.items():
        print(f"| {name} | {seconds:.2f} | {seconds / plain:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 256, folder)
