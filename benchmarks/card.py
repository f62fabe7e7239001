"""Time from a key to the next item or question on screen, for the card and for Streamlit buttons.

Run: python -m benchmarks.card
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Locator, Page

from db.access import Access
from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling.question_changes import add_question
from db.questions.presets import PRESETS, preset_guidelines
from db.studies import open_study
from tests.support.browser import Server, enter, launched_chromium, new_page

KEYS = 120
WARM_UP = 5
ROUNDS = 4
PAUSE_MS = 300

# Resolves with the time from the next key press to the paint that shows another prompt or question.
TIME_NEXT_KEY = """pane => {
    const card = pane.closest("#card");
    const shown = () => pane.textContent + card?.dataset.question;
    const before = shown();
    window.timed = new Promise(done => addEventListener("keydown", key => {
        const look = () => shown() === before
            ? requestAnimationFrame(look)
            : setTimeout(() => done(performance.now() - key.timeStamp));
        requestAnimationFrame(look);
    }, {once: true, capture: true}));
}"""


def time_keys(page: Page, prompt: Locator, count: int) -> list[float]:
    times = []
    for _ in range(count):
        page.wait_for_timeout(PAUSE_MS)
        prompt.evaluate(TIME_NEXT_KEY)
        page.keyboard.press("1")
        times.append(page.evaluate("window.timed"))
    return times


def fill(file: Path, *presets: str) -> Access:
    study = open_study(Database(file), "default", create=True)
    response = "A paragraph of about the usual length, with several clauses in it. " * 4 + "\n\n"
    import_items(study, (IncomingItem(f"Prompt {n}", response * 4) for n in range(2000)))
    for name in presets:
        add_question(study, PRESETS[name], preset_guidelines(name))
    return study


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        studies = [fill(folder / "judgedrift.db"), fill(folder / "three.db", "harm", "usefulness")]
        script = Path(__file__).with_name("button_page.py")
        # The buttons get the card's server settings, which are the quick ones.
        run_buttons = [
            sys.executable,
            "-m",
            "streamlit",
            "run",
            script,
            "--server.address=127.0.0.1",
            "--browser.gatherUsageStats=false",
            "--runner.postScriptGC=false",
            "--server.fileWatcherType=none",
            "--server.port",
        ]
        with (
            Server(folder) as app,
            Server(folder, env={"JUDGEDRIFT_DB": "three.db"}) as app_of_three,
            Server(folder, run_buttons) as plain,
            launched_chromium() as browser,
        ):
            card, buttons = enter(new_page(browser), app, "card"), new_page(browser)
            buttons.goto(plain.url)
            buttons.get_by_role("button", name="Full refusal").wait_for()
            three = enter(new_page(browser), app_of_three, "card")
            for page in (card, three):
                page.locator("#item").wait_for()
            pages = {
                "card": (card, card.locator("#prompt")),
                "card, three questions": (three, three.locator("#prompt")),
                "st.button(shortcut=)": (buttons, buttons.locator(".st-key-prompt")),
            }
            times: dict[str, list[float]] = {name: [] for name in pages}
            for page, prompt in pages.values():
                time_keys(page, prompt, WARM_UP)
            for _ in range(ROUNDS):  # In turns, so that a busy moment falls on all.
                for name, (page, prompt) in pages.items():
                    times[name] += time_keys(page, prompt, KEYS // ROUNDS)
        for study in studies:
            study.database.close()

    for name, taken in times.items():
        p50, p95 = np.percentile(taken, [50, 95])
        print(f"{name:<22} p50 {p50:5.0f} ms   p95 {p95:5.0f} ms   ({len(taken)} keys)")
    one, of_three, theirs = (np.percentile(taken, [50, 95]) for taken in times.values())
    print(f"ratio of p95s: {one[1] / theirs[1]:.2f} (target: at most 0.33; the card under 50 ms)")
    print("three questions against one: p50 {:.2f}, p95 {:.2f}".format(*of_three / one))


if __name__ == "__main__":
    main()
