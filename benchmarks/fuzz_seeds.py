"""Sound inputs of every kind, for the fuzzer to start from."""

import io
import json
import zlib
from functools import cache

import cv2
import numpy as np
from PIL import ExifTags, Image

from samehand.ingest.contours import trace
from samehand.ingest.packing import pack
from samehand.ingest.synthetic import draw_page

SERVER = "https://library.invalid"


def scrap():
    return draw_page(0, lines=1, width=600)[70:110, 80:128]


@cache
def writing():
    return draw_page(0, lines=5, width=700)


def picture(recipe):
    """Writing, noise or stripes of any shape, size and tilt, from a few bytes."""
    chance = np.random.default_rng(zlib.crc32(recipe))
    height, width = np.exp(
        chance.uniform(0, 7, 2) if chance.random() < 0.3 else chance.uniform(4, 7, 2)
    )
    stretch = chance.choice([1, 1, 1, 1, 12, 1 / 12])
    size = max(int(width * stretch), 1), max(int(height / stretch), 1)
    rows, columns = np.ogrid[:512, :512]
    tiles = [
        *4 * [writing()],
        chance.integers(256, size=(512, 512)),
        255 * (chance.random((512, 512)) < chance.random()),
        255 * (np.sin(rows / 3 + 2 * np.sin(columns / 2)) > 0),
    ]
    tile = tiles[chance.integers(len(tiles))].astype(np.uint8)
    if chance.random() < 0.4:
        tile[:: chance.integers(2, 90)] = tile[:, :: chance.integers(2, 400)] = 0
    angle = chance.choice([0, chance.uniform(-10, 10), chance.uniform(0, 360)])
    turn = cv2.getRotationMatrix2D(chance.uniform(0, 300, 2), angle, 2 ** chance.uniform(-2.5, 2))
    border = int(chance.choice([cv2.BORDER_WRAP, cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT]))
    grey = cv2.warpAffine(tile, turn, size, borderMode=border)
    return ~grey if chance.random() < 0.1 else grey


def recipes():
    return [b"%d" % number for number in range(20)]


def saved(kind, mode="L", pages=1, **options):
    image, file = Image.fromarray(scrap()).convert(mode), io.BytesIO()
    if pages > 1:
        options |= {"save_all": True, "append_images": [image] * (pages - 1)}
    image.save(file, kind, **options)
    return file.getvalue()


