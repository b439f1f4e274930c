import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.decomposition import PCA

from knnlab.core.errors import KnnlabError
from knnlab.model import features
from knnlab.model.features import Training

SHAPES = [(12, 12), (9, 14), (11, 7, 3), (5, 6, 1), (2, 3), (1, 5), (1, 1)]
EVERY_STEP = [
    name + (":2" if entry.value else "")
    for name, entry in features.STEPS.items()
    if name not in ("none", "embed")
]


def apply(text, x):
    return features.fit(features.parse(text), Training(x))[1]


def pixels(*shape):
    return np.random.default_rng(0).integers(1, 256, shape, dtype=np.uint8)


def by_channel(image, change):
    planes = np.moveaxis(np.atleast_3d(image).astype(np.float32), 2, 0)
    changed = np.stack([change(plane) for plane in planes], axis=2)
    return changed if image.ndim == 3 else changed[..., 0]


def plain_moments(image):
    mass = np.atleast_3d(image).sum(axis=2, dtype=float)
    places = np.indices(mass.shape).reshape(2, -1)
    return np.array(ndimage.center_of_mass(mass)), np.cov(places, aweights=mass.ravel(), bias=True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [0.125, 0.5, 1.5, 6])
@pytest.mark.parametrize(
    ("name", "scipy_filter"), [("blur", ndimage.gaussian_filter), ("laplacian", ndimage.gaussian_laplace)]
)
def test_filters_agree_with_scipy(name, scipy_filter, sigma, shape):
    x = pixels(3, *shape)
    expected = np.array([by_channel(image, lambda plane: scipy_filter(plane, sigma)) for image in x])
    assert_allclose(apply(f"{name}:{sigma}", x), expected, rtol=1e-5, atol=2e-4, strict=True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("sigma", "power", "zoom"), [(1, 1, 1), (6, 1, 1), (1.5, 3, 1), (1, 2, 0.6), (1, 1, 2)]
)
def test_gradient_agrees_with_scipy(sigma, power, zoom, shape):
    def derivative(image, order):
        def change(plane):
            raised = ndimage.gaussian_filter(plane, sigma, order) ** power
            return ndimage.zoom(raised, zoom, order=1, mode="nearest")

        return by_channel(image, change)

    x = pixels(3, *shape)
    expected = np.array([np.dstack([derivative(image, (1, 0)), derivative(image, (0, 1))]) for image in x])
    found = apply(f"gradient:{sigma}:power={power}:zoom={zoom}", x)
    assert_allclose(found, expected, atol=1e-4 + 1e-5 * np.abs(expected).max(), strict=True)


def plain_recenter(image):
    shift = np.array(image.shape[:2]) / 2 - plain_moments(image)[0]
    return by_channel(image, lambda plane: ndimage.shift(plane, shift, order=1))


def plain_derotate(image):
    _, v = plain_moments(image)
    angle = np.degrees(-np.arctan2(2 * v[0, 1], v[0, 0] - v[1, 1]) / 2)
    return by_channel(image, lambda plane: ndimage.rotate(plane, angle, reshape=False, order=1))


def plain_deskew(image, order=1):
    centroid, v = plain_moments(image)
    shear = np.array([[1, 0], [v[0, 1] / v[0, 0], 1]])
    offset = centroid - shear @ image.shape[:2] / 2
    return by_channel(image, lambda plane: ndimage.affine_transform(plane, shear, offset, order=order))


@pytest.mark.parametrize("shape", SHAPES[:5])
@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("recenter", plain_recenter),
        ("derotate", plain_derotate),
        ("deskew", plain_deskew),
        *((f"deskew:order={order}", partial(plain_deskew, order=order)) for order in (0, 2, 3, 4, 5)),
    ],
)
def test_moment_steps_agree_with_scipy(text, plain, shape):
    x = pixels(4, *shape)
    assert_allclose(apply(text, x), np.array([plain(image) for image in x]), atol=1e-3, strict=True)


def test_moments_of_the_first_mnist_digit(mnist):
    centroid, spread = features.moments(mnist.train.x[0])
    assert_allclose(centroid, [14.0358, 13.6452], atol=1e-4)
    assert_allclose(np.linalg.eigvalsh(spread), [12.7783, 45.8898], atol=1e-4)


@pytest.mark.parametrize("text", ["recenter", "derotate", "deskew", "deskew:order=3", "normalize"])
def test_blank_and_degenerate_images(text):
    x = np.zeros((5, 6, 7), np.float32)
    x[1, 2] = x[2, :, 3] = x[3, 0, 0] = 9
    x[4, 1, 1], x[4, 3, 4] = 5, -5  # its mass sums to 0
    out = apply(text, x)
    assert not out[0].any()
    assert np.isfinite(out).all()
    assert out[1:].any(axis=(1, 2)).all()
    if text.startswith("deskew"):
        assert_array_equal(out[1], x[1])


