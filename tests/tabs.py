"""Using the web page in a browser's tab, as a person would."""

import base64
from urllib.parse import parse_qs, urlencode

from playwright.sync_api import expect

from chromium import SETTLED


def visit(tab, view, **parameters):
    tab.goto(f"/#/{view}?{urlencode(parameters, doseq=True)}")
    settle(tab)


def settle(tab):
    tab.evaluate("new Promise(requestAnimationFrame)")
    tab.wait_for_function(SETTLED)


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).first.click()
    settle(getattr(within, "page", within))


def terms_of(tab):
    return parse_qs(tab.url.partition("?")[2])


def hits_on(tab):
    return tab.locator(".hits .name").evaluate_all("names => names.map((name) => name.title)")


def name_as(tab, writer):
    tab.get_by_role("dialog").get_by_label("Writer").fill(writer)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("dialog")).to_have_count(0)
    settle(tab)


def deliver(tab, how, path):
    tab.evaluate(
        """([how, name, content]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt())], name));
            const [Kind, field] =
                how === "drop" ? [DragEvent, "dataTransfer"] : [ClipboardEvent, "clipboardData"];
            document.body.dispatchEvent(new Kind(how, { bubbles: true, [field]: data }));
        }""",
        [how, path.name, base64.b64encode(path.read_bytes()).decode()],
    )


def saved_report(tab, path):
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save report").click()
    download.value.save_as(path)
    return path
