"""Stand-in for nvidia-container-runtime: it adds the CDI devices that a container names, and hands over to runc."""

from __future__ import annotations

import glob
import json
import os
import sys


def read(path):
    with open(path) as file:
        return json.load(file)


def add_devices(config):
    specs = {f"{spec['kind']}=all": spec for spec in map(read, glob.glob("/run/cdi/*.yaml"))}
    variables = dict(each.partition("=")[::2] for each in config["process"]["env"])
    for name in filter(None, variables.get("NVIDIA_VISIBLE_DEVICES", "").split(",")):
        if name not in specs:
            sys.exit(f"failed to inject CDI devices: unresolvable CDI devices {name}")
        for mount in specs[name]["containerEdits"].get("mounts", []):
            config["mounts"].append(
                {"destination": mount["containerPath"], "source": mount["hostPath"], "options": mount["options"]}
            )
        for node in specs[name]["devices"][0]["containerEdits"]["deviceNodes"]:
            number = os.stat(node["path"]).st_rdev
            device = {"type": "c", "major": os.major(number), "minor": os.minor(number)}
            config["linux"].setdefault("devices", []).append({**node, **device})
            config["linux"]["resources"]["devices"].append({**device, "allow": True, "access": "rwm"})


def main():
    if "create" in sys.argv:
        path = f"{sys.argv[sys.argv.index('--bundle') + 1]}/config.json"
        add_devices(config := read(path))
        with open(path, "w") as file:
            json.dump(config, file)
    os.execv("/usr/sbin/runc", ["runc", *sys.argv[1:]])


if __name__ == "__main__":
    main()
