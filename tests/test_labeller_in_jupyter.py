"""The widget in real JupyterLab: fast typing, slips, other people, and a kernel that dies."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fbal
from book.tools.browser import CHROMIUM, launch

PATIENCE = 240  # seconds for any one step, on a busy machine
MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
CLASSES = ["billing", "delivery", "=<b>bad"]
CELL = """\
import os, fbal
print("kernel", os.getpid())
fbal.Labeller("birds.csv", label="species", budget=70, audit=15, by="day", strategy="margin")"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "JupyterLab did not get there in time"
        time.sleep(0.2)
    return found


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook, in a JupyterLab with settings of its own."""
    if CHROMIUM is None:
        pytest.skip("needs chromium or google-chrome on PATH")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "label.ipynb")
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *("--LabApp.news_url=", "--LabApp.extension_manager=readonly"),  # nothing leaves the host
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    env = os.environ | dict.fromkeys(homes, str(tmp_path / "home"))
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as server:
        try:
            wait_for(lambda: list(tmp_path.glob("home/jpserver*.html")))  # it follows the .json
            about = json.loads(next(tmp_path.glob("home/jpserver*.json")).read_text())
            yield f"http://127.0.0.1:{about['port']}/", about["token"]
        finally:
            server.terminate()


class Notebook:
    """The widget, as its user sees it."""

    def __init__(self, page):
        self.page, self.widget = page, page.locator(".fbal-labeller")
        self.box = self.widget.get_by_role("textbox", name="Label")

    def run(self):
        self.page.wait_for_function("""() => {
            const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
            const kernel = context?.session?.kernel;
            return kernel?.connectionStatus === "connected" && kernel.status === "idle";
        }""")
        self.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")

    def shows(self, text):
        expect(self.widget).to_contain_text(text, timeout=1000 * PATIENCE)

    def settles_at(self, left):
        self.shows(re.compile(rf"^{left} of 70 labels left.*All saved"))

    def row(self):
        self.widget.locator("dd").first.wait_for()
        return int(self.widget.get_attribute("data-position"))

    def type(self, text):
        self.page.keyboard.type(text, delay=60)

    def button(self, name):
        return self.widget.get_by_role("button", name=name).first


@pytest.fixture
def notebook(lab, tmp_path):
    (origin, token), wings = lab, np.random.default_rng(0).normal(size=300).round(6)
    notes = [MARKUP + "\n\n" + "long" * (row % 7 * 40) for row in range(300)]
    table = pd.DataFrame({"wing": wings, "note": notes, "species": None})
    table.loc[:2, "species"] = CLASSES
    table.to_csv(tmp_path / "birds.csv", index=False)
    with launch() as browser:
        page = browser.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.route(lambda url: not url.startswith(origin), lambda route: route.abort())
        page.goto(f"{origin}lab/tree/label.ipynb?token={token}")
        (own := Notebook(page)).run()
        own.settles_at(70)
        yield own


@pytest.mark.filterwarnings("ignore::fbal.tables.TableNote")
def test_a_day_at_the_widget(notebook, tmp_path):
    """One test, as JupyterLab is slow to start. Each step adds to the labels that are expected."""
    path = tmp_path / "birds.csv"
    before, given = path.read_bytes(), dict(enumerate(CLASSES))
    for step in (use_keys_and_buttons, slip_and_correct, work_with_another, kill_the_kernel, race):
        step(notebook, given, path)
        assert fbal.read_table(path).species.dropna().to_dict() == given, step.__name__
    assert path.read_bytes() == before


def use_keys_and_buttons(notebook, given, path):
    notebook.shows(MARKUP)
    button = notebook.button("delivery")
    given[notebook.row()], place = "delivery", button.bounding_box()
    button.dblclick()
    notebook.settles_at(69)
    given[notebook.row()] = "billing"
    notebook.button("billing").press("Enter")
    given[notebook.row()] = "=<b>bad"
    notebook.type("3?")  # the focus has stayed: a class's key, and a skip
    notebook.settles_at(67)
    mistaken = notebook.row()
    notebook.type("1")
    notebook.page.keyboard.press("Control+z")
    notebook.shows(f"Row {mistaken}. What")
    notebook.settles_at(67)
    assert button.bounding_box() == place
    assert notebook.page.evaluate("window.ran") is None
    notebook.widget.get_by_text("Columns", exact=True).click()
    notebook.widget.get_by_label("wing").uncheck()
    assert notebook.widget.locator("dt").all_inner_texts() == ["note"]
    assert notebook.widget.evaluate("own => own.querySelector('dl').scrollWidth < own.offsetWidth")


def slip_and_correct(notebook, given, path):
    given[refused := notebook.row()] = "billing"
    notebook.type("billing.\n\n")
    notebook.shows("“billing.” was not saved. The labels")
    notebook.type("?")
    assert notebook.row() == refused
    notebook.type("biling\n")
    notebook.shows("“biling” is a new class")
    notebook.page.keyboard.press("Tab")
    given[notebook.row()] = "delivery"
    notebook.type("del")
    notebook.page.keyboard.press("Tab")
    notebook.type("\n")
    given[row := notebook.row()] = "billing"
    notebook.type("refund\n\n")
    notebook.settles_at(64)
    notebook.widget.get_by_text("Earlier answers").click()
    notebook.button(f"Row {row}: refund").click()
    notebook.shows("It has refund (day)")
    notebook.type("BILLING\n")
    notebook.shows(f"Row {row}: billing")


def work_with_another(notebook, given, path):
    other = fbal.Labeller(path, "species", 70, by="night", strategy="random")
    given[row := notebook.row()] = "delivery"
    other.answer({row: "delivery", (disputed := list(given)[3]): "billing"})
    notebook.settles_at(63)
    assert notebook.row() != row
    notebook.page.wait_for_timeout(700)  # for a glance at a row that came unasked
    notebook.button(f"Row {disputed}: delivery (day) or billing (night)").click()
    notebook.shows("What is right?")
    given[disputed] = "=<b>bad"
    notebook.type("3")
    notebook.shows(f"Row {disputed}: =<b>bad (day)")


def kill_the_kernel(notebook, given, path):
    output = notebook.page.locator(".jp-OutputArea")
    kernel = re.search(r"kernel (\d+)", output.inner_text())[1]
    os.kill(int(kernel), signal.SIGSTOP)  # as if it were busy: Undo then leaves no row on show
    notebook.type("?")
    notebook.page.keyboard.press("Control+z")
    notebook.type("delivery\nbilling\n")
    os.kill(int(kernel), signal.SIGCONT)
    for label in ("delivery", "billing"):
        notebook.shows(f"“{label}” was not saved. No row was on show.")
    notebook.settles_at(63)
    given[waiting := notebook.row()] = "delivery"
    notebook.type("delivry\n")
    job = fbal.Labeller(path, "species", 70, strategy="random")
    wait_for(lambda: "delivry" in job.answers.label.dropna().tolist())
    os.kill(int(kernel), signal.SIGKILL)
    notebook.page.get_by_role("dialog").get_by_role("button").last.click()  # "the kernel has died"
    notebook.run()
    expect(output).to_contain_text(re.compile(rf"kernel (?!{kernel})\d"), timeout=1000 * PATIENCE)
    notebook.shows(f"Row {waiting}: “delivry” is a new class")  # it has outlived the widget
    notebook.button("Use “delivery”").click()
    notebook.settles_at(62)


def race(notebook, given, path):
    """50 labels at 60 ms a key, with no pause, which run on into the audit."""
    notebook.row()
    notebook.box.click()
    notebook.page.evaluate("""() => {
        window.onShow = [];
        const widget = document.querySelector(".fbal-labeller");
        const note = ({ key }) => key === "Enter" && onShow.push(widget.dataset.position);
        widget.addEventListener("keydown", note, true);
    }""")
    labels = np.random.default_rng(1).choice(CLASSES, 50).tolist()
    notebook.type("".join(f"{label}\n" for label in labels))
    rows = [int(row) for row in notebook.page.evaluate("onShow")]
    assert len(set(rows) - given.keys()) == 50
    given.update(zip(rows, labels, strict=True))
    notebook.settles_at(12)
    log = fbal.Labeller(path, "species", 70, strategy="random").answers
    assert log.how.tail(4).tolist() == ["chosen", "audit", "audit", "audit"]
