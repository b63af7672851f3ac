"""Add an archive in the current format to this folder. Those that are here are never remade.

    python tests/formats/make.py NEW_FOLDER

The folder's path ends up in the archive, so choose a neutral one.
"""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from PIL import Image

import samehand
from samehand.ingest.synthetic import draw_page

(scans := Path(sys.argv[1], "scans")).mkdir(parents=True)
archive = samehand.open(scans.parent / "archive")
pictures = [Image.fromarray(draw_page(n // 2, n % 2, lines=4, width=1000)) for n in range(6)]
pictures[0].save(scans / "book.tif", save_all=True, append_images=[pictures[1]])
for n in (2, 3, 4, 5):
    pictures[n].save(scans / f"{n}.png")
Image.new("L", (400, 400), 255).save(scans / "blank.png")
(scans / "broken.jpg").touch()
(scans / "metadata.csv").write_text("path,writer\nbook.tif,007\n2.png,Zoë\n", encoding="utf-8")
archive.ingest(scans, metadata=scans / "metadata.csv")
(scans / "3.png").rename(scans / "moved.png")
(scans / "4.xml").write_text(
    '<PcGts><Page imageWidth="{}" imageHeight="{}"><TextRegion>'.format(*pictures[4].size)
    + '<Coords points="0,0 900,0 900,300 0,300"/></TextRegion></Page></PcGts>'
)
archive.ingest(scans, refit=False)
archive.remove(scans / "5.png")

name = Path(__file__).with_name(str(archive.status().format))
expected = {
    "pages": [asdict(page) for page in archive.pages()],
    "problems": [asdict(problem) for problem in archive.problems()],
}
with name.with_suffix(".json").open("x", encoding="utf-8") as file:
    json.dump(expected, file, indent=1)
shutil.make_archive(str(name), "xztar", archive.location)
