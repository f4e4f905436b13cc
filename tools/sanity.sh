#!/usr/bin/env bash
# Runs ansible-test sanity on what the tarball holds, under the Python on PATH. Arguments go to ansible-test.
set -euo pipefail
cd "$(dirname "$0")/.."

# ansible-test insists on this path, and would not see a copy inside the clone, which git ignores.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
collection=$scratch/ansible_collections/gpudirect/rdma
mkdir -p "$collection/tests"

ansible-galaxy collection build --output-path "$scratch" </dev/null >/dev/null
tar -xzf "$scratch"/*.tar.gz -C "$collection" --exclude=MANIFEST.json --exclude=FILES.json
cp galaxy.yml "$collection"
cp -r tests/config.yml tests/sanity "$collection/tests"

# ansible-test downloads get-pip.py from a server of its own, unless its cache holds one. For this run it gets one
# that takes the same pip from the package index, so that a machine with only a PyPI mirror can run it.
bootstrap=~/.ansible/test/cache/get_pip_24_2.py
if [[ ! -e $bootstrap ]]; then
    trap 'rm -rf "$scratch" "$bootstrap"' EXIT
    mkdir -p "${bootstrap%/*}"
    cat >"$bootstrap" <<END
import subprocess, sys
pins = [word for word in sys.argv[1:] if "==" in word]
sys.exit(subprocess.call(["$(command -v python)", "-m", "pip", "--python", sys.executable, "install", "-q", *pins]))
END
fi

cd "$collection"
version=$(python -c 'import sys; print(*sys.version_info[:2], sep=".")')
ansible-test sanity --python "$version" "$@" </dev/null
