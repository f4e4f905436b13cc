"""Plans the GPU Operator: Helm values on Kubernetes, a ClusterPolicy on OpenShift.

The two spell nearly everything alike, so one mapping, called `config` here, serves as either.
"""

from __future__ import annotations

import json
from typing import Any

from ...inputs import values
from ...inputs.variables import Variable, optional
from .. import helm, installation, olm
from ..api.nodes import DEPLOY, HOST_GPU_DRIVER, Node
from ..api.objects import Object, applied_spec, dig, manifest, merge, name_of, nest, present
from ..api.survey import listed
from ..context import Context, Section, goal
from ..installation import Installation
from ..releases import GPU_OPERATOR, NFD, Image, driver_suffix, gpu_images
from ..variables import REGISTRY, extras
from . import instaslice, nfd, rdma_path, vgpu

DRIVER = Variable("gpu_operator_driver", values.choice("auto", "container", "host"), "auto")
DRIVER_VERSION = optional(
    "gpu_operator_driver_version",
    values.matching(r"\d{3}(\.\d+\.\d+)?|sha256:[0-9a-f]{64}", "a version such as 580.173.02"),
)
GDRCOPY = optional("gpu_operator_gdrcopy", values.boolean)
VALUES = extras("gpu_operator_values")
VARIABLES: tuple[Variable[Any], ...] = (
    GPU_OPERATOR.version_variable,
    GPU_OPERATOR.namespace_variable,
    DRIVER,
    DRIVER_VERSION,
    GDRCOPY,
    *vgpu.VARIABLES,
    VALUES,
)

