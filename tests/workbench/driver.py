"""The workbench as its user handles it."""

import base64
import csv
import io
import json
import re
from pathlib import Path

# Polling would draw a frame each time.
UNTIL = """([source, status, seconds]) => new Promise((resolve, reject) => {
    const text = (selector) => document.querySelector(selector)?.textContent ?? "";
    const look = () => {
        if (!text("#about").includes(source) || !text("#status").match(status)) return;
        if (!status && document.querySelector("dialog[open]")) return;
        observer.disconnect();
        resolve();
    };
    const observer = new MutationObserver(look);
    observer.observe(document, { subtree: true, childList: true, characterData: true });
    setTimeout(() => reject(new Error(`Still "${text("#status")}", about "${text("#about")}"`)), 1000 * seconds);
    look();
})"""

DROP = """([files, onto]) => {
    document.querySelector("#about").textContent = "";
    const dataTransfer = new DataTransfer();
    const bytes = (data) => Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
    for (const [name, data] of files) dataTransfer.items.add(new File([bytes(data)], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    return document.querySelector(onto).dispatchEvent(drop);
}"""


class Workbench:
    def __init__(self, page, url=None, patience=60):
        self.page, self.patience = page, patience
        if url:
            page.goto(url)
            self.settle()

    def settle(self):
        self.wait_for_source("")

    def reload(self):
        self.page.reload()
        self.page.wait_for_selector("#status [role=status]")

    def load(self, request, answered=True):
        """Open it as a file."""
        self.drop({"request.json": request})
        self.wait_for_source("request.json", answered)

    def drop(self, files, onto="body"):
        """Each is bytes, text, or a value to write as JSON."""
        texts = {name: data if isinstance(data, str | bytes) else json.dumps(data) for name, data in files.items()}
        contents = {name: data.encode() if isinstance(data, str) else data for name, data in texts.items()}
        encoded = [[name, base64.b64encode(data).decode()] for name, data in contents.items()]
        assert not self.page.evaluate(DROP, [encoded, onto]), "the browser would open the file itself"

    def wait_for_source(self, words, answered=True):
        """Until the page says this of its data, and then has every answer or is only no longer reading."""
        status = "Up to date|has a problem|could not answer" if answered else ""
        self.page.evaluate(UNTIL, [words, status, self.patience])

    def field(self, pointer):
        return self.page.locator(f":is(input, select)[data-pointer='{pointer}']:visible")

    def type(self, pointer, text):
        self.field(pointer).fill(text)
        self.press("Enter")

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def request(self):
        """As the curl command has it."""
        code = self.page.text_content("#code:not(:empty)")
        return json.loads(re.search(r"<<'JSON'\n(.*)\nJSON\n", code, re.DOTALL)[1])

    def timeline(self, index=0):
        return self.request()["timelines"][index]

    def point(self, node, time):
        """Where this falls on the screen, going by the labels of the lanes and the axis."""
        labels = self.page.evaluate(
            """() => [...document.querySelectorAll("#timeline svg > text")].map((label) => {
                const { x, y, width, height } = label.getBoundingClientRect();
                return [label.lastChild.textContent, x + width / 2, y + height / 2];
            })"""
        )
        (first, left), *_, (last, right) = ((float(word), x) for word, x, _ in labels if re.fullmatch(r"[\d.]+", word))
        return left + (time - first) / (last - first) * (right - left), next(y for word, _, y in labels if word == node)

    def click(self, node, time):
        self.page.mouse.click(*self.point(node, time))

    def drag(self, node, start, end):
        origin, target = self.point(node, start), self.point(node, end)
        self.page.mouse.move(*origin)
        self.page.mouse.down()
        self.page.mouse.move(*target, steps=2)
        self.page.mouse.up()

    def tap(self, selector):
        """Click, without waiting for the frames in which a real pointer would be seen to be over it."""
        self.page.locator(selector).and_(self.page.locator(":visible:not(:disabled)")).dispatch_event("click")

    def links(self):
        """The graph's links or the matrix's cells, as {"A → B": probability}."""
        return self.chances("#links :is(.link, .cell) > title")

    def chances(self, selector):
        self.settle()
        titles = self.page.locator(selector).all_text_contents()
        return {name: float(chance) for name, _, chance in (title.rpartition(": ") for title in titles)}

    def show_trial(self, name):
        self.tap("#trials [value=study]")
        self.tap(f"#rows tbody button:text-is('{name}')")
        self.settle()

    def download(self, selector):
        """The file's name and text."""
        with self.page.expect_download() as download:
            self.tap(selector)
        return download.value.suggested_filename, Path(download.value.path()).read_bytes().decode()

    def table(self, what):
        _, text = self.download(f"[aria-label='Download {what} as CSV']")
        return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
