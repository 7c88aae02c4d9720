"""The pretrained models on offer, and the publishers' files that they are built from."""

from dataclasses import dataclass

from cbir.errors import CbirError

SIDE = 224  # of the square that every image tower sees
TEXT_TOKENS = 64  # SigLIP 2 was trained on phrases padded to exactly this length

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
IMAGE_GRAPH = "patches.onnx"
REGION_GRAPH = "regions.onnx"
TEXT_GRAPH = "text.onnx"
WORD_VECTORS = "words.npy"


@dataclass(frozen=True)
class PublishedFile:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    architecture: str  # which graph and which preprocessing its weights go with
    dimensions: int
    has_text: bool
    cost: float  # one core's time for a picture, in the blocks that `speed` times
    repository: str
    revision: str
    recipe: int  # raise it with any change to preprocessing, the graphs or their quantisation
    files: tuple[PublishedFile, ...]

    @property
    def download_bytes(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def built_files(self) -> tuple[str, ...]:
        text = (REGION_GRAPH, TEXT_GRAPH, WORD_VECTORS, TOKENIZER) if self.has_text else ()
        return (IMAGE_GRAPH, *text)

    @property
    def version(self) -> str:
        """Changes with anything that changes the vectors."""
        return f"{self.revision[:8]}-{self.recipe}"


MODELS = {
    "dinov2": Model(
        name="dinov2",
        title="Search by subject",
        architecture="dinov2",
        dimensions=384,
        has_text=False,
        cost=19,
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        recipe=1,
        files=(
            PublishedFile(
                WEIGHTS,
                88_249_960,
                "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            ),
        ),
    ),
    "siglip2": Model(
        name="siglip2",
        title="Search by subject and by words",
        architecture="siglip2",
        dimensions=768,
        has_text=True,
        cost=51,
        repository="google/siglip2-base-patch16-224",
        revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        recipe=2,
        files=(
            PublishedFile(
                WEIGHTS,
                1_500_800_904,
                "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
            ),
            PublishedFile(
                TOKENIZER,
                34_363_039,
                "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
            ),
        ),
    ),
}


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise CbirError(f"There is no model called {name!r}. Choose {' or '.join(MODELS)}.")
    return MODELS[name]