_FOR_VIRTUAL_MACHINES = ("vgpuDeviceManager", "vfioManager", "sandboxDevicePlugin")
_OFF_BY_DEFAULT = ("dcgm", "nodeStatusExporter", "gdrcopy", "gds")
_BUILT_PER_OS = ("driver", "gdrcopy", "gds")
# With no ClusterServiceVersion to take the example from: the sections that the CRD requires.
_BARE_POLICY = {
    "operator": {"use_ocp_driver_toolkit": True},
    "daemonsets": {"updateStrategy": "RollingUpdate"},
    "driver": {"enabled": True, "upgradePolicy": {"autoUpgrade": True}},
    **{
        key: {"enabled": True}
        for key in ("toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "nodeStatusExporter")
    },
}


def plan(ctx: Context) -> Section:
    chosen = installation.choose(ctx, GPU_OPERATOR)
    policy = next(iter(ctx.cluster.all("ClusterPolicy")), None)
    images, user = gpu_images(chosen.version), ctx.settings[VALUES]
    discovery = nfd.through_olm(ctx) if ctx.openshift else None
    brings_nfd = discovery is not None if ctx.openshift else nfd.in_chart(ctx, chosen, user)
    # `base` is ours to send again. `before` also has what others set, which stays in force.
    base = before = chosen.values
    if ctx.openshift:
        base = applied_spec(policy) if policy else _example(ctx, chosen)
        before = dig(policy, "spec", base)
    elif policy and not chosen.release:
        ctx.block(
            "operator_not_managed",
            f"The ClusterPolicy {name_of(policy)} belongs to no Helm release, and the operator heeds only one. Delete "
            "it if it is left over, or set gpu_operator_enabled=false.",
        )
    ours = merge(_driver(ctx, before), _managers(ctx, merge(before, user)), instaslice.overrides(ctx, before))
    if not ctx.openshift:
        ours = merge(
            ours, {"nfd": {"enabled": brings_nfd}}, helm.registry_values(ctx, images), _pull_secrets(ctx, images)
        )
    elif ctx.settings[DRIVER_VERSION]:
        ours = merge(ours, {"driver": {"repository": ctx.mirrored(images["driver"].repository), "image": "driver"}})
    driver = helm.image_in(merge(before, ours, user), "driver", images["driver"])
    pools = vgpu.plan(ctx, chosen, merge(before, ours, user), driver)
    contained = _driver_nodes(ctx, merge(before, ours, user), pools.nodes)
    path = rdma_path.choose(ctx, contained, merge(before, ours, user), driver, installed=policy is not None)
    ours = merge(ours, pools.config, path)
    config = merge(before, ours, user)
    rdma_path.check(ctx, contained, config)
    _check(ctx, contained, config, driver)
    drivers = vgpu.drivers(
        ctx, chosen, pools, config, {key: helm.image_in(config, key, image) for key, image in images.items()}
    )
    sent = merge(base, ours, user)
    ours_too = [manifest("ClusterPolicy", name_of(policy) if policy else "gpu-cluster-policy", spec=sent)]
    return {
        "namespace": chosen.namespace,
        "brings_nfd": brings_nfd,
        "nfd": discovery,
        "discovered": nfd.awaited(ctx),
        "host_drivers": ctx.step(patches=_host_driver_labels(ctx, config)),
        "install": olm.plan(ctx, chosen) if ctx.openshift else helm.plan(ctx, chosen, sent),
        "licence": vgpu.licence(ctx, chosen, pools),
        "policy": ctx.step([*(ours_too if ctx.openshift else []), *drivers]),
        "verified": goal("gpu", namespace=chosen.namespace),
        "images": [*_images(ctx, chosen, config, contained), *vgpu.images(ctx, chosen, pools)],
    }


def _example(ctx: Context, chosen: Installation) -> Object:
    installed = dig(chosen.subscription, "status.installedCSV")
    csv = installed and ctx.cluster.get("ClusterServiceVersion", installed, chosen.namespace)
    examples = json.loads(dig(csv, "metadata.annotations", {}).get("alm-examples", "[]"))
    spec = next((example["spec"] for example in examples if example["kind"] == "ClusterPolicy"), _BARE_POLICY)
    # The examples of v25.3.1 and v25.3.2 have this key one level too deep, and their own CRD refuses it.
    return merge(spec, nest("driver.upgradePolicy.kernelModuleType", None))


def _driver(ctx: Context, before: Object) -> Object:
    nodes, choice = ctx.cluster.gpu_nodes, ctx.settings[DRIVER]
    all_prepared = bool(nodes) and all(HOST_GPU_DRIVER in node.labels for node in nodes)
    enabled = choice == "container" or (choice == "auto" and dig(before, "driver.enabled", True) and not all_prepared)
    gdrcopy = ctx.settings[GDRCOPY]
    if gdrcopy and not enabled:
        ctx.warn(
            "gdrcopy_on_host", "With the hosts' own drivers there is no GDRCopy container. site.yml installs gdrdrv."
        )
    gdrcopy = dig(before, "gdrcopy.enabled", False) if gdrcopy is None else gdrcopy
    return {
        "driver": present(enabled=enabled, version=ctx.settings[DRIVER_VERSION]),
        "gdrcopy": {"enabled": enabled and gdrcopy},
    }


def _managers(ctx: Context, config: Object) -> Object:
    """GPUDirect needs none of them, so they go off, unless the cluster has a use for them."""
    off = [] if dig(config, "sandboxWorkloads.enabled") else list(_FOR_VIRTUAL_MACHINES)
    if not instaslice.uses_mig(ctx.cluster, config):
        off.append("migManager")
    return {manager: {"enabled": False} for manager in off}


def _pull_secrets(ctx: Context, images: dict[str, Image]) -> Object:
    if not ctx.pull_secrets:
        return {}
    paths = (path for path in images if "." not in path and path not in (NFD, "dcgm"))
    return merge(*(nest(f"{path}.imagePullSecrets", ctx.pull_secrets) for path in paths), helm.nfd_pull_secrets(ctx))


def _driver_nodes(ctx: Context, config: Object, virtual: list[Node]) -> list[Node]:
    """The nodes that will run the data-centre driver's container."""
    skipped = {node.name for node in virtual}
    return [
        node
        for node in (ctx.cluster.gpu_nodes if dig(config, "driver.enabled", True) else [])
        if node.takes("driver") and HOST_GPU_DRIVER not in node.labels and node.name not in skipped
    ]


def _host_driver_labels(ctx: Context, config: Object) -> list[Object]:
    nodes = ctx.cluster.nodes if dig(config, "driver.enabled", True) else []
    return [
        manifest("Node", node.name, labels={DEPLOY + "driver": "false"})
        for node in nodes
        if HOST_GPU_DRIVER in node.labels and node.takes("driver")
    ]


def _check(ctx: Context, contained: list[Node], config: Object, driver: Image) -> None:
    if ctx.cluster.discovered and not ctx.cluster.gpu_nodes:
        ctx.block(
            "no_gpu",
            "Node Feature Discovery found an NVIDIA GPU on no node, and the operator would call that ready. Add a GPU "
            "node, or set gpu_operator_enabled=false.",
        )
    if dig(config, "gdrcopy.enabled") and dig(config, "driver.usePrecompiled"):
        ctx.block(
            "gdrcopy_precompiled", f"GDRCopy cannot be built beside a precompiled driver. Set {GDRCOPY.name}=false."
        )
    branch = rdma_path.branch(driver)
    for architecture in dict.fromkeys(node.architecture for node in contained if node.architecture and branch):
        first, last = architecture.first_branch, architecture.last_branch
        if not first <= branch <= (last or branch):
            nodes = listed(node for node in contained if node.architecture is architecture)
            ctx.block(
                "driver_cannot_drive_gpu",
                f"The driver {driver.version} cannot drive the {architecture.name} GPUs of {nodes}. Set "
                f"{DRIVER_VERSION.name} to a release of branch {f'{last} or older' if last else f'{first} or newer'}.",
            )
    systems = sorted({"".join(node.os) for node in contained if node.os})
    if len(systems) > 1 and not ctx.openshift and not vgpu.uses_objects(config):
        ctx.block(
            "mixed_operating_systems",
            f"The GPU nodes run {' and '.join(systems)}, and a ClusterPolicy gives all of them the first one's driver "
            f"image. Set {VALUES.name} to {{driver: {{nvidiaDriverCRD: {{enabled: true}}}}}}.",
        )
    if ctx.openshift and ctx.settings[REGISTRY]:
        ctx.warn(
            "olm_images_not_redirected",
            "OLM names the operators' own images by digest. Mirror them with oc-mirror, whose ImageDigestMirrorSet "
            f"redirects them; {REGISTRY.name} covers the images that the policies name.",
        )


def _images(ctx: Context, chosen: Installation, config: Object, contained: list[Node]) -> list[str]:
    names = []
    for path, default in gpu_images(chosen.version).items():
        switch = "nfd" if path == NFD else path.partition(".")[0]
        if not dig(config, f"{switch}.enabled", switch not in _OFF_BY_DEFAULT):
            continue
        if (
            ctx.openshift
            and not dig(config, f"{path}.version")
            and not (path == "driver" and vgpu.uses_objects(config))
        ):
            continue
        image = helm.image_in(config, path, default)
        if path not in _BUILT_PER_OS or image.version.startswith("sha256:"):
            names.append(str(image))
            continue
        for node in contained:
            kernel = f"-{node.kernel}" if dig(config, "driver.usePrecompiled") else ""
            names += [f"{image}{kernel}-{driver_suffix(chosen.version, node.os)}"] if node.os else []
    return names
