import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from cbir.errors import CbirError
from cbir.features.models import MODELS, embed_images, embed_text, is_ready, prepare
from cbir.features.models.cache import model_folder

pytestmark = pytest.mark.usefixtures("empty_home")
PICTURES = [Image.radial_gradient("L").convert("RGB")]


@pytest.fixture
def hub(empty_home, published, monkeypatch):
    """A stand-in for the Hub on the loopback interface."""
    state = SimpleNamespace(requests=[], status=200, alter=lambda body: body)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            state.requests.append(self)
            model = next(m for m in MODELS.values() if self.path.startswith(f"/{m.repository}/"))
            file = self.path.rpartition("/")[2]
            body = state.alter((published[model.name] / file).read_bytes())
            self.send_response(state.status)
            self.send_header("X-Repo-Commit", model.revision)
            self.send_header("ETag", f'"{file.encode().hex()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_GET = do_HEAD = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("HF_TOKEN", "not-to-be-sent")
        yield state
        server.shutdown()


def built(name, file):
    return model_folder(MODELS[name]) / file


def flip_a_byte(path):
    """As a failing disk would: the size and the time stay."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_download_is_pinned_anonymous_and_happens_once(hub):
    model, seen = MODELS["siglip2"], []
    assert not is_ready("siglip2")
    prepare("siglip2", progress=lambda *step: seen.append(step))
    assert is_ready("siglip2")
    assert not is_ready("dinov2")
    downloaded = [done for stage, done, _ in seen if stage.startswith("Downloading")]
    assert downloaded == sorted(downloaded)
    assert downloaded[-1] == model.download_bytes
    for request in hub.requests:
        assert request.path.startswith(f"/{model.repository}/resolve/{model.revision}/")
        assert "Authorization" not in request.headers

    hub.requests.clear()
    prepare("siglip2", progress=lambda *_: pytest.fail("there is nothing to do"))
    built("siglip2", "words.npy").unlink()
    assert embed_text("siglip2", "red bus").any()
    assert hub.requests == []


def test_only_prepare_downloads(hub):
    with pytest.raises(CbirError, match="model='dinov2'"):
        embed_images(MODELS["dinov2"], PICTURES)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"status": 403}, "Could not download dinov2"), ({"alter": lambda b: b[::-1]}, "differs")],
    ids=["refused", "altered"],
)
def test_a_failed_download_is_explained_and_can_be_repeated(hub, fault, message):
    vars(hub).update(fault)
    with pytest.raises(CbirError, match=message):
        prepare("dinov2")
    assert not is_ready("dinov2")
    hub.status, hub.alter = 200, lambda body: body
    prepare("dinov2")
    assert is_ready("dinov2")


def test_offline_the_message_offers_a_folder_of_weights():
    with pytest.raises(CbirError, match=r"Could not download siglip2.*tokenizer\.json.*folder"):
        prepare("siglip2")


def test_wrong_weights_are_refused(published, tmp_path):
    with pytest.raises(CbirError, match=r"model\.safetensors is missing"):
        prepare("dinov2", tmp_path)
    shutil.copy(published["dinov2"] / "model.safetensors", tmp_path)
    flip_a_byte(tmp_path / "model.safetensors")
    with pytest.raises(CbirError, match="differs from the published file"):
        prepare("dinov2", tmp_path)
    assert not is_ready("dinov2")


def test_an_unusable_home_is_explained(empty_home, published):
    empty_home.write_text("a file in the folder's place")
    with pytest.raises(CbirError, match="CBIR_HOME"):
        prepare("dinov2", published["dinov2"])


def test_damage_is_found_and_repaired(published):
    prepare("dinov2", published["dinov2"])
    graph = built("dinov2", "patches.onnx")
    whole = graph.read_bytes()

    graph.write_bytes(whole[:1000])
    assert not is_ready("dinov2")
    prepare("dinov2")
    assert graph.read_bytes() == whole

    flip_a_byte(graph)
    embed_images(MODELS["dinov2"], PICTURES)
    assert graph.read_bytes() == whole

    graph.touch()
    assert is_ready("dinov2")
    built("dinov2", "manifest.json").write_text("[1")
    assert not is_ready("dinov2")


def test_damage_that_cannot_be_repaired_is_not_called_ready(published, tmp_path):
    weights = shutil.copytree(published["dinov2"], tmp_path / "weights")
    prepare("dinov2", weights)
    shutil.rmtree(weights)
    flip_a_byte(built("dinov2", "patches.onnx"))
    with pytest.raises(CbirError, match="damaged"):
        embed_images(MODELS["dinov2"], PICTURES)
    assert not is_ready("dinov2")


def test_pictures_need_neither_the_text_tower_nor_the_weights(published, tmp_path):
    weights = shutil.copytree(published["siglip2"], tmp_path / "weights")
    prepare("siglip2", weights)
    shutil.rmtree(weights)
    for file in ("text.onnx", "words.npy", "tokenizer.json"):
        built("siglip2", file).unlink()
    assert np.linalg.norm(embed_images(MODELS["siglip2"], PICTURES)) == pytest.approx(1)


def test_two_callers_at_once_build_once(published):
    steps = []
    with ThreadPoolExecutor() as pool:
        arguments = "dinov2", published["dinov2"], lambda *step: steps.append(step)
        for call in [pool.submit(prepare, *arguments) for _ in range(2)]:
            call.result()
    assert steps.count(("Preparing dinov2", 0, 1)) == 1
    assert is_ready("dinov2")


def test_stopping_leaves_no_partial_files(hub, empty_home):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare("siglip2", progress=stop)
    assert not [*empty_home.rglob("*.incomplete"), *empty_home.rglob("staging")]
    prepare("siglip2")
    assert is_ready("siglip2")
