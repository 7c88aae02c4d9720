from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from cbir.server import api
from cbir.server.workspace import Workspace


class Client(TestClient):
    """The routes in this process, without Streamlit and the guards."""

    def ask(self, method, route, body=None, **params):
        response = self.request(method, f"/api/{route}", json=body, params=params)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def ids(self, collection=None):
        pictures = self.ask("GET", "gallery", limit=2000, collection=collection)["pictures"]
        return {each["path"]: each["id"] for each in sorted(pictures, key=lambda x: x["path"])}

    def search(self, path="cat/0.jpg", **options):
        state = self.ask("POST", "searches", {"pictures": [self.ids()[path]], **options})
        return f"searches/{state['id']}"

    def paths(self, route, **params):
        return [each["path"] for each in self.ask("GET", route, **params)["pictures"]]

    def update(self, **body):
        self.ask("POST", "update", body)
        self.app.state.workspace.updater().wait()
        return self.ask("GET", "update")


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(photos, **options):
            workspace = Workspace(photos.root, photos.index_dir, **options)
            stack.enter_context(closing(workspace))
            return stack.enter_context(Client(api.create(workspace)))

        yield start


@pytest.fixture
def client(serve, photos):
    return serve(photos)


@pytest.fixture
def shared(serve, photos):
    return serve(photos, is_shared=True)
