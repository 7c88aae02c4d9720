"""Whether a folder is on a network drive, where SQLite's write-ahead log is not safe."""

import os
import re
from pathlib import Path

_NETWORK = re.compile(
    r"nfs.*|cifs|smb.*|afp.*|afs|9p|v9fs|ceph|lustre|gpfs|beegfs|glusterfs|vboxsf|virtiofs|drvfs"
    r"|webdav|davfs|(fuse|macfuse|osxfuse)(\..*)?"
)


def is_remote(folder: Path) -> bool:
    real = Path(os.path.realpath(folder))
    if os.name == "nt":
        # That has resolved a mapped drive to its server's name.
        return real.drive.startswith("\\\\") and not real.drive.endswith(":")
    import psutil

    above = (x for x in psutil.disk_partitions(all=True) if real.is_relative_to(x.mountpoint))
    # Of two mounts on one folder, the later is on top.
    mount = max(reversed(list(above)), key=lambda each: len(each.mountpoint), default=None)
    return bool(mount and _NETWORK.fullmatch(mount.fstype))
