"""Check that the locked dependencies have wheels for each system and Python that we claim.

    python scripts/check_platforms.py

It needs uv, and installs nothing.
"""

import os
import subprocess
import sys
import tempfile
from itertools import product

PLATFORMS = (
    "x86_64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
)
PYTHONS = ("3.11", "3.12", "3.13", "3.14")


def main() -> None:
    export = ["uv", "export", "--quiet", "--locked", "--no-dev", "--all-extras", "--no-hashes"]
    locked = subprocess.check_output([*export, "--no-emit-project"], text=True)
    failures = 0
    with tempfile.TemporaryDirectory() as target:
        for platform, python in product(PLATFORMS, PYTHONS):
            install = ["uv", "pip", "install", "--dry-run", "--only-binary", ":all:", "-r", "-"]
            where = ["--target", target, "--python-platform", platform, "--python-version", python]
            done = subprocess.run(
                [*install, *where],
                input=locked,
                text=True,
                capture_output=True,
                env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"},
            )
            absent = [name for name in ("onnxruntime", "rawpy") if f"+ {name}=" not in done.stderr]
            verdict = f"resolves without {', '.join(absent)}" if absent else "resolves"
            print(f"{platform}, Python {python}: {done.stderr if done.returncode else verdict}")
            failures += bool(done.returncode)
    sys.exit(failures)


if __name__ == "__main__":
    main()
