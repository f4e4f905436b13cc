"""Stand-in for `nvidia-ctk cdi generate`. Like the original, it defaults to a schema that old engines refuse."""

from __future__ import annotations

import glob
import json
import os
import subprocess
import sys

NODES = {
    "auto": ["/dev/nvidiactl"],
    "mofed": ["/dev/infiniband/uverbs*", "/dev/infiniband/rdma_cm"],
    "gdrcopy": ["/dev/gdrdrv"],
}


def main():
    if [word for word in sys.argv[1:] if not word.startswith("--")] != ["cdi", "generate"]:
        sys.exit("No help topic for that command")
    options = dict(word.partition("=")[::2] for word in sys.argv[1:])
    mode = options.get("--mode", "auto")
    nodes = [{"path": path} for pattern in NODES[mode] for path in glob.glob(pattern)]
    if not nodes:
        sys.exit("failed to generate CDI spec: invalid device, empty device edits")
    edits = {}
    if mode == "auto":
        asked = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        version = subprocess.run(asked, check=True, capture_output=True, text=True).stdout.split()[0]
        library = os.path.realpath("/usr/lib/x86_64-linux-gnu/libcuda.so.1")
        files = {
            f"/usr/lib/libcuda.so.{version}": library,
            "/usr/bin/nvidia-smi": "/usr/share/nvidia-stand-in/nvidia-smi",
        }
        edits["mounts"] = [
            {"containerPath": at, "hostPath": path, "options": ["ro", "bind"]} for at, path in files.items()
        ]
    old = "no-additional-gids-for-device-nodes" in os.environ.get("NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS", "")
    spec = {
        "cdiVersion": "0.5.0" if old else "0.7.0",
        "kind": f"nvidia.com/{options.get('--class', 'gpu')}",
        "devices": [{"name": "all", "containerEdits": {"deviceNodes": nodes}}],
        "containerEdits": edits,
    }
    with open(options["--output"], "w") as file:
        json.dump(spec, file)


if __name__ == "__main__":
    main()
