"""A real S3 server, for tests and benchmarks."""

import http.client
import os
import secrets
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress


@contextmanager
def minio(folder, host="127.0.0.1"):
    """Gives its port, and the settings of a client."""
    with socket.create_server((host, 0)) as probe:
        port, secret = probe.getsockname()[1], secrets.token_hex()
    settings = {"ROOT_USER": "samehand", "ROOT_PASSWORD": secret, "UPDATE": "off", "BROWSER": "off"}
    server = subprocess.Popen(
        ["minio", "server", "--quiet", "--address", f"{host}:{port}", folder / "data"],
        env={"PATH": os.environ["PATH"], "HOME": str(folder)}
        | {f"MINIO_{name}": value for name, value in settings.items()},
        stdout=subprocess.DEVNULL,
    )
    try:
        while not _is_ready(host, port):
            assert server.poll() is None, "MinIO did not start"
            time.sleep(0.05)
        # All of it is explicit, so that no client looks for a cloud's metadata address.
        yield (
            port,
            {
                "AWS_ENDPOINT_URL": f"http://{host}:{port}",
                "AWS_REGION": "us-east-1",
                "AWS_ACCESS_KEY_ID": "samehand",
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_EC2_METADATA_DISABLED": "true",
            },
        )
    finally:
        server.kill()
        server.wait()


def _is_ready(host, port):
    with suppress(OSError), closing(http.client.HTTPConnection(host, port)) as connection:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False
