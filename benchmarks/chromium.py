"""A real headless Chromium from the path, which talks to no other machine."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

PROGRAM = shutil.which("chromium")

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

SETTLED = """() => {
    const onScreen = (element) => {
        const { top, bottom } = element.getBoundingClientRect();
        return top < innerHeight && bottom > 0 && element.checkVisibility();
    };
    const loading = [...document.images].filter((image) => !image.complete);
    const busy = [...document.querySelectorAll("[aria-busy=true]"), ...loading];
    const opened = document.querySelector("main[aria-busy=false]");
    return opened && !busy.some(onScreen) && performance.now();
}"""
"""Once all that is on the screen has come, pictures too, the page's age in milliseconds."""


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=PROGRAM, args=_FLAGS)) as browser,
    ):
        yield browser
