"""The pages, in a real browser."""

import contextlib
import os
import pickle
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from shelf import EVERY_FILE, HOSTILE, TOUR, hostile, saved

from graphedit import session
from graphedit.cli.commands import dispatch
from graphedit.draw.section import Section
from graphedit.draw.web.explanation import explanations_page
from graphedit.draw.web.lesson import lesson_page
from graphedit.draw.web.maths import prose_html
from graphedit.graph.io.files import load
from graphedit.session.session import Session
from graphedit.teach.exercises.marking import marked
from graphedit.teach.exercises.sheet import Sheet
from graphedit.teach.lesson_file import open_lesson, shipped_lessons


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("there is no browser: install chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--disable-background-networking", "--disable-component-update"):
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium has no sandbox for root, as in a container
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "lesson.html"
    assert dispatch(["learn", "transposed-conv", "-o", str(path)]) == 0
    return path


@pytest.fixture
def visit(browser):
    """Gives a function that finds elements. Nothing may be fetched, refused or thrown meanwhile."""

    def visit(path, width=1000):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "screen"})
        browser.get(path.as_uri())
        return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)

    yield visit
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def test_taps_follow_the_pointer(browser, visit, lesson):
    find = visit(lesson)
    first = "section:first-child"
    assert find(f"{first} .says")[0].text == "y[2] = 2·3 + 1·1 = 7"
    webdriver.ActionChains(browser).move_to_element(find(f'{first} [data-name="y[5]"]')[0]).perform()
    assert find(f"{first} .says")[0].text == "y[5] = 3·2 = 6"
    assert sorted(cell.text for cell in find(f"{first} .lit")) == ["2", "3", "6"]


def test_a_question_checks_itself(visit, lesson):
    find, step = visit(lesson), "section:nth-child(5)"
    [box], [said], [working] = (find(f"{step} {part}") for part in ("input", "output", "details .maths"))
    box.send_keys("11\n")
    assert said.text == "✗ Not 11. Did you add the padding, which here crops?"
    assert not working.is_displayed()
    box.clear()
    box.send_keys("seven\n")
    assert "one number" in said.text
    box.clear()
    box.send_keys(" 7\n")
    assert said.text == "✓ Yes, 7."
    assert working.is_displayed()
    assert all(formula.size["width"] > 0 for formula in find(f"{step} details math"))


def test_it_fits_a_phone_and_prints_without_its_buttons(browser, visit, lesson):
    find = visit(lesson, width=360)
    find(".reveal")[0].click()
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert not any(button.is_displayed() for button in find("button"))
    assert all(figure.is_displayed() for figure in find("details figure"))


def test_names_stay_text_in_an_explanation(visit, tmp_path):
    model, path = saved(hostile(), tmp_path), tmp_path / "out.html"
    assert dispatch(["explain", str(model), "-p", "fuse-pad", "--force", "-o", str(path)]) == 0
    find = visit(path)
    assert f"fuse-pad at {HOSTILE[2]}" in [heading.text for heading in find("h2")]
    assert len(find("script")) == 1
    assert find("svg.graph") and find("math") and find(".tone-wrong") and not find("pre")
    assert "\x1b" not in path.read_text("utf-8")


def test_a_sheet_is_filled_in_saved_and_marked(browser, visit, tmp_path):
    path = tmp_path / "sheet.html"
    assert dispatch(["quiz", "--seed", "7", "-o", str(path)]) == 0
    assert "data-answer=" not in path.read_text("utf-8")
    find = visit(path, width=360)
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    answers = [question.solution for question in Sheet.named_in(find("#code")[0].text).questions]
    for box, typed in zip(find("input"), ["Zoë", *answers[:3]], strict=False):
        box.send_keys(typed)
    find(".save")[0].click()
    for _ in range(200):
        if (tmp_path / "answers.txt").exists():
            break
        time.sleep(0.05)
    paper = marked(tmp_path / "answers.txt", None)
    assert (paper.name, [mark.verdict for mark in paper.marks]) == ("Zoë", ["right"] * 3 + ["blank"] * 9)


@pytest.mark.parametrize("name", shipped_lessons())
def test_every_lesson_makes_a_page_with_a_picture_in_each_step(name, worker, monkeypatch):
    monkeypatch.setattr("graphedit.draw.web.lesson.closing", lambda _: contextlib.nullcontext(worker))
    lesson = open_lesson(name)
    steps = lesson_page(lesson).split("<section>")[1:]
    assert ["<form" in step for step in steps] == [bool(step.ask) for step in lesson.steps]
    assert all("<svg" in step or "<pre" in step for step in steps)
    assert all("✗ forced" in html for html, step in zip(steps, lesson.steps, strict=True) if step.do == "force")


@pytest.mark.parametrize("path", EVERY_FILE[::5], ids=lambda path: path.stem)
def test_any_match_makes_a_page(path):
    opened = Session(load(path), verify=False)
    found = [match for rule in opened.rules for match in opened.matches(rule)[:1]]
    assert explanations_page([Section.of(opened, match, "") for match in found]).count('class="identity"') == len(found)


def test_a_lessons_own_markup_stays_text_and_fetches_nothing():
    written = prose_html("<script>x</script> ![a](http://example.com/a.png) [b](javascript:x) `<i>` `q₀′ = 2·k`")
    assert not any(part in written for part in ("<script", "<img", '"javascript:', "<i>"))
    assert "<math><msubsup><mi>q</mi>" in written


def test_an_explanation_shows_itself_in_a_notebook():
    with session.open(TOUR) as model:
        explanation = model.explain("fuse-pad", model.matches("fuse-pad")[0].at)
        assert all(part in explanation._repr_html_() for part in ('class="graph"', "<mfrac>", "data-says"))
        model.apply("fuse-pad")
    assert "<mfrac>" in explanation._repr_html_()
    assert 'class="graph"' not in explanation._repr_html_()
    assert pickle.loads(pickle.dumps(explanation)) == explanation
