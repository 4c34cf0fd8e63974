"""A report's page as data, with no browser."""

import base64
import html
import json
import re
import zlib

import numpy as np


class Page:
    def __init__(self, report):
        self.body = report.html.partition("<body>")[2].partition("<script")[0]
        packed = re.search(r'id="numbers"[^>]*>([^<]*)', report.html)[1]
        line, _, pools = zlib.decompress(base64.b64decode(packed)).partition(b"\n")
        (size, _), contents = json.loads(line)
        self._pools = {
            width: np.frombuffer(pool, np.uint8)
            .reshape(width, -1)
            .T.copy()
            .view(f"<f{width}")[:, 0]
            for width, pool in ((4, pools[:size]), (8, pools[size:]))
        }
        self.keys = contents["keys"]
        tags = re.findall(r'data-chart="(\d+)" data-tag="([^"]*)"', self.body)
        self.charts = {html.unescape(tag): contents["charts"][int(n)] for n, tag in tags}

    def column(self, place):
        width, start, length, as_differences = place
        numbers = self._pools[width][start : start + length].astype(float)
        return numbers.cumsum() if as_differences else numbers

    def line(self, tag, label, faint=False):
        (line,) = (
            x
            for x in self.charts[tag]
            if self.keys[x["key"]][0] == label and ("faint" in x) == faint
        )
        bands = [list(map(self.column, band)) for band in line.get("bands", ())]
        return line | {"x": self.column(line["x"]), "y": self.column(line["y"]), "bands": bands}

    @property
    def table(self):
        rows = re.findall("<tr.*?</tr>", self.body.partition("</table>")[0])
        cells = (re.findall("<t[dh].*?</t[dh]>", row) for row in rows)
        head, *body = (
            [
                " ".join(html.unescape(re.sub("<.*?>", " ", x.replace("<wbr>", ""))).split())
                for x in row
            ]
            for row in cells
        )
        return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in body}

    def steps(self, tag):
        """Of a tag's media, for each run."""
        card = self.body.partition(f'data-tag="{tag}"')[2].partition("</article>")[0]
        return [
            [int(x.replace(",", "")) for x in re.findall(r'data-label="step ([\d,]+)', figure)]
            for figure in card.split("<figure ")[1:]
        ]
