"""Writes docs/troubleshooting.md from the signature table, the leads, causes.yml and blockers.yml."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "collections"))

from ansible_collections.gpudirect.rdma.plugins.module_utils.diagnosis import layers, leads, phrases, table  # noqa: E402
from ansible_collections.gpudirect.rdma.plugins.module_utils.diagnosis.signature import Sign, Signature, When  # noqa: E402

PAGE = ROOT / "docs/troubleshooting.md"
_MESSAGES_SHOWN = 4
OF_CHECKS: dict[str, dict[str, str]] = yaml.safe_load(Path(__file__).with_name("causes.yml").read_text())
BLOCKERS: dict[str, dict[str, str]] = yaml.safe_load(Path(__file__).with_name("blockers.yml").read_text())

_INTRODUCTION = """\
<!-- Written by tools/troubleshooting.py from plugins/module_utils/diagnosis/ and tools/*.yml. Edit those. -->
# Troubleshooting

On a host that you can reach, run `verify.yml`, which runs every check in one pass. For a saved log, run:

    ansible-playbook gpudirect.rdma.diagnose -e gpudirect_log=dmesg.txt

Both name a cause, which you can search this page for. It has four parts:

- [Causes that a log shows](#causes-that-a-log-shows), each with some of its messages. In those, `*` and `...` stand for
  what varies.
- [Leads](#leads), which [diagnosing a log](report.md#diagnosing-a-saved-log) gives for an error whose cause it
  does not know.
- [Causes that a check or a step finds](#causes-that-a-check-or-a-step-finds). The run's own message names the part, and
  has a fix for that host.
- [Blockers](#blockers), for which a plan refuses a host or a cluster before its first change. That fails the check
  `plan`, with the blocker as its cause. The blocker's own message names the variable to change.
"""


def page() -> str:
    sections = [_INTRODUCTION, "## Causes that a log shows\n"]
    for topic, signatures in table.TOPICS.items():
        sections += [f"### {topic}\n", *("\n".join(_section(signature)) for signature in signatures)]
    advice = {leads.PREFIX + name: f"{leads.title(name)}. {layer.advice}" for name, layer in layers.LAYERS.items()}
    sections += ["## Leads\n", _table("Lead", advice), "## Causes that a check or a step finds\n"]
    return "\n".join([*sections, *_tables(OF_CHECKS), "## Blockers\n", *_tables(BLOCKERS)])


def _tables(topics: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    for topic, causes in topics.items():
        yield from (f"### {topic}\n", _table("Cause", causes))


def _table(heading: str, entries: Mapping[str, str]) -> str:
    rows = (f"| `{name}` | " + text.replace("|", "\\|") + " |\n" for name, text in entries.items())
    return f"| {heading} | What it means, and what to do |\n|---|---|\n{''.join(rows)}"


def _section(signature: Signature) -> Iterator[str]:
    yield f"#### `{signature.cause}`\n\n{signature.title}.\n"
    if messages := _messages(signature.certain):
        yield messages
    yield f"{signature.fix_from('host')}\n"
    for place, fix in (("In a container", signature.in_container), ("Under an operator", signature.under_operator)):
        if fix:
            yield f"**{place}:** {fix}\n"
    if messages := _messages((*signature.likely, *signature.possible, *signature.warnings)):
        yield f"The messages below may have other causes. {signature.confirm}\n"
        yield messages


def _messages(signs: Sequence[Sign]) -> str:
    """A message that counts only beside others is shown when there is no plainer one."""
    plain = [sign for sign in signs if isinstance(sign, str)]
    shown = plain or [sign.clue for sign in signs if isinstance(sign, When) and isinstance(sign.clue, str)]
    return "".join(f"    {phrases.spellings(phrase)[0].strip()}\n" for phrase in shown[:_MESSAGES_SHOWN])


if __name__ == "__main__":
    PAGE.write_text(page())
