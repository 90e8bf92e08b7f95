"""The servers of the benchmark, all on the loopback of a network namespace with no route out."""

import contextlib
import os
import resource
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path.cwd()
KEY = "made-up-key-for-the-benchmark-0123456789"
WEB, MODEL, NGINX, SQUID = "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"

TLS = f"ssl_certificate {HERE}/cert.pem; ssl_certificate_key {HERE}/key.pem; ssl_protocols TLSv1.3;"
ORIGIN = f"server {{ listen {WEB}:443 ssl; listen {WEB}:8080; {TLS} root {HERE}/served; }}"
RELAY = f"""
upstream web {{ server {WEB}:443; keepalive 64; keepalive_requests 10000000; }}
upstream model {{ server {MODEL}:443; keepalive 64; keepalive_requests 10000000; }}
server {{
  listen {NGINX}:443 ssl; {TLS}
  proxy_http_version 1.1; proxy_ssl_protocols TLSv1.3;
  proxy_set_header Connection ""; proxy_set_header x-api-key {KEY};
  location / {{ proxy_pass https://web; }}
  location /v1/ {{ proxy_pass https://model; proxy_buffering off; proxy_request_buffering off; }}
}}"""


def wait_until(is_true: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not is_true():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)


def listens(address: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def start(command: list[str], address: str, port: int) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(command)
    wait_until(lambda: listens(address, port), command[0])
    return process


@contextlib.contextmanager
def ending(process: "subprocess.Popen[bytes]") -> Iterator[int]:
    try:
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def start_nginx(name: str, servers: str, address: str) -> "subprocess.Popen[bytes]":
    folders = "".join(
        f"{kind}_temp_path {HERE}/{name}-{kind};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (HERE / f"{name}.conf").write_text(f"""
daemon off; master_process off; pid {HERE}/{name}.pid;
events {{ worker_connections 8192; }}
http {{ access_log off; sendfile on; keepalive_requests 10000000; {folders} {servers} }}""")
    return start(["nginx", "-e", "stderr", "-c", f"{HERE}/{name}.conf"], address, 443)


def nginx() -> contextlib.AbstractContextManager[int]:
    """A proxy with TLS on both sides, which sets the key's header."""
    return ending(start_nginx("relay", RELAY, NGINX))


def squid() -> contextlib.AbstractContextManager[int]:
    (HERE / "squid.conf").write_text(f"""
http_port {SQUID}:3128
http_access allow all
cache deny all
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
visible_hostname squid
dns_nameservers 127.0.0.1
shutdown_lifetime 0 seconds
""")
    return ending(start(["squid", "-N", "-f", f"{HERE}/squid.conf"], SQUID, 3128))


def set_up() -> None:
    """What this starts ends with the PID namespace."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    Path("hosts").write_text(
        f"127.0.0.1 localhost {socket.gethostname()}\n"
        f"{WEB} web.example\n{MODEL} model.example\n{NGINX} nginx.example\n"
    )
    names = "subjectAltName=DNS:web.example,DNS:model.example,DNS:nginx.example"
    for command in (
        "ip link set lo up",
        "mount --bind hosts /etc/hosts",
        "mount -t tmpfs none /run",
        "mount -t tmpfs none /dev/shm",
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
        f"-subj /CN=bench -addext {names} -keyout key.pem -out cert.pem",
    ):
        subprocess.run(command.split(), check=True, capture_output=True)
    os.environ.update(SSL_CERT_FILE=f"{HERE}/cert.pem", KEY=KEY)
    for folder in ("served", "tools"):
        Path(folder).mkdir()
    shutil.copy("client.py", "tools")
    Path("served/small").write_bytes(os.urandom(512).hex().encode())
    Path("served/large").write_bytes(os.urandom(1 << 20) * 256)
    start_nginx("origin", ORIGIN, WEB)
    start(["python3", "-B", "model.py", MODEL], MODEL, 443)
