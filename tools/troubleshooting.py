"""Writes docs/troubleshooting.md from the signature table. Run it after changing a signature."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "collections"))

from ansible_collections.gpudirect.rdma.plugins.module_utils.diagnosis import phrases, table  # noqa: E402
from ansible_collections.gpudirect.rdma.plugins.module_utils.diagnosis.signature import Sign, Signature  # noqa: E402

PAGE = ROOT / "docs/troubleshooting.md"
_MESSAGES_SHOWN = 4

_INTRODUCTION = """\
<!-- Written by tools/troubleshooting.py from plugins/module_utils/diagnosis/signatures/. Edit those. -->
# Troubleshooting

On a host that you can reach, run `verify.yml`, which runs every check in one pass. For a saved log, run:

    ansible-playbook gpudirect.rdma.diagnose -e gpudirect_log=dmesg.txt

Both name a cause. This page lists the causes that a log can show, each with some of its messages, in which `*` and
`...` stand for what varies. [Diagnosing logs](report.md) has the limits, and [verify](verify.md) lists the causes of
its own checks.
"""


def page() -> str:
    sections = [_INTRODUCTION]
    for topic, signatures in table.TOPICS.items():
        sections += [f"## {topic}\n", *("\n".join(_section(signature)) for signature in signatures)]
    return "\n".join(sections)


def _section(signature: Signature) -> Iterator[str]:
    yield f"### `{signature.cause}`\n\n{signature.title}.\n"
    if signature.certain:
        yield _messages(signature.certain)
    yield f"{signature.fix}\n"
    if doubtful := (*signature.likely, *signature.possible):
        yield f"These may have other causes. {signature.confirm}\n"
        yield _messages(doubtful)


def _messages(signs: Sequence[Sign]) -> str:
    """A message that counts only beside others is shown when there is no plainer one."""
    plain = [sign for sign in signs if isinstance(sign, str)]
    shown = plain or [sign.phrase for sign in signs if not isinstance(sign, str)]
    return "".join(f"    {phrases.spellings(phrase)[0].strip()}\n" for phrase in shown[:_MESSAGES_SHOWN])


if __name__ == "__main__":
    PAGE.write_text(page())
