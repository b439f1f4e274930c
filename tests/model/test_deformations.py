import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import cdist

import knnlab
from knnlab.core import spec
from knnlab.model import metrics
from knnlab.model.metrics.edges import edges

NAMES = ["tangent", "idm"]
SHAPES = [(12, 12), (9, 15), (7, 6, 3), (2, 3), (1, 5), (1, 1)]


def build(text, train):
    return spec.parse(text, metrics.METRICS, "metric")(train)


def images(shape, n=5):
    """Noise, with one image blank and one half blank."""
    x = np.random.default_rng(0).integers(1, 256, (n, *shape), dtype=np.uint8)
    x[1] = x[2, : shape[0] // 2] = 0
    return x


def all_pairs(metric, queries, n):
    return metric.distances(queries, np.tile(np.arange(n, dtype=np.int32), (len(queries), 1)))


def planes(image):
    return np.moveaxis(np.atleast_3d(image).astype(float), 2, 0)


def plain_edges(image, cell):
    def shares(size):
        cells = math.ceil(size / cell)
        middles = (np.arange(cells) - (cells - 1) / 2) * cell + (size - 1) / 2
        return np.maximum(1 - np.abs(middles[:, None] - np.arange(size)) / cell, 0)

    channels = []
    for plane in planes(image):
        down, right = (ndimage.sobel(plane, axis, mode="constant") for axis in (0, 1))
        for a, b in [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]:
            along, across = a * down + b * right, a * right - b * down
            part = np.maximum(along - np.abs(across), 0) / math.hypot(a, b)
            channels.append(np.sqrt(shares(image.shape[0]) @ part @ shares(image.shape[1]).T))
    return np.array(channels)


def rounded_edges(image, cell):
    channels = edges(image[None], cell)[0]
    step = channels.max() / 255 or 1
    return (np.rint(channels / step) * step).astype(float)


def plain_idm(query, neighbour, warp, context, cell):
    def sampler(cells, move):
        """Row i interpolates a line of cells at i + move / 2."""
        gaps = np.abs(np.arange(cells)[:, None] + move / 2 - np.arange(cells))
        return np.select([gaps == 0, gaps == 0.5, gaps == 1.5], [1, 9 / 16, -1 / 16])

    a, b = rounded_edges(query, cell), rounded_edges(neighbour, cell)
    window = [math.comb(2 * context, k) / 4**context for k in range(2 * context + 1)]
    costs = []
    for down, right in itertools.product(range(-warp, warp + 1), repeat=2):
        moved = sampler(b.shape[1], down) @ b @ sampler(b.shape[2], right).T
        cost = ((a - moved) ** 2).sum(axis=0)
        costs.append(ndimage.correlate(cost, np.outer(window, window), mode="constant"))
    return np.sqrt(np.min(costs, axis=0).sum())


def plain_tangent(query, neighbour, sigma, penalty):
    def tangents(image):
        dy, dx = (ndimage.gaussian_filter(planes(image), sigma, o, axes=(1, 2)) for o in [(1, 0), (0, 1)])
        y, x = np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in image.shape[:2]), indexing="ij")
        seven = [dx, dy, y * dx - x * dy, x * dx + y * dy, x * dx - y * dy, y * dx + x * dy, np.hypot(dx, dy)]
        return [t.ravel() / (np.linalg.norm(t) or 1) for t in seven]

    system = np.vstack([np.transpose(tangents(query) + tangents(neighbour)), np.sqrt(penalty) * np.eye(14)])
    target = np.append(planes(query) - planes(neighbour), np.zeros(14))
    return np.linalg.norm(system @ np.linalg.lstsq(system, target)[0] - target)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("cell", [1, 1.5, 2, 20])
