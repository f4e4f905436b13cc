"""Everything that the collection offers, one line for each name, default and choice.

`PYTHONPATH=collections python -m tests.unit.release.offer FOLDER`, in the checkout of a release, writes its files.
"""

import json
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import yaml
from ansible_collections.gpudirect.rdma.plugins.module_utils.capture.record import capture
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.inputs.values import BadValueError
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.inputs.variables import Variable
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.report.document import build

from tests.unit.machines import Server
from tests.unit.plan.planning import plan_of
from tests.unit.report import fleet
from tests.unit.standins import runner
from tests.unit.trees import A10, HostTree
from tools import reference

PROJECT = Path(__file__).parents[3]


def offer(scratch):
    return {*_playbooks_and_roles(), *_plugins(), *_choices(), *_documents(scratch)}


def _playbooks_and_roles():
    for path in (PROJECT / "site.yml", *PROJECT.glob("playbooks/*.yml")):
        yield f"playbook {path.relative_to(PROJECT)}"
    for path in PROJECT.glob("roles/*/meta/argument_specs.yml"):
        role = f"role {path.parts[-3]}"
        yield role
        yield from _options(role, yaml.safe_load(path.read_text())["argument_specs"]["main"].get("options", {}))


def _plugins():
    for kind in ("module", "filter"):
        for name, doc in reference._ansible_doc(kind).items():
            yield f"{kind} {name}"
            yield from _options(f"{kind} {name}", doc["doc"].get("options", {}))
            yield from _returns(f"{kind} {name} returns", doc.get("return") or {})


def _options(owner, options):
    for name, option in options.items():
        yield f"{owner} {name}: {option.get('type')}"
        if not option.get("required"):
            yield f"{owner} {name} defaults to {json.dumps(option.get('default'))}"
        yield from (f"{owner} {name} takes {choice}" for choice in option.get("choices", ()))
        yield from _options(f"{owner} {name}", option.get("suboptions") or option.get("options") or {})


def _returns(owner, values):
    for name, value in values.items():
        yield f"{owner} {name}: {value['type']}"
        yield from _returns(f"{owner} {name}", value.get("contains", {}))


def _choices():
    """The specs call our variables raw, so their choices come from what each one says to a wrong value."""
    for path in PROJECT.glob("plugins/plugin_utils/**/*.py"):
        module = import_module(".".join(["ansible_collections.gpudirect.rdma", *path.relative_to(PROJECT).parts])[:-3])
        for variable in (each for each in vars(module).values() if isinstance(each, Variable)):
            try:
                variable.read("?")
            except BadValueError as error:
                if listed := re.match(r"is not one of (.*)", str(error)):
                    yield from (f"variable {variable.name} takes {choice}" for choice in listed[1].split(", "))


def _documents(scratch):
    hosts = {
        "fresh": (HostTree(scratch / "fresh").gpu().nic("a2d6"), {"perftest_enabled": True, "nccl_enabled": True}),
        "guest": (HostTree(scratch / "guest").gpu(f"{A10}:14bf"), {"cuda_vgpu_installer": "https://h/580.82-grid.run"}),
        "running": (Server(scratch / "running"), {}),
    }
    for host, variables in hosts.values():
        yield from _keys("HOST.plan.json ", json.loads(json.dumps(plan_of(host, **variables))))
    report = build({"HOST": fleet.host(), "b": fleet.host(), "c": fleet.host(driver="570.86.15")}, fleet.WHEN)
    yield from _keys("report.json ", report | {"hosts": {"HOST": report["hosts"]["HOST"]}})


def _keys(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        (folder / "offer.txt").write_text("".join(f"{line}\n" for line in sorted(offer(Path(scratch)))))
        (folder / "server.capture.tar.gz").write_bytes(capture(str(Server(Path(scratch, "server")).root), runner()))
