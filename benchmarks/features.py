"""Time `deskew` and `gradient` on MNIST's 70,000 images against a loop over scipy.ndimage."""

import time

import numpy as np
from scipy import ndimage

from knnlab import datasets
from knnlab.model import features

ROWS, COLUMNS = np.indices((28, 28), dtype=float)


def deskew(image):
    mass = image / image.sum()
    centroid = np.array([np.vdot(mass, ROWS), np.vdot(mass, COLUMNS)])
    down, right = ROWS - centroid[0], COLUMNS - centroid[1]
    shear = np.array([[1, 0], [np.vdot(mass, down * right) / np.vdot(mass, down * down), 1]])
    return ndimage.affine_transform(image, shear, centroid - shear @ (14, 14), order=1)


def gradient(image):
    return np.dstack([ndimage.gaussian_filter(image, 1.5, order) for order in [(1, 0), (0, 1)]])


def timed(work, *inputs):
    """The result, with the least wall and CPU time of three tries."""
    times = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work(*inputs)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return result, *np.min(times, axis=0)


def loop(step, images):
    return [step(image.astype(np.float32)) for image in images]


def main():
    mnist = datasets.load("mnist")
    images = np.concatenate([mnist.train.x, mnist.test.x])
    for text, step in [("deskew", deskew), ("gradient:1.5", gradient)]:
        chain, _ = features.fit(features.parse(text), features.Training(images[:1]))  # loads the kernels
        ours, wall, cpu = timed(chain, images)
        theirs, their_wall, their_cpu = timed(loop, step, images)
        gap = max(np.abs(a - b).max() for a, b in zip(ours, theirs))
        print(
            f"{text}: {wall:.2f} s against SciPy's {their_wall:.2f} s, {their_wall / wall:.1f}x "
            f"({their_cpu / cpu:.1f}x in CPU time); largest difference {gap:.1g}"
        )


if __name__ == "__main__":
    main()
