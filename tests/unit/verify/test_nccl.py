"""The check of what the nccl role wrote."""

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.survey.tree import Tree
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.host import Host
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.network import nccl
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.wanted import Wanted

from tests.unit.machines import Server
from tests.unit.plan.planning import plan_of
from tests.unit.standins import runner


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("NCCL_DEBUG=WARN\nNCCL_IB_HCA==mlx5_0:1\nNCCL_IB_HCA=mlx5_9\n", "pass"),
        ("NCCL_IB_HCA=mlx5_9\nNCCL_IB_HCA==mlx5_0:1\n", "fail"),
        ("#NCCL_IB_HCA==mlx5_0:1\n", "fail"),
    ],
)
def test_the_first_line_must_name_the_gpus_ports(tmp_path, text, status):
    server = Server(tmp_path).write("etc/nccl.conf", text)
    wanted = Wanted(plan_of(server, nccl_enabled=True), strict=True)
    assert nccl(Host(server.survey(), Tree(str(tmp_path)), runner(), wanted)).status == status
