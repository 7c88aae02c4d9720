"""Check an installed `cbir` away from the checkout: it serves its page and searches its sample.

python scripts/check_install.py PATH/TO/bin/cbir
"""

import os
import shutil
import subprocess
import sys
import tempfile

from playwright.sync_api import sync_playwright

_PATIENCE_MS = 120_000


def check(program: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        words = [os.path.abspath(program), "ui", "--no-browser", "--port", "0"]
        own = os.environ | {"CBIR_HOME": scratch}
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=scratch, env=own) as ui:
            try:
                assert ui.stdout is not None
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                page.set_default_timeout(_PATIENCE_MS)
                page.goto(ui.stdout.readline().strip())
                with page.expect_response(lambda response: "/results?" in response.url) as results:
                    page.locator("img[src*='thumbnail']").first.click()
                print(f"The installed page found {len(results.value.json()['pictures'])} pictures.")
            finally:
                ui.kill()


if __name__ == "__main__":
    check(sys.argv[1])
