"""Someone at the page, in Chromium, who finds things by what they say."""

import contextlib

from playwright.sync_api import expect

PHONE, DESKTOP, WALL = (360, 740), (1280, 800), (1920, 1080)
_SMALL_TARGETS = """[...document.querySelectorAll("button, a, select, input:not([type=checkbox]), summary")]
    .filter((each) => each.checkVisibility() && each.getBoundingClientRect().height < 43.5)
    .map((each) => each.outerHTML)"""


class Visitor:
    def __init__(self, page, chinese):
        self.page, self.chinese = page, chinese
        self.complaints, self.requests = [], []
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", lambda line: "Failed to load" in line.text or self.complaints.append(line.text))
        page.on("request", lambda request: self.requests.append(request.url))

    def say(self, *words):
        """Of the English and the Chinese, whichever this visitor reads. One text stands for both."""
        return words[-1 if self.chinese else 0]

    @property
    def focus(self):
        """The open form, or else the page."""
        return self.page.locator("dialog, body:not(:has(dialog))")

    def press(self, *words, within=None):
        (within or self.focus).get_by_role("button", name=self.say(*words), exact=True).click()

    def fill(self, *words_and_text):
        *words, text = words_and_text
        self.focus.get_by_label(self.say(*words)).first.fill(text)

    def submit(self, *words):
        self.check_layout()
        self.press(*words or ("Save", "保存"))
        expect(self.page.locator("dialog")).to_have_count(0)

    def sees(self, *words, where="main"):
        expect(self.page.locator(where)).to_contain_text(self.say(*words))

    def tab(self, english, chinese):
        self.page.locator("nav").get_by_role("link", name=self.say(english, chinese)).click()

    def tile(self, station):
        return self.page.locator(".tile", has=self.page.get_by_role("heading", name=station, exact=True))

    def open(self, station):
        self.tab("Overview", "总览")
        self.tile(station).click()
        self.sees(station, where="h1")

    def check_layout(self):
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it scrolls sideways"
        assert not (small := self.page.evaluate(_SMALL_TARGETS)), small


@contextlib.contextmanager
def visit(browser, url, size=DESKTOP, language="en"):
    """Afterwards: no script failed, nothing broke the content policy, and nothing came from elsewhere."""
    viewport = {"width": size[0], "height": size[1]}
    with browser.new_context(
        viewport=viewport, locale=language, timezone_id="Asia/Shanghai", has_touch=size == PHONE
    ) as context:
        visitor = Visitor(context.new_page(), language.startswith("zh"))
        visitor.page.goto(url)
        yield visitor
        assert not visitor.complaints, visitor.complaints
        assert [each for each in visitor.requests if not each.startswith((url, "data:"))] == []
