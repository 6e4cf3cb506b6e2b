"""The verdicts on our own laws, so that a preview needs no solver. A law that has changed finds none here.

`python -m graphedit.session.proof.stored` proves them all and writes the table. The tests prove them again.
"""

import json
from functools import cache
from pathlib import Path

from ...maths.law import Law
from ...maths.proof.claim import fingerprint
from ...maths.proof.verdict import Proof, Verdict

TABLE = Path(__file__).with_name("verdicts.json")
VERSION = 1


def stored_proof(law: Law) -> Proof | None:
    row = stored_rows().get(fingerprint(law))
    return Proof(Verdict(row["verdict"]), row["detail"]) if row else None


@cache
def stored_rows() -> dict[str, dict[str, str]]:
    return json.loads(TABLE.read_text("utf-8"))["laws"]


def _write() -> None:
    from ...passes.catalogue import RULES
    from .server import judged

    proofs = {law: judged(law) for law in dict.fromkeys(law for rule in RULES for law in rule.laws)}
    laws = {
        fingerprint(law): {"law": law.name, "verdict": proof.verdict, "detail": proof.detail}
        for law, proof in proofs.items()
    }
    TABLE.write_text(json.dumps({"version": VERSION, "laws": laws}, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    _write()
