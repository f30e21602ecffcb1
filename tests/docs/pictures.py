"""Redraws the guides' pictures, by following the guides whose code saves them: python -m tests.docs.pictures"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.docs.pages import PAGES, Reader, blocks
from tests.servers import ROOT, Service

with TemporaryDirectory() as data, Service(data) as service:
    for page in PAGES:
        if names := re.findall(r"[\w-]+\.png", "".join(block.code for block in blocks(page) if not block.note)):
            with TemporaryDirectory() as folder:
                reader = Reader(service, Path(folder))
                reader.follow(page)
                for name in names:
                    picture = Image.open(reader.folder / name).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE)
                    picture.save((ROOT / page).with_name(name), optimize=True)
