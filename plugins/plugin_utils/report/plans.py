"""The hosts' plans for the terminal: what was found, what changes, and the reboot. Like hosts are shown once."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from ..plan.registry import COMPONENTS
from ..plan.summary import summarise
from .names import ranges, some
from .terminal import WIDTH, aligned, printable

Plan = Mapping[str, Any]

_LABEL = 12


def render(plans: Mapping[str, Plan | None]) -> list[str]:
    """A host that could not be planned has None."""
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    findings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, plan in plans.items():
        shown = (_outcome(plan), *(_lines(plan) if plan else ()))
        alike[shown].append(name)
        for kind in ("blocker", "warning"):
            for finding in plan[f"{kind}s"] if plan else ():
                findings[f"{kind.upper()} {finding['id']}", finding["message"]].append(name)
    lines: list[str] = []
    outcomes: dict[str, list[str]] = defaultdict(list)
    for (outcome, *own), names in alike.items():
        outcomes[outcome] += names
        lines += [printable(f"{ranges(names)}  {own[0]}"), *own[1:], ""] if own else []
    for (title, message), names in sorted(findings.items()):
        lines += [printable(f"{title} on {ranges(names)}"), *_wrapped("  ", message), ""]
    rows = [(str(len(names)), outcome, ranges(names)) for outcome, names in outcomes.items()]
    return lines + aligned([("HOSTS", "PLAN", "NAMES"), *rows])


def _outcome(plan: Plan | None) -> str:
    if plan is None:
        return "failed or unreachable"
    if plan["blockers"]:
        return "blocked"
    if plan["reboot"]["needed"]:
        return "changes, reboot left to you" if plan["reboot"]["pending"] else "changes, one reboot"
    if plan["due"]["stage"] or plan["drift"]["found"] or plan["bluefield"].get("flash"):
        return "changes, no reboot"
    if plan["pending"]:
        return "the rest is left to you"
    return "no change" if plan["drift"]["compared"] else "nothing to install"


def _lines(plan: Plan) -> Iterator[str]:
    yield f"{plan['hardware']}, {plan['platform']['name']}"
    # A blocked host's other choices were made only to find the remaining blockers.
    for label, text in [("blocked", "see below")] if plan["blockers"] else _rows(plan):
        yield from _wrapped(f"  {label}".ljust(_LABEL), text) if text else ()


def _rows(plan: Plan) -> Iterator[tuple[str, str | None]]:
    summary, driver, cuda, doca = summarise(plan), plan["driver"], plan["cuda"], plan["doca_ofed"]
    moves, had = {move["what"]: f"{move['from']} -> {move['to']}" for move in plan["moves"]}, plan["installed"]
    if cuda["enabled"]:
        new = f"{driver['flavor']} {driver['version'] or driver['branch']}"
        yield "driver", f"{moves.pop('the NVIDIA driver', _kept(had['driver'], new))}. {driver['reason']}"
        yield "CUDA", f"{moves.pop('CUDA', _kept(had['cuda'] and cuda['version'], cuda['version']))}. {cuda['reason']}"
    if doca["enabled"]:
        fresh = doca["profile"] in doca.get("install", ())
        yield "DOCA", moves.pop("DOCA", _kept(None if fresh else doca["version"], doca["version"]))
    yield from moves.items()
    yield "RDMA", summary["rdma_path"]
    yield "kernel", " with ".join(filter(None, (plan["kernel"], " ".join(plan["kernel_args"]))))
    yield from (row for role in COMPONENTS for row in plan[role].get("shown", {}).items())
    yield from (("fix", fix) for fix in summary.get("source_fixes", ()))
    yield from ((label, summary.get(key)) for label, key in (("install", "install"), ("remove", "remove")))
    yield from (("packages", move) for move in summary.get("packages", ()))
    yield "build", re.sub(r" \(not built yet\)", "", summary.get("builds", ""))
    yield from (("configure", f"{role}: {some(whats, 2)}") for role, whats in plan["drift"]["found"].items())
    if flash := plan["bluefield"].get("flash"):
        yield "flash", f"{flash['image'].rpartition('/')[2]}, on each BlueField that lacks it"
    if "install" in summary or "builds" in summary:
        yield "fetch", ", ".join(dict.fromkeys(urlsplit(url).hostname or url for url in plan["fetches"]))
    yield "replace", summary.get("replaces")
    yield "links", summary.get("bounces")
    yield "restart", summary.get("restarts")
    yield "reboot", summary["reboot"]
    yield from (("pending", each) for each in plan["pending"] if each != plan["reboot"]["pending"])


def _kept(had: str | None, new: str) -> str:
    return f"{had}, unchanged" if had else f"none -> {new}"


def _wrapped(start: str, text: str) -> list[str]:
    indents: Any = {"initial_indent": start, "subsequent_indent": " " * len(start)}
    return textwrap.wrap(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False, **indents)
