"""What a release offered stays, and what it wrote is still read. Each folder here was written by one release."""

from pathlib import Path

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.capture import unpack
from ansible_collections.gpudirect.rdma.plugins.module_utils.survey.host import survey
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify import suite
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.host import Host
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.wanted import Wanted

from tests.unit.machines import DRIVER, GPU, NIC
from tests.unit.plan.planning import blockers, plan_of, stack
from tests.unit.release.offer import offer
from tests.unit.standins import runner

pytestmark = pytest.mark.parametrize(
    "release", [path.parent for path in Path(__file__).parent.glob("*/offer.txt")], ids=lambda path: path.name
)


def test_nothing_that_it_offered_is_gone(release, tmp_path):
    released = set((release / "offer.txt").read_text().splitlines())
    assert {"playbook site.yml", "variable gpudirect_reboot takes force", "report.json .hosts.HOST.status"} <= released
    assert sorted(released - offer(tmp_path)) == []


def test_its_capture_is_planned_and_verified(release):
    with unpack.opened(str(release / "server.capture.tar.gz")) as tree:
        found = survey(tree)
        checks = {check.id: check.status for check in suite.run(Host(found, tree, runner(), Wanted()))}
    assert [device.address for device in found.gpus + found.nics] == [GPU, NIC]
    assert found.modules.loaded["nvidia"].version == DRIVER
    assert "fail" not in checks.values()
    assert {checks[name] for name in ("iommu", "acs", "peermem", "rdma_ports", "next_kernel")} == {"pass"}
    plan = plan_of(found)
    assert (stack(plan), blockers(plan)) == (("open", 580, "13.0"), [])
