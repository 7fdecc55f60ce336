"""The programs that check deploy/. Where one is absent its tests skip, but never in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"

SOURCES = {
    "prometheus": "Debian's prometheus",
    "promtool": "Debian's prometheus",
    "systemd-analyze": "Debian's systemd",
    "docker-compose": "conda-forge's docker-compose",
    "kustomize": "conda-forge's kustomize",
}


def find_tool(name):
    if path := shutil.which(name):
        return path
    reason = f"{name} cannot be found; it comes with {SOURCES[name]}"
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def run_tool(name, *arguments):
    done = subprocess.run([find_tool(name), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text())
