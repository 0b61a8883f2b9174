"""report.html, opened from its file in a real browser and used as a person would."""

import shutil
import subprocess
import sys

import pytest
from records import finding, written

from ttconform.cases import (
    Case,
    CaseFile,
    Example,
    Finding,
    Known,
    Label,
    Manifestation,
    Misses,
    Scope,
    Status,
    Tally,
    Tensor,
    Verdict,
    Where,
)
from ttconform.cases.files import reading, writing

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
HOSTILE = '</pre></script><img src=x onerror="document.title=1">|`'
PHONE = {"width": 360, "height": 640}
CASE = Case.of("gcd", Tensor((2,), "int32"), 3)


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip(f"no browser on PATH: none of {', '.join(BROWSERS)}")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    also = Manifestation(ops=("lcm",), verdict=Verdict.REFUSED, scope=Scope())
    cause = Known(Scope(), "It divides by a size of 0.", "binary.cpp", also=(also,))
    crash = finding("add", verdict=Verdict.CRASH, known=cause)
    elsewhere = finding("add", 1, verdict=Verdict.CRASH, known=Known(Scope(layout=("row_major",)), cause="add-0"))
    new = [
        finding("neg", 1, shape=(0,)),
        finding("neg", 2, verdict=Verdict.ACCEPTED),
        finding("neg", 3, verdict=Verdict.REFUSED, message="cannot add that"),
        finding("neg", 4, verdict=Verdict.HANG),
        finding("neg", message=HOSTILE, script=HOSTILE, said={Label.NEEDS: HOSTILE}, file='/r/"><b> 5%.toml'),
    ]
    misses = Misses((2, 40, 40), 320, tuple(range(2880, 3200)))
    many = [finding("addcmul", n, known=Known(Scope()), misses=misses, message="long " * 30) for n in range(60)]
    many[0].ops = ("addcmul", "sin")
    examples = {
        "int32 tile dram documented": {"crash": Example(CASE.key, "it died")},
        "int32 tile l1 undocumented": {"unsupported": Example(CASE.key, HOSTILE)},
    }
    support = {key: dict.fromkeys(verdicts, 2) for key, verdicts in examples.items()}
    tallies = [
        Tally(op="gcd", cases={"crash": 2}, support=support, examples=examples, findings=[crash, elsewhere]),
        Tally(op="neg", findings=new),
        Tally(op="addcmul", findings=many),
        Tally(op="add", support={"bfloat16 tile dram documented": {"pass": 1}}, error=0.5),
    ]
    return (written(tmp_path_factory.mktemp("run"), *tallies, problems=[HOSTILE]) / "report.html").as_uri()


def shown(page):
    return page.locator(".finding:not([hidden])").evaluate_all("found => found.map((one) => one.id)")


def copied(page, button):
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_it_tells_the_outcome_and_the_worst_first_and_text_stays_text(page, report):
    page.goto(report)
    assert page.title().startswith("Failed: 5 new faults")
    expect(page.locator(".outcome")).to_contain_text("Failed")
    assert shown(page)[:5] == ['"><b> 5%.toml', "neg-4.toml", "neg-3.toml", "neg-2.toml", "neg-1.toml"]
    button = page.locator(".listing button").first
    assert copied(page, button) == HOSTILE
    expect(button).to_have_text("Copy")
    page.evaluate("navigator.clipboard.writeText = undefined")
    assert "[[calls]]" in copied(page, page.locator(".listing button").nth(1))
    expect(page.locator(".errors")).to_contain_text("50% of bound")
    assert not page.locator("img").count()


def test_a_search_finds_the_faults_of_an_op_and_outlives_back(page, report):
    page.goto(report)
    both = ["add-0.toml", "add-1.toml"]
    searches = {"lcm": both[:1], "sin": ["addcmul-0.toml"], "ttnn.add": both, "binary.cpp divid*": both[:1], "((": []}
    for text, names in (searches | {"gcd": both}).items():
        page.get_by_label("Search").fill(text)
        assert shown(page) == names, text
    page.locator("#support [name=text]").fill("add")
    page.goto(report.replace("report.html", "summary.json"))
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("gcd")
    assert shown(page) == both
    expect(page.locator("output")).to_have_text(["2 of 67 faults", "1 of 4 ops"])
    expect(page.locator(".count:visible")).to_have_text(["2 of 62 faults"])


def test_a_cell_opens_its_message_its_case_and_its_fault(page, report):
    page.goto(report)
    page.get_by_label("Search").fill("neg")
    page.locator("[name=dtype]").select_option("int32")
    page.locator("[name=state]").select_option("unsupported")
    expect(page.get_by_role("rowheader")).to_have_text(["gcd"])
    page.locator(".matrix .unsupported").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("p").first).to_have_text(f"unsupported, 2 cases. {HOSTILE}")
    assert reading.parse(copied(page, dialog.locator(".listing button").first)).case == CASE
    page.keyboard.press("Escape")
    page.locator("[role=cell]:visible").press("Enter")
    dialog.get_by_role("link").click()  # the only one: the other crash needs another layout
    expect(fault := page.locator(".finding[open]")).to_be_in_viewport()
    expect(fault.locator(".title")).to_have_text("It divides by a size of 0.")
    expect(fault.locator("dl")).to_contain_text("binary.cpp")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("neg")
    assert len(shown(page)) == 5


def test_links_and_the_matrix_on_a_phone(page, report):
    page.set_viewport_size(PHONE)
    page.goto(report)
    link = copied(page, page.locator(".link button").first)
    page.goto("about:blank")
    for address, name in ((f"{report}#addcmul-45.toml", "addcmul-45.toml"), (link, '"><b> 5%.toml')):
        page.goto(address)
        expect(page.locator(".finding[open]")).to_have_id(name)
        expect(page.locator(".finding[open] > summary")).to_be_in_viewport(ratio=0.95)
    page.goto(f"{report}#gone%.toml")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("alert")).to_contain_text("gone%.toml")
    assert not page.locator(".finding[open]").count()
    page.locator(".matrix > div").last.locator("span").last.scroll_into_view_if_needed()
    assert page.locator(".matrix").evaluate("matrix => matrix.scrollLeft")
    expect(page.get_by_role("rowheader").last).to_be_in_viewport(ratio=0.95)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_script_copied_from_the_page_shows_the_fault(page, dry, tmp_path, ttconform):
    from ttconform.faults import evidence

    case = Case.of("permute", Tensor((2, 3, 4), "bfloat16"), (0, 1, 1))
    judgement = dry(case, Where.SCREEN)
    text = writing.dumps(CaseFile(case))
    found = Finding(status=Status.NEW, file="own.toml", text=text, symptom=judgement.symptom, message="")
    assert judgement.verdict.is_fault
    evidence.add([found], dry)
    page.goto((written(tmp_path, Tally(op="permute", findings=[found]), stack=dry.stack) / "report.html").as_uri())
    (tmp_path / "repro.py").write_text(copied(page, page.locator(".listing button").first))
    script = f'{ttconform("env", "--tt-device", "dry").stdout}\n"$0" repro.py'
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "AssertionError: ttnn.permute raised nothing" in done.stderr, done.stderr
