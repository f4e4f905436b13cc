"""Plans the Network Operator and its NicClusterPolicy."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import Any

from ...inputs import values
from ...inputs.variables import Variable, optional
from .. import helm, installation, olm
from ..api.nodes import ARCH
from ..api.objects import FIELD_MANAGER, Object, applied_spec, dig, managers, manifest, merge, name_of, nest, present
from ..api.survey import listed
from ..context import Context, Section, goal
from ..installation import Installation
from ..releases import DOCA_DRIVERS, NETWORK_OPERATOR, NFD, Image, network_images
from ..variables import REGISTRY, extras, label_value, mapping, positive
from . import nfd, secondary

# The operator ignores a policy by any other name.
POLICY_NAME = "nic-cluster-policy"

_SELECTORS = ("vendors", "deviceIDs", "drivers", "ifNames", "linkTypes")
_OFED = {
    "forcePrecompiled": False,
    "terminationGracePeriodSeconds": 300,
    "startupProbe": {"initialDelaySeconds": 10, "periodSeconds": 20},
    "livenessProbe": {"initialDelaySeconds": 30, "periodSeconds": 30},
    "readinessProbe": {"initialDelaySeconds": 10, "periodSeconds": 30},
    "upgradePolicy": {
        "autoUpgrade": True,
        "maxParallelUpgrades": 1,
        "safeLoad": False,
        "drain": {"enable": True, "timeoutSeconds": 300},
    },
}
_IN_CHART = ("operator", "operator.ofedDriver.initContainer", NFD)


def _resources(value: Any) -> list[Object]:
    """The device plugin's configList. The operator's webhook would check it, but that is off by default."""
    entries = []
    for given in map(mapping, value if isinstance(value, list) else [value]):
        selectors = mapping(given.get("selectors", {"vendors": ["15b3"]}))
        if "name" not in given or given.keys() - {"name", "max_pods", "selectors"}:
            raise values.BadValueError("needs a name in each entry, with nothing beside it but max_pods and selectors")
        if not selectors or selectors.keys() - set(_SELECTORS):
            raise values.BadValueError(f"needs selectors from among {', '.join(_SELECTORS)}")
        entries.append(
            {
                "resourceName": label_value(given["name"]),
                "rdmaHcaMax": positive(given.get("max_pods", 63)),
                "selectors": {key: list(values.list_of(values.text)(each)) for key, each in selectors.items()},
            }
        )
    if not entries or len({entry["resourceName"] for entry in entries}) < len(entries):
        raise values.BadValueError("needs at least one entry, and another name in each")
    return entries


DRIVER = Variable("network_operator_driver", values.choice("auto", "container", "host", "inbox"), "auto")
DOCA_VERSION = optional(
    "network_operator_doca_version",
    values.matching(r"(doca[\d.]+-)?\d+\.\d+-[\d.]+(-\d+)?|sha256:[0-9a-f]{64}", "a version such as 25.04-0.6.1.0-2"),
)
FORCE_DRAIN = Variable("network_operator_force_drain", values.boolean, False)
RESOURCES = optional("network_operator_rdma_resources", _resources)
VALUES = extras("network_operator_values")
POLICY = extras("network_operator_policy")
VARIABLES: tuple[Variable[Any], ...] = (
    NETWORK_OPERATOR.version_variable,
    NETWORK_OPERATOR.namespace_variable,
    DRIVER,
    DOCA_VERSION,
    FORCE_DRAIN,
    RESOURCES,
    secondary.NETWORK,
    VALUES,
    POLICY,
)


def plan(ctx: Context) -> Section:
    chosen = installation.choose(ctx, NETWORK_OPERATOR)
    images = network_images(chosen.version)
    if ctx.openshift:
        discovery = nfd.through_olm(ctx)
        brings_nfd, install, in_chart = discovery is not None, olm.plan(ctx, chosen), []
        if ctx.settings[VALUES]:
            ctx.block("bad_value", f"{VALUES.name} holds Helm values, and OpenShift uses no Helm. Use {POLICY.name}.")
    else:
        discovery, brings_nfd = None, nfd.in_chart(ctx, chosen, ctx.settings[VALUES])
        sent = _values(ctx, chosen, images, brings_nfd)
        install = helm.plan(ctx, chosen, sent)
        in_chart = [str(helm.image_in(sent, path, images[path])) for path in _IN_CHART if path != NFD or brings_nfd]
    found = ctx.cluster.get("NicClusterPolicy", POLICY_NAME)
    spec = None
    if found or ctx.cluster.nic_nodes:
        spec = _spec(ctx, chosen, images, found)
    else:
        ctx.warn(
            "no_rdma_nic", "No node has an RDMA NIC, so no NicClusterPolicy is made. The GPU side is still set up."
        )
    effective = merge(_foreign(found), spec or {})
    _check(ctx, chosen, found, effective)
    networks = secondary.objects(ctx, chosen.namespace) if spec else []
    configured = goal("network", namespace=chosen.namespace, networks=[])
    return {
        "namespace": chosen.namespace,
        "brings_nfd": brings_nfd,
        "nfd": discovery,
        "discovered": nfd.awaited(ctx),
        "install": install,
        "spec": effective,
        "policy": ctx.step([manifest("NicClusterPolicy", POLICY_NAME, spec=spec)] if spec else []),
        "configured": configured if networks else None,
        "networks": ctx.step(networks),
        "verified": goal(
            "network", namespace=chosen.namespace, networks=[[each["kind"], name_of(each)] for each in networks]
        ),
        "images": [*in_chart, *_policy_images(ctx, images, effective)],
    }


def resource_names(spec: Object) -> list[str]:
    """What the RDMA device plugin of a policy offers. Empty if its configuration cannot be read."""
    try:
        entries = json.loads(dig(spec, "rdmaSharedDevicePlugin.config", "{}")).get("configList", [])
        return [f"{entry.get('resourcePrefix', 'rdma')}/{entry['resourceName']}" for entry in entries]
    except (ValueError, TypeError, KeyError, AttributeError):
        return []


def _values(ctx: Context, chosen: Installation, images: dict[str, Image], brings_nfd: bool) -> Object:
    # The rule labels the nodes that have NICs. Helm refuses it where no NFD has brought its CRD.
    rule = brings_nfd or ctx.cluster.serves("NodeFeatureRule")
    return merge(
        chosen.values,
        {"nfd": {"enabled": brings_nfd, "deployNodeFeatureRules": rule}},
        helm.registry_values(ctx, {path: images[path] for path in _IN_CHART}),
        present(imagePullSecrets=ctx.pull_secrets),
        helm.nfd_pull_secrets(ctx),
        ctx.settings[VALUES],
    )


def _spec(ctx: Context, chosen: Installation, images: dict[str, Image], found: Object | None) -> Object:
    running = dig(found, "spec", {})
    wanted = {"rdmaSharedDevicePlugin", *secondary.components(ctx, running)}
    wanted |= {path for path in images if dig(applied_spec(found), path)}
    layers: list[Object] = [applied_spec(found)]
    if _runs_driver(ctx, found):
        force = ctx.settings[FORCE_DRAIN]
        drain = nest("upgradePolicy.drain", {"force": force, "deleteEmptyDir": force})
        layers.append({"ofedDriver": merge(_kept(_OFED, running.get("ofedDriver", {})), drain)})
        wanted.add("ofedDriver")
    else:
        layers.append({"ofedDriver": None})
        wanted.discard("ofedDriver")
    for path in sorted(wanted):
        image = _image(ctx, chosen, path, images[path], dig(running, path, {}))
        layers.append(nest(path, {**asdict(image), **present(imagePullSecrets=ctx.pull_secrets)}))
    resources = ctx.settings[RESOURCES]
    config = None if resources else dig(running, "rdmaSharedDevicePlugin.config")
    default = json.dumps({"configList": resources or _resources({"name": "rdma_shared_device_a"})})
    return merge(*layers, nest("rdmaSharedDevicePlugin.config", config or default), ctx.settings[POLICY])


def _kept(defaults: Object, running: Object) -> Object:
    """Our defaults, except where the cluster says otherwise: a changed driver pod means a drain of every node."""
    return {
        key: _kept(value, running.get(key, {})) if isinstance(value, dict) else running.get(key, value)
        for key, value in defaults.items()
    }


def _image(ctx: Context, chosen: Installation, path: str, default: Image, running: Object) -> Image:
    """What runs stays, unless it is an older release's default and the user has named this one."""
    image = replace(default, repository=ctx.mirrored(default.repository))
    if running.get("version"):
        older = [network_images(release)[path] for release in DOCA_DRIVERS if release < chosen.version]
        moves = chosen.named and running["version"] in {each.version for each in older}
        repository = running.get("repository", image.repository)
        if ctx.settings[REGISTRY] or (moves and repository in {each.repository for each in older}):
            repository = image.repository
        image = Image(repository, running["image"], default.version if moves else running["version"])
    return replace(image, version=ctx.settings[DOCA_VERSION] or image.version) if path == "ofedDriver" else image


