"""MinIO on loopback, and a relay in front of it that answers with errors to order."""

import http.client
import os
import re
import secrets
import select
import socket
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from scans import wait_until


class S3Server(ThreadingTCPServer):
    """`refuse` is given each request's method and path, and returns a status or None."""

    daemon_threads = True

    def __init__(self, minio_port, secret):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.minio_port, self.requests, self.refuse = minio_port, [], lambda method, path: None
        # All of it is explicit, so that no client looks for a cloud's metadata address.
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_address[1]}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "samehand",
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@contextmanager
def serve_s3(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, secret = probe.getsockname()[1], secrets.token_hex()
    settings = {"ROOT_USER": "samehand", "ROOT_PASSWORD": secret, "UPDATE": "off", "BROWSER": "off"}
    minio = subprocess.Popen(
        ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"],
        env={"PATH": os.environ["PATH"], "HOME": str(folder)}
        | {f"MINIO_{name}": value for name, value in settings.items()},
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: _is_ready(port))
        with S3Server(port, secret) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            yield server
            server.shutdown()
    finally:
        minio.kill()
        minio.wait()


def _is_ready(port):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as minio:
        minio.request("GET", "/minio/health/cluster")
        return minio.getresponse().status == 200
    return False


class _Relay(BaseRequestHandler):
    def handle(self):
        address = "127.0.0.1", self.server.minio_port
        with suppress(ConnectionError), socket.create_connection(address) as minio:
            other, refused = {self.request: minio, minio: self.request}, False
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while content := (end := select.select(other, [], [])[0][0]).recv(2**20):
                # Clients wait for each answer, so a request starts what is received.
                if line := re.match(rb"([A-Z]+) (\S+) HTTP/1", content):
                    self.server.requests.append(request := (line[1].decode(), line[2].decode()))
                    if refused := self.server.refuse(*request):
                        end.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % refused)
                if not refused:
                    other[end].sendall(content)
