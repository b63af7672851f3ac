"""MinIO on loopback, and a relay in front of it that answers with errors to order."""

import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from minio_server import minio

_ERROR = b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n"


class S3Server(ThreadingTCPServer):
    """`refuse` is given each request's method and path, and returns a status or None.

    `spoil` is alike, but its status replaces the answer to a request that was carried out.
    """

    daemon_threads = True

    def __init__(self, minio_port, settings):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.minio_port, self.requests, self.refuse = minio_port, [], lambda method, path: None
        self.spoil = self.refuse
        relayed = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_address[1]}"}
        self.environment = settings | relayed


@contextmanager
def serve_s3(folder):
    with minio(folder) as started, S3Server(*started) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class _Relay(BaseRequestHandler):
    def handle(self):
        address = "127.0.0.1", self.server.minio_port
        with suppress(ConnectionError), socket.create_connection(address) as real:
            other, refused = {self.request: real, real: self.request}, False
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while content := (end := select.select(other, [], [])[0][0]).recv(2**20):
                # Clients wait for each answer, so a request starts what is received.
                if line := re.match(rb"([A-Z]+) (\S+) HTTP/1", content):
                    self.server.requests.append(request := (line[1].decode(), line[2].decode()))
                    if refused := self.server.refuse(*request):
                        end.sendall(_ERROR % refused)
                elif end is real and (status := self.server.spoil(*request)):
                    content = _ERROR % status
                if not refused:
                    other[end].sendall(content)
