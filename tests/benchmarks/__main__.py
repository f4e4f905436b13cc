"""`make bench`, or `python -m tests.benchmarks hosts fleet`. It fails if a target is missed."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from tests.lab.settings import PROJECT

# fleet and node are first, since the peak memory of a child counts what this process held when it forked.
PARTS = ("fleet", "node", "controller", "hosts", "rollout", "cluster", "dpdk")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    sys.path.append(str(PROJECT / "collections"))
    met = True
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            for figure in importlib.import_module(f"tests.benchmarks.{part}").measure(Path(folder)):
                print(figure, flush=True)
                met &= figure.met
    sys.exit(not met)


if __name__ == "__main__":
    main()
