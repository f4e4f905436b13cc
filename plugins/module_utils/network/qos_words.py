"""What a port's QoS means for RDMA's traffic, and how to say it."""

from __future__ import annotations

from collections.abc import Mapping


def traffic_class(nccl: Mapping[str, str]) -> int:
    """What jobs mark their packets with. RDMA-CM's default reaches neither NCCL nor perftest."""
    word = nccl.get("NCCL_IB_TC", "")
    return int(word) % 256 if word.isdecimal() else 0


def priority(state: Mapping[str, str], marked: int) -> int | None:
    """Of packets that a program marks so. OFED's class for the whole port overrides that."""
    if state.get("trust") != "dscp":
        return None
    point = int(state.get("traffic_class") or marked) >> 2
    return point // 8 if state["map"][point] == "-" else int(state["map"][point])


def essence(state: Mapping[str, str], marked: int) -> str:
    """What must be the same from end to end."""
    words = [f"trust {state['trust']}", f"PFC on {','.join(state['pfc'])}" if state["pfc"] else "no PFC"]
    if (data := priority(state, marked)) is not None:
        words.append(f"DSCP {int(state.get('traffic_class') or marked) >> 2} on priority {data}")
        words += [f"ECN {'on' if str(data) in state['ecn'] else 'off'}"] if "ecn" in state else []
    words += [f"CNP on DSCP {state['cnp_dscp']}"] if "cnp_dscp" in state else []
    return ", ".join(words)


def describe(state: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value or 'none'}" for name, value in state.items() if name != "map") or "unknown"
