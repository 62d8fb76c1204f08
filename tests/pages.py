"""Reads a report as a browser would."""

import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

_TAGS = "html head meta title style body header main section div h1 h2 h3 p br b span small bdi pre"
_TAGS += " table thead tr th td figure figcaption img ul li"
_SVG = "data:image/svg+xml;base64,"


class Read(HTMLParser):
    """Fails on any element that the template does not write, and on anything that would be fetched."""

    def __init__(self, page):
        super().__init__()
        self.text, self.tables, self.images, self.tone, self._open = "", [], [], None, None
        self.conclusion = ""
        self.feed((page.read_bytes() if isinstance(page, Path) else page.html()).decode())
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag in _TAGS.split()
        assert not [name for name in attributes if name == "href" or name.startswith("on")]
        if tag == "img":
            assert attributes["src"].startswith(_SVG)
            assert attributes["alt"]
            self.images.append(ElementTree.fromstring(base64.b64decode(attributes["src"].removeprefix(_SVG))))
        elif attributes.get("class", "").startswith("conclusion"):
            self.tone = attributes["class"].removeprefix("conclusion").strip()
        elif tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
        if tag in ("td", "th", "style") or (tag == "h2" and not self.conclusion):
            self._open = tag

    def handle_endtag(self, tag):
        if tag == self._open:
            self._open = None
            self.text += " "

    def handle_data(self, data):
        self.text += data * (self._open != "style")
        self.conclusion += data * (self._open == "h2")
        if self._open in ("td", "th"):
            self.tables[-1][-1][-1] += data

    def table(self, first):
        """Return the rows, as dictionaries, of the table whose header starts with `first`."""
        header, *rows = next(table for table in self.tables if table[0][0] == first)
        return [dict(zip(header, row, strict=True)) for row in rows]
