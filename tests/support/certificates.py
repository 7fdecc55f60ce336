"""A throw-away certificate authority, made with the openssl command."""

import subprocess
from pathlib import Path
from typing import NamedTuple

_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")


class Identity(NamedTuple):
    cert_file: Path
    key_file: Path


class Authority:
    def __init__(self, folder, name):
        self._folder = Path(folder)
        self.cert_file, self._key_file = self._create(
            name, "-nodes", "-addext", "keyUsage=keyCertSign"
        )

    def issue(self, name, *, key_password=None):
        """A certificate for CN=name, which also holds for the address 127.0.0.1."""
        return self._create(
            name,
            *(("-passout", f"pass:{key_password}") if key_password else ("-nodes",)),
            *("-CA", self.cert_file, "-CAkey", self._key_file),
            *("-addext", "subjectAltName=IP:127.0.0.1"),
            *("-addext", "basicConstraints=CA:FALSE"),
        )

    def _create(self, name, *options):
        made = Identity(self._folder / f"{name}.crt", self._folder / f"{name}.key")
        files = ("-out", made.cert_file, "-keyout", made.key_file)
        command = ["openssl", "req", "-x509", "-days", "2", "-subj", f"/CN={name}", *_NEW_KEY]
        subprocess.run([*command, *files, *options], check=True, capture_output=True)
        return made
