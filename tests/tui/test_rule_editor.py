from pathlib import Path

import pytest

from graphedit.passes.toml_rules.file import RuleFile, read_laws
from graphedit.samples.catalogue import samples
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.screens.rule_editor import RuleEditor

RULES = Path(__file__).parent.parent / "proof" / "rules"


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.setattr("graphedit.tui.screens.rule_editor.PAUSE", 0.05)
    monkeypatch.chdir(tmp_path)


async def judged(user):
    while any(task.group == "proof" and not task.is_finished for task in user.app.workers):
        await user.pilot.pause(0.02)
    await user.wait()
    return user.text


async def test_a_student_mends_a_rule_and_saves_it(using):
    async with using(RuleEditor, (80, 24)) as user:
        text = await judged(user)
        assert "✗ refuted: 1 of 2 cells differs" in text and "[0* 2]" in text and "run in onnxruntime" in text
        await user.press("tab", "p", ">")
        assert 'if "p>" cannot be read' in await judged(user)
        await user.press("=", "0")
        assert "∀ proved for every size" in (text := await judged(user)) and "without “p>=0”" in text
        await user.press("ctrl+s", "enter")
        assert "(modified)" not in user.text
        await user.press("escape")
        assert not user.app.is_running or user.app._exit
    [law] = read_laws(Path("pad-into-conv.toml"))
    assert [condition.claim for condition in law.conditions] == ["p>=0"]


async def test_nothing_of_a_file_or_a_rule_is_lost_unasked(using):
    other = '\n[[rule]]\nname = "other"\nbefore = "relu("\nafter = "x"\n'
    (path := Path("my.toml")).write_text(original := (RULES / "pads-add.toml").read_text() + other)
    file = RuleFile.at(path)
    async with using(lambda: RuleEditor(file, file.rules[0])) as user:
        await user.press("shift+tab", "shift+tab", "2", "ctrl+q")
        assert "The rule has been changed" in user.text
        await user.press("s")
        assert "without its comments" in user.text and path.read_text() == original
        await user.press("y")
    assert [rule.name for rule in RuleFile.at(path).rules] == ["pads-add2", "other"]


async def test_another_rule_replaces_one_that_is_still_being_proved(using):
    async with using(RuleEditor) as user:
        await user.press("ctrl+o", "down", "enter")
        assert "slice(conv(x, w, stride=s), step=t)" in (text := await judged(user)) and "   t = " in text


async def test_the_preview_gets_the_verdict_on_a_plugin_by_itself(using):
    path = next(path for name, path, _ in samples() if name == "fuse-pad")
    async with using(lambda: Editor(path, Options(plugins=(RULES / "negative-pad-cancels.toml",)))) as user:
        assert "∀ proved for all sizes" in user.text
        await user.ask(lambda state: state.select(state.session.rules[-1]))
        await user.wait()
        assert "✗ refuted: `graphedit prove` shows" in user.text
