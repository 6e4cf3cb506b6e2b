import pytest
from shelf import printed

from graphedit.graph.files import load
from graphedit.samples.catalogue import samples
from graphedit.session.session import Session
from graphedit.tui.desk import Desk
from graphedit.tui.screens.workspace import SHEETS


@pytest.mark.parametrize("path", [path for _, path, _ in samples()], ids=lambda path: path.stem)
def test_every_tab_draws_for_every_pass(path, worker):
    desk = Desk(Session(load(path), worker=worker))
    found = [match for rule in desk.session.rules for match in desk.session.matches(rule)]
    for match in {(match.rule, match.status): match for match in found}.values():
        desk.select(match.rule, match.root)
        if not match.is_sound:
            desk.force()
        for desk.tab in SHEETS:
            snapshot = desk.snapshot()
            assert snapshot.selected is match
            assert snapshot.taps or printed(snapshot.sheet.body, 44).strip()
