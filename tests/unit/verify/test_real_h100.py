"""What a real H100 SXM showed in a virtual machine. Its UUID and the name of its driver's builder are changed."""

import pytest

from tests.unit.machines import GPU
from tests.unit.trees import H100

ADDRESS = "0000:00:06.0"
ANSWERS = {
    "--query-gpu=pci.bus_id,uuid,driver_version,mig.mode.current": "GPU-00000000-0000, 580.178.04, Disabled",
    "--query-gpu=pci.bus_id,ecc.errors.uncorrected.volatile.total": "0",
    "--query-remapped-rows=gpu_bus_id,remapped_rows.pending,remapped_rows.failure": "No, No",
}
# Its kernel cannot unload modules, and so counts no users.
MODULES = "nvidia_uvm 1896448 - - Live 0xffffffffc0839000 (O)\nnvidia 14495744 - - Live 0xffffffffc0400000 (O)\n"
BANNER = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.178.04  Release Build  (builder@host)  \n"
BARS = """\
0x0000102002000000 0x0000102002ffffff 0x000000000014220c
0x0000000000000000 0x0000000000000000 0x0000000000000000
0x0000100000000000 0x0000101fffffffff 0x000000000014220c
0x0000000000000000 0x0000000000000000 0x0000000000000000
0x0000102000000000 0x0000102001ffffff 0x000000000014220c
"""
LOG = (
    "iommu: Default domain type: Translated",
    "nvidia-nvlink: Nvlink Core is being initialized, major device number 241",
    "NVRM: gpuClearFbhubPoisonIntrForBug2924523_GA100: FBHUB Interrupt detected. Clearing it.",
    "NVRM: Persistence mode is deprecated and will be removed in a future release. "
    "Please use nvidia-persistenced instead.",
)


@pytest.fixture
def h100(server):
    server.without(f"sys/bus/pci/devices/{GPU}", "sys/module/nvidia")
    server.gpu(H100, ADDRESS, driver="nvidia", resource=BARS)
    server.write("proc/modules", MODULES).write("proc/driver/nvidia/version", BANNER)
    for line in LOG:
        server.log(line)
    cases = "".join(f"{question}) echo '0000{ADDRESS}, {answer}';; " for question, answer in ANSWERS.items())
    return server.program("nvidia-smi", f"case $1 in {cases}*) exit 2;; esac")


def test_its_readings_pass(h100):
    checks = h100.examine()
    names = ("driver_answers", "memory_errors", "gpu_health", "dma_faults", "bar1")
    assert {name: (checks[name].status, checks[name].warning) for name in names} == dict.fromkeys(names, ("pass", None))
    assert checks["bar1"].evidence == f"{ADDRESS}: 131072 MiB"


def test_its_driver_is_read(h100):
    driver = h100.survey().modules.loaded["nvidia"]
    assert (driver.version, driver.taint, driver.used_by) == ("580.178.04", "O", [])
