"""The check of what the nccl role wrote."""

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.survey.tree import Tree
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.host import Host
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.nccl import nccl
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


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("NCCL_IB_DISABLE=1", "nccl_rdma_disabled"),
        ("NCCL_IB_DISABLE=1 \r", "nccl_rdma_disabled"),
        ("NCCL_NET=Socket", "nccl_rdma_disabled"),
        ("NCCL_NET_GDR_LEVEL=LOC", "nccl_rdma_disabled"),
        ("NCCL_NET_GDR_LEVEL=0", "nccl_rdma_disabled"),
        ("NCCL_IB_HCA=mlx5_9", "nccl_wrong_ports"),
        ("NCCL_IB_HCA==mlx5", "nccl_wrong_ports"),
        ("NCCL_IB_HCA=mlx5_0:2", "nccl_wrong_ports"),
        ("NCCL_IB_HCA=^mlx5", "nccl_wrong_ports"),
        ("NCCL_IB_DISABLE=0", None),
        ("# NCCL_IB_DISABLE=1", None),
        ("NCCL_IB_DISABLE=0\nNCCL_IB_DISABLE=1", None),
        ("NCCL_NET=IB", None),
        ("NCCL_NET_GDR_LEVEL=PHB", None),
        ("NCCL_DMABUF_ENABLE=0", None),
        ("NCCL_IB_HCA=mlx5", None),
        ("NCCL_IB_HCA=^=mlx5_1,mlx5_2", None),
        ("NCCL_IB_HCA==mlx5_0:1,mlx5_9:1", None),
    ],
)
def test_settings_that_turn_rdma_off_fail_any_host(server, line, cause):
    assert server.write("etc/nccl.conf", f"{line}\n").faults() == ({"nccl": cause} if cause else {})


def test_another_choice_of_ports_is_not_replaced_without_a_word(tmp_path):
    def warnings(line, **variables):
        plan = plan_of(Server(tmp_path / line).write("etc/nccl.conf", f"NCCL_IB_HCA={line}\n"), **variables)
        return [each["message"] for each in plan["warnings"] if each["id"] == "nccl_ib_hca_replaced"]

    (message,) = warnings("^mlx5_2", nccl_enabled=True)
    assert "NCCL_IB_HCA=^mlx5_2, and this run replaces it with NCCL_IB_HCA==mlx5_0:1" in message
    assert warnings("=mlx5_0:1", nccl_enabled=True) == warnings("mlx5_7") == []


@pytest.mark.parametrize(
    ("line", "warned"),
    [
        ("NCCL_ALGO=Ring", True),
        ("NCCL_P2P_DISABLE=1", True),
        ("NCCL_DEBUG=info", True),
        ("NCCL_DEBUG=WARN", False),
        ("NCCL_P2P_DISABLE=0", False),
    ],
)
def test_a_setting_for_debugging_warns(server, line, warned):
    check = server.write("etc/nccl.conf", f"{line}\n").examine()["nccl"]
    assert (check.status, line in (check.warning or "")) == ("pass", warned)


@pytest.mark.parametrize(("version", "sound"), [("2.28.3-1+cuda13.0", True), ("2.28.3-1+cuda12.9", False)])
def test_a_build_for_another_cuda_warns_and_fails_where_it_is_ours(server, version, sound):
    server.packages({"libnccl2": version, "libnccl-dev": version, "cuda-toolkit-13-0": "13.0.0-1"})
    assert (server.examine()["nccl_library"].warning is None) == sound
    assert server.examine(strict=True, nccl_install=True)["nccl_library"].status == ("pass" if sound else "fail")
