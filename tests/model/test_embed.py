import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

import knnlab
from knnlab import KNNClassifier, KnnlabError, store
from knnlab.analysis.predictions import Classifier
from knnlab.model.features import embed
from knnlab.model.features.embed import checkpoint, memo
from tests.conftest import require

NOISE = np.random.default_rng(0).integers(0, 256, (30, 20, 24, 3), dtype=np.uint8)
LABELS = np.arange(30) % 2


def test_without_the_extra_the_message_gives_the_command(monkeypatch):
    monkeypatch.setattr(checkpoint, "find_spec", lambda name: None)
    with pytest.raises(KnnlabError, match=r'pip install "\.\[embed\]"'):
        knnlab.run((NOISE, LABELS), features="embed")


def test_vectors_are_kept_by_content_and_weights(home):
    keys, vectors = np.sort(memo.keys_of(NOISE)), np.arange(60, dtype=np.float32).reshape(30, 2)
    memo.keep("w", keys, vectors)
    assert not home.exists()
    with memo.kept_for("data"):
        memo.keep("w", keys[5:9], vectors[5:9])
    (home / "embeddings/data/w-cut.npy").write_bytes(next(home.rglob("*.npy")).read_bytes()[:-9])
    [(at, found)] = memo.recall("w", keys[7:])
    assert at.tolist() == [0, 1]
    assert_array_equal(found, vectors[7:9])
    assert not list(memo.recall("other", keys))
    assert not np.isin(memo.keys_of(NOISE.reshape(30, 24, 20, 3)), keys).any()


@pytest.fixture
def transformers():
    require(embed.installed(), "the extra `embed` is not installed")
    import transformers

    return transformers


@pytest.fixture
def tiny(transformers, tmp_path):
    """A folder with a small classifier of random weights. Like most classifiers, it has no pooler."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ViTConfig(image_size=16, patch_size=8, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path / "Tiny")
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(tmp_path / "Tiny")
    return tmp_path / "Tiny"


@pytest.fixture
def embedded(transformers, monkeypatch):
    """Each image that goes through a network."""
    from knnlab.model.features.embed import network

    seen, picture = [], network._picture
    monkeypatch.setattr(network, "_picture", lambda image: seen.append(image) or picture(image))
    return seen


def reference(transformers, model, pictures):
    processor = transformers.AutoImageProcessor.from_pretrained(model, backend="pil")
    return transformers.AutoModel.from_pretrained(model)(**processor(pictures, return_tensors="pt"))


def unit(tensor):
    return (tensor / tensor.norm(dim=1, keepdim=True)).detach().numpy()


def photo(label, rng):
    """A disc or a triangle, of any colour, size and place, on any colour."""
    ground = rng.integers(0, 256, 3)
    image = Image.new("RGB", tuple(rng.integers(260, 340, 2).tolist()), tuple(ground))
    circle = (*rng.integers(100, 170, 2).tolist(), int(rng.integers(35, 70)))
    ink = tuple((ground + rng.integers(90, 166, 3)) % 256)
    ImageDraw.Draw(image).regular_polygon(circle, 3 if label else 60, rng.uniform(0, 360), ink)
    return image


@pytest.mark.slow
def test_it_equals_transformers_own_output(transformers):
    rng = np.random.default_rng(0)
    pictures = [photo(label, rng).resize((300, 260)) for label in (0, 1, 0)]
    expected = unit(reference(transformers, embed.DEFAULT, pictures).pooler_output)
    assert_allclose(embed.embed(np.stack(pictures), embed.DEFAULT), expected, atol=1e-5)
    assert embed.embed_shape((260, 300, 3), embed.DEFAULT) == expected.shape[1:]


@pytest.mark.slow
def test_it_classifies_photos_that_pixels_cannot(transformers, tmp_path):
    rng = np.random.default_rng(1)
    for number in range(64):
        folder = tmp_path / "photos" / ("train", "test")[number // 32] / ("disc", "triangle")[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        photo(number % 2, rng).save(folder / f"{number}.jpg")
    pixels, network = knnlab.run(tmp_path / "photos", features=["none", "embed"])
    assert pixels.accuracy < 0.7
    assert "embed" in pixels.notes
    assert network.accuracy > 0.9


@pytest.mark.slow
def test_nothing_is_embedded_twice_until_the_last_run_goes(tiny, embedded, home):
    options = {"features": f"embed:{tiny}", "cv": 3, "max_k": 5}
    runs = knnlab.run((NOISE, LABELS), metric=["euclidean", "cosine"], **options)
    runs.append(knnlab.run((NOISE, LABELS), **options | {"features": f"embed:{tiny},pca:4"}))
    assert len(embedded) == 30
    for _ in range(2):
        Classifier(runs[0])(np.stack([NOISE[0], 255 - NOISE[0], 255 - NOISE[0]]))
    assert len(embedded) == 31
    store.delete(runs[:2])
    assert any(home.glob("embeddings/*/*"))
    store.delete(runs[2:])
    assert not any(home.glob("embeddings/*"))


@pytest.mark.slow
def test_a_cached_run_does_not_import_torch(tiny):
    knnlab.run("digits", features=f"embed:{tiny}", train_size=40, test_size=20)
    code = (
        f"import sys, knnlab; knnlab.run('digits', features={f'embed:{tiny}'!r}, train_size=40, test_size=20)"
    )
    code += "; print({'torch', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_changed_weights_are_noticed(tiny, transformers, embedded):
    run = knnlab.run((NOISE, LABELS), features=f"embed:{tiny}", cv=3, max_k=5)
    assert embed.identity(str(shutil.copytree(tiny, tiny.with_name("copy")))) == embed.identity(str(tiny))
    transformers.ViTModel(transformers.ViTConfig.from_pretrained(tiny)).save_pretrained(tiny)
    with pytest.raises(KnnlabError, match="have changed"):
        Classifier(run)
    embed.embed(NOISE, str(tiny))
    assert len(embedded) == 60


@pytest.mark.slow
def test_a_model_without_a_pooler_gives_its_class_token_for_any_type_of_pixel(tiny, transformers):
    expected = unit(reference(transformers, tiny, list(map(Image.fromarray, NOISE))).last_hidden_state[:, 0])
    for images in (NOISE, NOISE / 255, NOISE.astype(np.float32)):
        assert_allclose(embed.embed(images, str(tiny)), expected, atol=1e-5)
    grey = NOISE[..., :1]
    assert_allclose(
        embed.embed(grey[..., 0], str(tiny)), embed.embed(grey.repeat(3, 3), str(tiny)), atol=1e-5
    )


@pytest.mark.slow
def test_no_code_or_pickle_of_a_model_is_loaded(tiny, tmp_path):
    config = json.loads((tiny / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tiny / "config.json").write_text(json.dumps(config))
    (tiny / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(KnnlabError, match="without the model's own code"):
        KNNClassifier(features=f"embed:{tiny}").fit(NOISE, LABELS)
    assert not (tmp_path / "ran").exists()
    (tiny / "model.safetensors").rename(tiny / "pytorch_model.bin")
    with pytest.raises(KnnlabError, match=r"has no model\.safetensors"):
        KNNClassifier(features=f"embed:{tiny}").fit(NOISE, LABELS)
