"""What can be checked of the image, Compose, Kubernetes and systemd without running them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from snowstream.config import load_config
from tests.deploy.tools import DEPLOY, ROOT, read_yaml, run_tool

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(SNOWSTREAM_\w+)=(\S+)", DOCKERFILE))
[IMAGE_STATE] = re.findall(r"^VOLUME (\S+)", DOCKERFILE, re.MULTILINE)
IMAGE_FOLDER = Path(re.findall(r"^WORKDIR (\S+)", DOCKERFILE, re.MULTILINE)[-1])


@pytest.fixture(scope="module")
def services():
    file = DEPLOY / "compose/compose.yaml"
    return json.loads(run_tool("docker-compose", "-f", file, "config", "--format=json").stdout)[
        "services"
    ]


@pytest.fixture(scope="module")
def objects():
    built = run_tool("kustomize", "build", DEPLOY / "kubernetes").stdout
    return {each["kind"]: each for each in yaml.safe_load_all(built)}


def test_the_image_is_given_all_that_it_copies():
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sorted(" ".join(copied).split()) == sorted(let_in)
    assert all((ROOT / name).exists() for name in let_in)


def test_compose_publishes_only_on_loopback_and_mounts_what_exists(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    volumes = [mount["source"] for mount in mounts if mount["type"] == "volume"]
    assert len(volumes) == len(set(volumes))


def test_compose_scrapes_replicas_that_keep_their_state(services):
    run_tool("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    [job] = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    targets = dict(target.split(":") for target in job["static_configs"][0]["targets"])
    assert len(targets) == 2
    for name, port in targets.items():
        config = load_config(environment=IMAGE_VARIABLES | services[name]["environment"])
        assert (config.metrics.host, config.metrics.port) == ("0.0.0.0", int(port))
        assert config.broker.client == "confluent"
        advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        assert f"://{config.broker.servers}" in advertised
        [volume] = services[name]["volumes"]
        assert (IMAGE_FOLDER / config.snapshots.path).is_relative_to(volume["target"])


@pytest.mark.parametrize("kind", ["StatefulSet", "Service", "PodDisruptionBudget", "ConfigMap"])
def test_a_kubernetes_object_fits_its_schema(objects, kind):
    kubernetes_validate.validate(objects[kind], kubernetes_validate.latest_version(), strict=True)


def test_the_kubernetes_objects_find_each_other(objects):
    pod, service = objects["StatefulSet"]["spec"]["template"], objects["Service"]
    monitor, budget = objects["ServiceMonitor"]["spec"], objects["PodDisruptionBudget"]["spec"]
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert budget["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    maps = [volume["configMap"] for volume in pod["spec"]["volumes"] if "configMap" in volume]
    assert maps == [{"name": objects["ConfigMap"]["metadata"]["name"]}]


def test_a_pod_serves_metrics_on_its_address_and_keeps_its_state(objects):
    [container] = objects["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    [variable] = container["env"]
    assert variable["valueFrom"] == {"fieldRef": {"fieldPath": "status.podIP"}}
    environment = IMAGE_VARIABLES | {variable["name"]: "192.0.2.7"}
    config = load_config(DEPLOY / "kubernetes/config.yaml", environment=environment)
    assert config.metrics.host == "192.0.2.7"
    assert config.metrics.port == container["ports"][0]["containerPort"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert (mounts["state"], mounts["config"]) == (IMAGE_STATE, f"{IMAGE_FOLDER}/config.yaml")


def gibibytes(quantity):
    return int(quantity.removesuffix("Gi")) * 1024**3


def test_the_pods_sizes_fit_the_default_limits(objects):
    config, spec = load_config(DEPLOY / "kubernetes/config.yaml"), objects["StatefulSet"]["spec"]
    # A link's 48 bytes and the peak's 1.3 are in docs/speed.md and docs/operations.md.
    model = config.labels.max_pending_bytes + 48 * config.network.max_links
    memory = spec["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"]
    assert gibibytes(memory) >= 1.3 * model
    # One snapshot is being written, and one that was pruned may still be being published.
    disk = spec["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]
    assert gibibytes(disk) >= config.snapshots.keep.max_bytes + 2 * model


def test_the_http_pods_need_a_token_own_nothing_and_are_found():
    built = run_tool("kustomize", "build", DEPLOY / "kubernetes-http").stdout
    named = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(built)}
    deployment, service = (named[kind, "snowstream-http"] for kind in ("Deployment", "Service"))
    for each in (deployment, service):
        kubernetes_validate.validate(each, kubernetes_validate.latest_version(), strict=True)
    pod = deployment["spec"]["template"]
    for finder in (service, named["Service", "snowstream"]):
        assert finder["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    [container], volumes = pod["spec"]["containers"], pod["spec"]["volumes"]
    assert all(("ConfigMap", x["configMap"]["name"]) in named for x in volumes if "configMap" in x)
    environment = {each["name"]: each.get("value", "192.0.2.7") for each in container["env"]}
    api = load_config(DEPLOY / "kubernetes/config.yaml", environment=environment).api
    assert api.only
    assert {"name": "http", "containerPort": api.port} in container["ports"]
    assert str(api.token_file.parent) in [each["mountPath"] for each in container["volumeMounts"]]


def test_the_prometheus_rule_holds_the_alerts():
    rule = yaml.safe_load(subprocess.check_output(DEPLOY / "kubernetes/prometheus-rule.sh"))
    assert rule["spec"] == read_yaml("prometheus/alerts.yml")


def test_the_systemd_unit_is_valid_and_confined(tmp_path):
    unit, text = (
        tmp_path / "snowstream.service",
        (DEPLOY / "systemd/snowstream.service").read_text(),
    )
    unit.write_text(text.replace("/opt/snowstream/bin", str(Path(sys.executable).parent)))
    # An unknown key is only a warning.
    assert unit.name not in run_tool("systemd-analyze", "verify", unit).stderr
    run_tool("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
