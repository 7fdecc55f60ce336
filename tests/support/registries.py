"""Schema registries on loopback: a small mock, and the real Apicurio."""

import base64
import json
import re
import ssl
import subprocess
import tarfile
import tempfile
import threading
import urllib.request
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.support.admin import wait_until
from tests.support.kafka import CACHE, LIGHT_JVM, START_TIMEOUT, free_port

# Later versions, as Maven Central has them, do not start.
APICURIO_VERSION = "2.3.1.Final"


class MockRegistry:
    """As much of Confluent's API as its serializers and snowstream use.

    While `failure` holds a status and a body, that is the answer to every request.
    """

    def __init__(self, *, login=None, identity=None):
        self.schemas, self.subjects, self.requests = [], {}, []
        self.failure, self.login, self.has_guids = None, login, True
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        if identity:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*identity)
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if identity else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, schema, kind="AVRO", subject="any", references=()):
        """Returns its id."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        found = {"schema": text, "references": list(references)}
        found |= {} if kind == "AVRO" else {"schemaType": kind}
        if found not in self.schemas:
            self.schemas.append(found)
        schema_id, versions = self.schemas.index(found) + 1, self.subjects.setdefault(subject, [])
        versions += [] if schema_id in versions else [schema_id]
        return schema_id

    def _described(self, schema_id, subject=None):
        place = (
            {"subject": subject, "version": self.subjects[subject].index(schema_id) + 1}
            if subject
            else {}
        )
        names = {"id": schema_id, "guid": str(uuid.UUID(int=schema_id))}
        return 200, self.schemas[schema_id - 1] | names | place

    def _answer(self, path, body):
        unknown = 404, {"error_code": 40403, "message": "Schema not found"}
        if path == "/schemas/types":
            return 200, ["JSON", "PROTOBUF", "AVRO"]
        kinds = "ids|guids" if self.has_guids else "ids"
        if match := re.fullmatch(f"/schemas/({kinds})/(.+)", path):
            schema_id = int(match[2]) if match[1] == "ids" else uuid.UUID(match[2]).int
            return self._described(schema_id) if schema_id <= len(self.schemas) else unknown
        match = re.fullmatch(r"/subjects/([^/]+)(/versions)?(?:/(\d+))?", path)
        if not match or not (body or match[3]):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        subject = unquote(match[1])
        versions = self.subjects.get(subject, [])
        if match[3]:
            ids = versions[int(match[3]) - 1 :]
        elif match[2]:
            kind, references = body.get("schemaType", "AVRO"), body.get("references") or ()
            ids = [self.add(body["schema"], kind, subject, references)]
        else:
            ids = [n for n in versions if self.schemas[n - 1]["schema"] == body["schema"]]
        return self._described(ids[0], subject) if ids else unknown

    def _handler(self):
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                registry.requests.append(path := urlsplit(self.path).path)
                login = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
                if registry.login not in (None, login):
                    status, answer = 401, {"error_code": 401}
                else:
                    status, answer = registry.failure or registry._answer(
                        path, body and json.loads(body)
                    )
                content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(content)))
                if status == 307:
                    self.send_header("Location", f"{registry.url}/elsewhere")
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        return Handler


class Apicurio:
    """Apicurio Registry, from an archive that Maven fetches once. Its schemas are in memory."""

    def __init__(self, folder):
        self.port, self._log = free_port(), Path(folder) / "apicurio.log"
        self.url = f"http://127.0.0.1:{self.port}/apis/ccompat/v6"

    def __enter__(self):
        listen = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self.port}"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                ["java", *LIGHT_JVM, *listen, "-jar", _apicurio_jar()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._log.parent,
            )
        try:
            wait_until(self._answers, START_TIMEOUT)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self._log.read_text()[-3000:]
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/subjects", timeout=5):
            return True


def _apicurio_jar():
    home = CACHE / f"apicurio-{APICURIO_VERSION}"
    if not home.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy"
            artifact = f"io.apicurio:apicurio-registry-app:{APICURIO_VERSION}:tar.gz:all"
            options = [f"-Dartifact={artifact}", f"-DoutputDirectory={work}"]
            subprocess.run(["mvn", "-B", "-q", goal, *options], check=True, cwd=work)
            with tarfile.open(next(Path(work).glob("*.tar.gz"))) as archive:
                archive.extractall(Path(work, "app"), filter="data")
            Path(work, "app").rename(home)
    return next(home.glob("*-runner.jar"))
