"""Times a key press on the labelling page, in Chromium, while the model learns behind it."""

import argparse
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from labelled_sets import read_set, write_table
from playwright.sync_api import expect, sync_playwright

# From the key's own time to the frame after the next text is there.
_TIME_THE_NEXT_KEY = """() => {
    window.timed = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
        const shown = () => requestAnimationFrame(() => done(performance.now() - timeStamp));
        new MutationObserver(shown).observe(byId("text"), { childList: true });
    }, { once: true }));
}"""


def key_times(url: str, presses: int) -> list:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        expect(page.locator("#learning")).to_contain_text("has learnt", timeout=600_000)
        times = []
        for _ in range(presses):
            page.evaluate(_TIME_THE_NEXT_KEY)
            page.keyboard.press("1")
            times.append(page.evaluate("timed"))
            page.wait_for_timeout(200)
        return sorted(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A folder that holds banking77/.")
    parser.add_argument("--labelled", type=int, default=1000)
    parser.add_argument("--presses", type=int, default=100)
    options = parser.parse_args()
    rows = sorted(read_set(options.data, "banking77", "train"), key=lambda row: row[0][::-1])
    every = len(rows) // options.labelled
    rows = [(text, None if at % every else label) for at, (text, label) in enumerate(rows)]
    with TemporaryDirectory() as folder:
        pile = write_table(Path(folder) / "pile.jsonl", rows)
        command = [sys.executable, "-m", "skipthought", "label", f"{folder}/run", pile, "--port=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(line for line in server.stderr if "Serving" in line).split()[-1]
                times = key_times(url, options.presses)
            finally:
                server.terminate()
    slow = times[int(0.95 * len(times))]
    print(f"{len(rows):,} texts: median {statistics.median(times):.0f} ms; 95% in {slow:.0f} ms")


if __name__ == "__main__":
    main()
