"""A IIIF server on loopback, with generated pages and faults to order.

    with IiifServer() as server:
        letters = server.manifest("letters", [(0, 0), (0, 1)])  # (hand, number) of scans.page
        deeds = server.manifest("deeds", [(1, 0)], version=2, limits={"maxWidth": 800})
        everything = server.collection("all", [letters, deeds], per_page=1)
        server.fail("/images/letters-2/", 503, times=1, headers={"Retry-After": "0"})
        scans.run("ingest", archive, everything)

Canvas n of manifest NAME has the label "f. n", the id `server.url("/NAME/canvas/n")` and an image
service at /images/NAME-n. Publishing a name again replaces it. `documents` holds the JSON by path
and may be edited, `requests` lists the paths asked for, and `answer` installs any other behaviour.
"""

import io
import json
import math
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

import scans


class IiifServer:
    def __init__(self):
        self.documents, self.requests = {}, []
        self._images, self._faults = {}, []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Request)
        self._http.respond = self._respond
        threading.Thread(target=self._http.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def url(self, path):
        return f"http://127.0.0.1:{self._http.server_port}{path}"

    def publish(self, path, document):
        self.documents[path] = document
        return self.url(path)

    def manifest(self, name, pages, version=3, limits=None, level=1, stated=False):
        """`limits` (maxWidth, maxHeight, maxArea, sizes) are in info.json, and in the manifest too
        if `stated`. Larger requests are refused, and at level 0 any that `sizes` does not list.
        """
        canvases = []
        for n, page in enumerate(pages, 1):
            path, picture = f"/images/{name}-{n}", Image.fromarray(scans.page(*page))
            size = {"width": picture.width, "height": picture.height}
            info = _service(self.url(path), version, level, limits or {}) | size
            self.publish(f"{path}/info.json", info)
            self._images[path] = picture, version, level, limits or {}
            service = info if stated else _service(self.url(path), version, level, {})
            link, thumbnail = self.url(f"/{name}/canvas/{n}"), self.url(f"{path}/thumbnail.jpg")
            if version == 2:
                image = _node(2, thumbnail, "Image", service=service)
                content = {"label": f"f. {n}", "images": [{"resource": image, "on": link}]}
            else:
                image = _node(3, thumbnail, "Image", service=[service])
                painting = {"motivation": "painting", "body": image, "target": link}
                content = {"label": {"none": [f"f. {n}"]}, "items": [{"items": [painting]}]}
            canvases.append(_node(version, link, "Canvas", **size, **content))
        content = {"sequences": [{"canvases": canvases}]} if version == 2 else {"items": canvases}
        path = f"/{name}/manifest"
        return self.publish(path, _node(version, self.url(path), "Manifest", **content))

    def collection(self, name, members, version=2, per_page=None):
        """`members` are the URLs of manifests and collections. Its own ends in /NAME/collection."""
        path, key = f"/{name}/collection", "members" if version == 2 else "items"
        kinds = ["Collection" if url.endswith("collection") else "Manifest" for url in members]
        nodes = [_node(version, url, kind) for url, kind in zip(members, kinds, strict=True)]
        content = {key: nodes}
        if per_page:
            following = {}
            for start in reversed(range(0, len(nodes), per_page)):
                at, part = f"{path}?from={start}", {key: nodes[start : start + per_page]}
                page = _node(version, self.url(at), "Collection", **part, **following)
                following = {"next": self.publish(at, page)}
            content = {"first": following["next"], "total": len(nodes)}
        return self.publish(path, _node(version, self.url(path), "Collection", **content))

    def fail(self, prefix, status, times=math.inf, headers=None, body=b""):
        """Give this answer to the next requests whose path starts so."""
        self.answer(prefix, lambda request: request.send(status, body, headers), times)

    def answer(self, prefix, respond, times=math.inf):
        """`respond` gets the request handler, and may write anything to its `wfile`."""
        self._faults.append({"prefix": prefix, "respond": respond, "times": times})

    def mend(self):
        self._faults.clear()

    def _respond(self, request):
        self.requests.append(request.path)
        for fault in self._faults:
            if request.path.startswith(fault["prefix"]) and fault["times"] > 0:
                fault["times"] -= 1
                request.close_connection = True
                return fault["respond"](request)
        if request.path in self.documents:
            return request.send(200, json.dumps(self.documents[request.path]).encode())
        path, _, size = request.path.removesuffix("/0/default.jpg").partition("/full/")
        if path not in self._images:
            return request.send(404)
        return request.send(*_render(size, *self._images[path]))


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.server.respond(self)

    def send(self, status, body=b"", headers=None):
        self.send_response(status)
        closing = {"Connection": "close"} if self.close_connection else {}
        for name, value in {"Content-Length": len(body), **closing, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _node(version, url, kind, **content):
    if version == 3:
        return {"id": url, "type": kind, **content}
    return {"@id": url, "@type": f"{'dctypes' if kind == 'Image' else 'sc'}:{kind}", **content}


def _service(url, version, level, limits):
    if version == 3:
        return {"id": url, "type": "ImageService3", "profile": f"level{level}", **limits}
    api, maxima = "http://iiif.io/api/image/2", {k: v for k, v in limits.items() if k != "sizes"}
    service = {"@context": f"{api}/context.json", "@id": url, "sizes": limits.get("sizes", [])}
    return service | {"profile": [f"{api}/level{level}.json", maxima]}


def _render(size, picture, version, level, limits):
    def height(width):
        return math.ceil(width * picture.height / picture.width)

    def allowed(width):
        if level == 0 and "sizes" in limits:
            return width in [size["width"] for size in limits["sizes"]]
        widest = limits.get("maxWidth", math.inf)
        fits = width <= widest and height(width) <= limits.get("maxHeight", widest)
        return fits and width * height(width) <= limits.get("maxArea", math.inf)

    if size == "max" and version == 3 and level:
        width = max(filter(allowed, range(1, picture.width + 1)))
    elif size == ("max" if version == 3 else "full"):
        width = picture.width
    elif "," in size:
        width = int(size.partition(",")[0])
    else:
        return (400,)
    if not allowed(width):
        return (403 if level else 404,)
    content = io.BytesIO()
    picture.resize((width, height(width))).save(content, "JPEG", quality=90)
    return 200, content.getvalue()