def test_edges_follow_their_definition(shape, cell):
    x = images(shape)
    assert_allclose(edges(x, cell), [plain_edges(image, cell) for image in x], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("warp", "context", "cell"),
    [(2, 1, 2), (0, 1, 2), (1, 0, 1), (3, 2, 1.5), (4, 1, 1), (1, 4, 1), (7, 3, 3)],
)
def test_idm_follows_its_definition(shape, warp, context, cell):
    x = images(shape)
    found = all_pairs(build(f"idm:warp={warp}:context={context}:cell={cell}", x), x[:3], len(x))
    assert_allclose(found, [[plain_idm(a, b, warp, context, cell) for b in x] for a in x[:3]], rtol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_idm_without_warp_or_context_is_euclidean_on_its_channels(shape):
    x = images(shape)
    channels = [rounded_edges(image, 2).ravel() for image in x]
    found = all_pairs(build("idm:warp=0:context=0:cell=2", x), x, len(x))
    assert_allclose(found, cdist(channels, channels), rtol=1e-5)


def test_hubs_lengthen_the_distances_to_crowded_images():
    x = images((12, 12), 40)
    x[10:17] = x[10]
    plain, scaled = build("idm", x), build("idm:hubs=0.5", x)
    room = np.sort(cdist(plain.embed(x), plain.embed(x)))[:, 1:6].mean(axis=1)
    crowding = np.median(room) / np.maximum(room, np.median(room) / 4)
    assert crowding[10] == 4
    assert_allclose(all_pairs(scaled, x[:3], 40), all_pairs(plain, x[:3], 40) * crowding**0.5, rtol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("sigma", "penalty"), [(0.75, 0.01), (2, 1)])
def test_tangent_follows_its_definition(shape, sigma, penalty):
    x = images(shape)
    found = all_pairs(build(f"tangent:sigma={sigma}:penalty={penalty}", x), x[:3], len(x))
    expected = [[plain_tangent(a, b, sigma, penalty) for b in x] for a in x[:3]]
    assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def ring(down=0.0, right=0.0):
    y, x = np.indices((28, 28))
    return 200 * np.exp(-((np.hypot(y - 13 - down, x - 14 - right) - 5) ** 2) / 4)


def test_idm_explains_a_shift():
    query = ring(2, -2)
    metric = build("idm", ring()[None])
    deformed, field = metric.explain(query, 0)[:2]
    assert (field[query > 50] == (2, -2)).all()
    assert_allclose(deformed, query, atol=1)
    assert not metric.explain(ring(), 0).field.any()


def test_tangent_explains_a_shift():
    query = ring(0.5, -0.5)
    metric = build("tangent:penalty=1e-6", ring()[None])
    deformed, field = metric.explain(query, 0)[:2]
    gap = np.linalg.norm(deformed - query)
    assert field is None
    assert gap < np.linalg.norm(ring() - query) / 10
    assert gap == pytest.approx(all_pairs(metric, query[None], 1).item(), rel=0.01)


@pytest.mark.parametrize("name", [*NAMES, "idm:hubs=1"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale", [0, 1e-30, 1, 1e27])
def test_one_training_image_of_any_size_and_range(name, shape, scale):
    x = images(shape) * float(scale)
    metric = build(name, x[:1])
    assert np.isfinite(metric.embed(x)).all()
    assert np.isfinite(all_pairs(metric, x, 1)).all()
    deformed, field = metric.explain(x[2], 0)[:2]
    assert deformed.shape == shape
    assert np.isfinite(deformed).all()
    assert field is None or field.shape == (*shape[:2], 2)


@pytest.mark.parametrize("name", [*NAMES, "idm:hubs=1"])
def test_results_depend_on_neither_batch_nor_type_nor_pickling(name):
    x = images((10, 9, 2), 700)
    x.flags.writeable = False
    metric = build(name, x)
    vectors, distances = metric.embed(x), all_pairs(metric, x[:6], 9)
    assert vectors.dtype == np.float32
    assert not distances.diagonal().any()
    for other in (pickle.loads(pickle.dumps(metric, 5)), build(name, x.astype(np.float64))):
        assert_array_equal(other.embed(x[333:334]), vectors[333:334])
        assert_array_equal(other.distances(x[4:5], np.array([[7, 2]], np.int32)), distances[4:5, [7, 2]])


def test_the_shortlist_tells_colour_and_brightness_apart():
    x = ring()[None, ..., None] * np.array([[1, 0, 0], [0, 1, 0], [0.3, 0, 0]])[:, None, None]
    metric = build("idm", x)
    assert_array_equal(cdist(metric.embed(np.roll(x, 1, axis=1)), metric.embed(x)).argmin(axis=1), [0, 1, 2])


@pytest.mark.parametrize("name", NAMES)
def test_deformations_cut_the_errors_on_held_out_training_digits(name, mnist):
    x, y = mnist.train.x, mnist.train.y

    def errors(metric):
        _, indices = knnlab.nearest(x[:2000], x[-500:], k=1, metric=metric)
        return (y[indices[:, 0]] != y[-500:]).sum()

    assert errors(name) < errors("euclidean") * 0.6


def test_the_table_loads_no_heavy_library():
    code = "import sys, knnlab.model.metrics; print({'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