def turned(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(kind, exif=exif)


def jpegs():
    plain = [saved("JPEG", mode) for mode in ("L", "RGB", "CMYK")]
    return [*plain, saved("JPEG", progressive=True), turned("JPEG"), saved("MPO", pages=2)]


def jpeg2000s():
    plain = [saved("JPEG2000", mode) for mode in ("L", "RGB", "RGBA", "I;16")]
    return [*plain, saved("JPEG2000", no_jp2=True, tile_size=(32, 32), irreversible=True)]


def pngs():
    plain = [saved("PNG", mode) for mode in ("1", "L", "LA", "P", "RGBA", "I;16")]
    return [*plain, saved("PNG", "P", transparency=0), turned("PNG"), saved("PNG", pages=2)]


def webps_and_bmps():
    bmps = [saved("BMP", mode) for mode in ("1", "P", "RGB")]
    return [*bmps, saved("WEBP"), saved("WEBP", "RGBA", lossless=True), turned("WEBP")]


def tiffs():
    return [
        *(saved("TIFF", mode) for mode in ("L", "P", "LA", "I;16", "I", "F")),
        *(saved("TIFF", "RGB", compression=way) for way in ("tiff_lzw", "jpeg", "packbits")),
        saved("TIFF", "1", 2, compression="group4", dpi=(204, 98)),
        saved("TIFF", big_tiff=True),
        turned("TIFF"),
    ]


def pdfs():
    plain = [saved("PDF", mode) for mode in ("1", "L", "P", "RGB", "RGBA")]
    # Only a JPEG of some length is decoded apart from its page.
    return [*plain, saved("PDF", pages=2), saved("PDF", "RGB", quality=100, comment=bytes(1500))]


def sheets():
    return [
        b'path,page,writer,date\na.png,1,Anna,1914-09-02\nBox/b.png,,"M\xc3\xbcller, Zo\xc3\xab",\n'
        b"box\\C,1.0,Anna,1916\n",
        b"\xef\xbb\xbfLetters\r\n\r\nPath;Writer;\r\na.png;A;\r\nBox/c.png;A;\r\n./Box/b.png;B;\r\n",
        f"writer\tpath\nA\ts3://scans/a.png\nB\t{SERVER}/m?token=1\n".encode(),
    ]


def region_files():
    page = """<PcGts xmlns="page"><Page imageWidth="200" imageHeight="160">
    <TextRegion production="printed" custom="structure {type:stamp;}">
    <Coords points="10,10 190,10 190,90 10,90"/><TextLine production="handwritten">
    <Coords><Point x="20" y="20"/><Point x="150" y="40"/></Coords></TextLine></TextRegion>
    <TextRegion><TextLine><Baseline points="20,120 150,122"/></TextLine></TextRegion>
    <GraphicRegion><Coords points="5,5 50,5 50,50"/></GraphicRegion></Page></PcGts>"""
    alto = """<alto><Description><MeasurementUnit>mm10</MeasurementUnit></Description>
    <Tags><OtherTag ID="T" LABEL="StampZone"/></Tags><Layout>
    <Page WIDTH="400" HEIGHT="320" PHYSICAL_IMG_NR="1"><ComposedBlock>
    <TextBlock HPOS="20" VPOS="20" WIDTH="300" HEIGHT="200"><TextLine BASELINE="30 60 300 62"/>
    </TextBlock><TextBlock TAGREFS="T"><Shape><Polygon POINTS="9 9 90 9 90 90"/></Shape></TextBlock>
    </ComposedBlock></Page><Page WIDTH="400" HEIGHT="320" PHYSICAL_IMG_NR="2">
    <TextBlock HPOS="1" VPOS="1" WIDTH="30" HEIGHT="20"/></Page></Layout></alto>"""
    return [page.encode(), alto.encode()]


def manifests():
    size = {"width": 4000, "height": 6000}
    limits = {"maxWidth": 2000, "maxHeight": 2500, "maxArea": 4000000, "sizes": [size]}
    service = {"id": f"{SERVER}/i", "type": "ImageService3", "profile": "level0"} | size | limits
    image = {"id": "/i.jpg", "type": "Image", "service": [service]}
    turning = {"source": image, "selector": {"rotation": "90"}}
    painting = {"body": {"type": "Choice", "items": [turning]}, "target": "c#xywh=0,0,9,9"}
    canvas = {"id": "c", "label": {"en": ["<p>f. 1</p>"]}, "items": [{"items": [painting]}]}
    older = {"@id": "/i", "profile": ["http://iiif.io/api/image/2/level1.json", limits]}
    leaf = {"label": [{"@value": "1r"}], "images": [{"resource": {"service": older}}]} | size
    members = [f"{SERVER}/m?token=1", {"type": "Collection", "items": [{"id": "../m"}]}]
    documents = [
        {"type": "Manifest", "items": [canvas]},
        {"@type": "sc:Manifest", "sequences": [{"canvases": [leaf]}]},
        {"@type": "sc:Collection", "manifests": members, "next": "?page=2"},
        service,
    ]
    return [json.dumps(document).encode() for document in documents]


def conditions():
    return [
        b"writer=Anna\nwriter!=",
        b"date>=1914\ndate<1915-09-02T10:00",
        b"date>2 Sep 1914",
        b"size>-1.5\nlot=7",
    ]


def boxes():
    return [b"0,0,30,20", b"5.5 1e1 800 300"]


def inks():
    """Uncompressed, since a checksum would refuse nearly every mutation."""
    masks = scrap() < 128, np.eye(3, dtype=bool), np.arange(9).reshape(3, 3) != 4
    return [zlib.decompress(pack(trace(mask.astype(np.uint8)))) for mask in masks]
