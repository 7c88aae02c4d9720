"""The `cbir` command with a tiny random model in the place of SigLIP 2, already built.

It extracts in its own process, which waits for as long as CBIR_HOME has a file named "hold".
"""

import time

from safetensors.numpy import save_file

from cbir import cli, places
from cbir.features.models import prepare
from models import tiny
from models.conftest import tiny_catalogue


def extract_here():
    from cbir.index import pipeline
    from folders import InlineBackend

    class HeldBackend(InlineBackend):
        def submit(self, batch):
            while (places.home() / "hold").exists():
                time.sleep(0.05)
            return super().submit(batch)

    pipeline.LocalBackend = lambda size: HeldBackend()


if __name__ == "__main__":
    weights = places.home() / "weights"
    weights.mkdir(parents=True)
    save_file(tiny.WEIGHTS["siglip2"], weights / "model.safetensors")
    tiny.save_tokenizer(weights / "tokenizer.json")
    with tiny_catalogue({"siglip2": weights}, places.home()):
        prepare("siglip2", weights)
        extract_here()
        cli.main()
