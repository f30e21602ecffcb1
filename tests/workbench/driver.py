"""The workbench as its user handles it."""

import json
import re
from pathlib import Path


class Workbench:
    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.settle()

    def settle(self):
        self.page.wait_for_function("() => /Up to date|problem/.test(document.querySelector('#status').textContent)")

    def load(self, request):
        """Open it as a file."""
        self.drop({"request.json": json.dumps(request)})
        self.wait_for_source("request.json")

    def drop(self, files):
        self.page.evaluate(
            """(files) => {
                document.querySelector("#about").textContent = "";
                const dataTransfer = new DataTransfer();
                for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
                document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
            }""",
            files,
        )

    def wait_for_source(self, words):
        self.page.locator("#about", has_text=words).wait_for()
        self.settle()

    def type(self, pointer, text):
        field = self.page.locator(f"input[data-pointer='{pointer}']:visible")
        field.fill(text)
        field.press("Enter")
        self.settle()

    def request(self):
        """As the curl command has it."""
        return json.loads(re.search(r"<<'JSON'\n(.*)\nJSON\n", self.page.text_content("#code"), re.DOTALL)[1])

    def timeline(self, index=0):
        return self.request()["timelines"][index]

    def point(self, node, time):
        """Where this falls on the screen, going by the labels of the lanes and the axis."""
        labels = self.page.evaluate(
            """() => [...document.querySelectorAll("#timeline svg > text")].map((label) => {
                const { x, y, width, height } = label.getBoundingClientRect();
                return [label.firstChild.data, x + width / 2, y + height / 2];
            })"""
        )
        (first, left), *_, (last, right) = ((float(word), x) for word, x, _ in labels if re.fullmatch(r"[\d.]+", word))
        return left + (time - first) / (last - first) * (right - left), next(y for word, _, y in labels if word == node)

    def click(self, node, time):
        self.page.mouse.click(*self.point(node, time))
        self.settle()

    def drag(self, node, start, end):
        self.page.mouse.move(*self.point(node, start))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(node, end), steps=2)
        self.page.mouse.up()
        self.settle()

    def links(self):
        """The graph's links, as {"A → B": probability}."""
        titles = self.page.locator("#graph .link > title").all_text_contents()
        return {name: float(chance) for name, _, chance in (title.rpartition(": ") for title in titles)}

    def download(self, label):
        with self.page.expect_download() as download:
            self.page.get_by_label(label).click()
        return Path(download.value.path()).read_text(encoding="utf-8")