def _runs_driver(ctx: Context, found: Object | None) -> bool:
    if ctx.settings[DRIVER] != "auto":
        return ctx.settings[DRIVER] == "container"
    if found:
        return "ofedDriver" in found["spec"]
    if any(dig(policy, "spec.ofedDriver") for policy in ctx.cluster.all("NicNodePolicy")):
        return False
    if any(dig(policy, "spec.driver.rdma.useHostMofed") for policy in ctx.cluster.all("ClusterPolicy")):
        return False
    nodes = ctx.cluster.nic_nodes
    others = [node for node in nodes if not node.prepared]
    if others and len(others) < len(nodes):
        ctx.warn(
            "mixed_nic_drivers",
            f"site.yml prepared some of the nodes, and they keep their drivers. The DOCA driver container is for the "
            f"whole cluster, so {listed(others)} will use the kernel's own NIC driver.",
        )
    return len(others) == len(nodes)


def _foreign(found: Object | None) -> Object:
    """The parts of a policy that stay whatever we apply."""
    return {key: value for key, value in dig(found, "spec", {}).items() if managers(found, key) - {FIELD_MANAGER}}


def _check(ctx: Context, chosen: Installation, found: Object | None, spec: Object) -> None:
    if "rdmaSharedDevicePlugin" in spec and not resource_names(spec):
        ctx.block("bad_value", f"The RDMA device plugin's config is not JSON with a configList. Set {RESOURCES.name}.")
    driver = spec.get("ofedDriver")
    if not isinstance(driver, dict):
        return
    if ctx.settings[DRIVER] in ("host", "inbox"):
        owners = ", ".join(sorted(managers(found, "ofedDriver") - {FIELD_MANAGER})) or POLICY.name
        ctx.block(
            "driver_container_not_ours",
            f"{DRIVER.name}={ctx.settings[DRIVER]}, but {owners} put ofedDriver in the policy. Remove it there.",
        )
    if prepared := [node for node in ctx.cluster.nodes if node.prepared and node.mellanox]:
        ctx.block(
            "host_driver_would_be_replaced",
            f"site.yml prepared {listed(prepared)}, and the DOCA driver container would replace the NIC driver there. "
            f"Set {DRIVER.name}=host, or take the host's drivers off with remove.yml.",
        )
    if dig(driver, "upgradePolicy.safeLoad") and not dig(driver, "upgradePolicy.autoUpgrade"):
        ctx.block("bad_value", f"upgradePolicy.safeLoad needs autoUpgrade. Correct {POLICY.name}.")
    if str(driver.get("version")).startswith("doca") and chosen.version < (25, 7):
        ctx.block(
            "doca_version_too_new",
            f"The DOCA driver {driver['version']} needs operator 25.7 or later. Leave {DOCA_VERSION.name} unset.",
        )


def _policy_images(ctx: Context, images: dict[str, Image], spec: Object) -> list[str]:
    names = []
    for path, default in images.items():
        if not isinstance(component := dig(spec, path), dict):
            continue
        image = Image(*(str(component.get(key, value)) for key, value in asdict(default).items()))
        if path != "ofedDriver" or image.version.startswith("sha256:"):
            names.append(str(image))
            continue
        for node in ctx.cluster.nic_nodes:
            kernel = f"-{node.kernel}" if component.get("forcePrecompiled") else ""
            names += [f"{image}{kernel}-{''.join(node.os)}-{node.labels.get(ARCH)}"] if node.os else []
    return names