@pytest.mark.parametrize("text", ["gradient:1.3,normalize", "demean,normalize"])
def test_a_flat_image_leaves_no_rounding_noise_to_normalize(text):
    assert not apply(text, np.full((1, 9, 9), 0.1)).any()


@pytest.mark.parametrize("p", [1, 2, 3.5, 100])
@pytest.mark.parametrize("scale", [1, 1e-200, 1e25])
def test_normalize(p, scale):
    x = np.random.default_rng(0).normal(size=(4, 6))
    expected = x / np.linalg.norm(x, p, axis=1, keepdims=True)
    assert_allclose(apply(f"normalize:{p}", x * scale), expected, rtol=1e-12)


def test_demean():
    x = pixels(3, 4, 5)
    assert_allclose(apply("demean", x), x - x.mean(axis=(1, 2), keepdims=True), atol=1e-4)


def test_standardize_uses_the_training_columns_and_keeps_precision():
    small = pixels(50, 4) / 4
    small[:, 2] = 0.1
    chain, out = features.fit(features.parse("standardize"), Training(small + 1e12))
    assert_allclose(out[:, 0], (small[:, 0] - small[:, 0].mean()) / small[:, 0].std(), atol=1e-5)
    assert not out[:, 2].any()
    assert_array_equal(chain(small[:1] + 1e12 + [0, 0, 3, 0]), out[:1] + np.array([0, 0, 3, 0]))


@pytest.mark.parametrize("shape", [(200, 7), (6, 41)])
def test_pca_agrees_with_scikit_learn_despite_an_offset(shape):
    x = pixels(*shape) * np.arange(1.0, shape[1] + 1)
    assert_allclose(apply("pca:3", x + 1e9), PCA(3, svd_solver="full").fit_transform(x), atol=1e-5)


def test_a_fitted_step_learns_from_the_steps_before_it():
    x = pixels(40, 6, 6)
    assert_array_equal(
        apply("blur:1,standardize,pca:4", x), apply("pca:4", apply("standardize", apply("blur:1", x)))
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("text", [*EVERY_STEP, "gradient:1:zoom=0.5,pca:5"])
def test_a_result_depends_on_neither_batch_nor_layout_nor_threads(text, dtype, monkeypatch):
    x = (pixels(2500, 9, 8, 3) / 1.7).astype(dtype)
    y = np.arange(len(x)) // 2490
    x.flags.writeable = False
    steps = features.parse(text)
    monkeypatch.setenv("KNNLAB_THREADS", "3")
    chain, out = features.fit(steps, Training(x, y))
    assert out.shape[1:] == features.output_shape(steps, x.shape[1:], classes=2)
    chain = pickle.loads(pickle.dumps(chain))
    assert_array_equal(chain(x[77:78]), out[77:78])
    assert_array_equal(chain(x[::-7]), out[::-7])
    monkeypatch.setenv("KNNLAB_THREADS", "1")
    assert_array_equal(features.fit(steps, Training(np.asfortranarray(x), y))[1], out)


@pytest.mark.parametrize("text", ["", "none", " none, none"])
def test_no_steps_return_the_samples_themselves(text):
    x = pixels(2, 3)
    assert apply(text, x) is x
    assert features.text(features.parse(text)) == "none"


def test_text_is_canonical():
    steps = features.parse("Deskew:order=1, none, gradient:1.50:zoom=2.0,normalize:2")
    assert features.text(steps) == "deskew,gradient:1.5:zoom=2,normalize"


@pytest.mark.parametrize(
    ("text", "shape", "message"),
    [
        ("blur:1", (9, 16), "--image-shape"),
        ("pca:3,blur:1", (9, 16), "--image-shape"),
        ("pca:3,normalize,deskew", (9, 4, 4), "pca:3 gives vectors"),
        ("pca:17", (99, 4, 4), "16 values"),
        ("pca:5", (4, 16), "there are 4"),
        ("gradient:1:zoom=16", (1, 99, 99), "past the limit"),
        ("gradient:1:power=16,gradient:1:power=16", (1, 9, 9), "overflow"),
        ("blurr:1", (1, 4, 4), "Did you mean blur"),
    ],
)
def test_refusals(text, shape, message):
    with pytest.raises(KnnlabError, match=message):
        apply(text, pixels(*shape))


def test_the_table_loads_no_heavy_library():
    code = "import sys, knnlab.model.features; print({'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
