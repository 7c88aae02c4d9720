"""Jobs that misbehave, importable by worker processes."""

import os
import time

from cbir.images import HeavyImageError
from cbir.index.extract import extract


def extract_or_misbehave(jobs, memory=None):
    for job in jobs:
        if job.source == b"crash":
            os.abort()
        if job.source == b"hang":
            time.sleep(600)
    outcomes = extract(jobs)
    return [
        HeavyImageError() if memory and job.source.endswith(b"heavy") else outcome
        for job, outcome in zip(jobs, outcomes, strict=True)
    ]
