"""The proof on the real libibverbs and the kernel's Soft-RoCE, with each fault provoked."""

import re

from tests.faults.looking import VERIFIED
from tests.unit.verify.loopback_faults import FAULTS


def test_each_fault_of_the_data_path_gets_its_cause(staged, create, site):
    host = create(staged, "--as=vm")

    def verify():
        # Only the proof makes the GPU work, which keeps each run short.
        return site(host, playbook="playbooks/verify.yml", gdrcopy_enabled=False, dpdk_gpudev_enabled=False)

    assert verify().outcome == VERIFIED
    # The staged host has the proprietary modules, and so no DMA-BUF.
    for fault, (cause, shown) in FAULTS.items():
        if "dmabuf" not in shown:
            host.run(f"echo {fault} >/run/stand-in-fault")
            run = verify()
            assert run.outcome == ("failed", {"rdma_loopback": cause}), fault
            assert re.search(shown, run.check("rdma_loopback")["summary"])
    host.run("echo exclusive >/run/stand-in-fault")
    assert verify().outcome == ("unproven", {})
