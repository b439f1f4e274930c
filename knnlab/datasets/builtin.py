"""The data sets that have a name."""

from dataclasses import dataclass, replace

from knnlab.core import paths
from knnlab.core.errors import KnnlabError
from knnlab.datasets.contents import Contents, Part, Request
from knnlab.datasets.formats import idx

FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


class Unavailable(KnnlabError):
    """A built-in data set is damaged, or is not on disk and cannot be downloaded."""


@dataclass(frozen=True)
class Builtin:
    mirrors: tuple[str, ...] = ()
    md5: tuple[str, ...] = ()  #: the publisher's sums of FILES
    class_names: tuple[str, ...] = ()


BUILTIN = {
    "mnist": Builtin(
        (
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
        (
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
    ),
    "fashion-mnist": Builtin(
        (
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        (
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
        (
            "T-shirt/top",
            "Trouser",
            "Pullover",
            "Dress",
            "Coat",
            "Sandal",
            "Shirt",
            "Sneaker",
            "Bag",
            "Ankle boot",
        ),
    ),
    "kmnist": Builtin(
        ("http://codh.rois.ac.jp/kmnist/dataset/kmnist/",),
        (
            "bdb82020997e1d708af4cf47b453dcf7",
            "e144d726b3acfaa3e44228e80efcd344",
            "5c965bf0a639b31b8f53240b1b52f4d7",
            "7320c461ea6c1c855c0b718fb2a4b134",
        ),
    ),
    "digits": Builtin(),
}


def read(name: str, request: Request) -> Contents:
    if name == "digits":
        return _digits()
    folder = paths.data() / name
    present = {slot for files in idx.files(folder).values() for slot in files}
    slots = [(split, role) for split in ("train", "test") for role in ("images", "labels")]
    info = BUILTIN[name]
    if missing := {file: md5 for slot, file, md5 in zip(slots, FILES, info.md5) if slot not in present}:
        from knnlab.datasets import download

        try:
            download.fetch(name, info.mirrors, missing, folder)
        except OSError as error:
            raise Unavailable(
                f"{name} is not on disk and could not be downloaded ({error}). Put {', '.join(missing)} in "
                f"{folder}, or set KNNLAB_DATA or KNNLAB_MIRROR."
            ) from error
    try:
        found = idx.read(folder, request)
    except KnnlabError as error:
        raise Unavailable(
            f"{error} It is in {folder}: delete it there, and it is downloaded again."
        ) from error
    assert isinstance(found.train, Part)
    return replace(found, train=replace(found.train, class_names=info.class_names))


def _digits() -> Contents:
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    x = x.reshape(-1, 8, 8)
    return Contents(Part(x[:1200], y[:1200]), Part(x[1200:], y[1200:]))
