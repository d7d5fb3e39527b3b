"""A PostgreSQL, a nats-server and an nginx of our own, on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PASSWORD = "tops3cret"


def wait_until(condition, seconds=90, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not so after {seconds} s: {condition}")
        time.sleep(pause)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _program(name, package):
    debian = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian)]))
    if not found:
        raise FileNotFoundError(f"{name} is not installed. On Debian: apt install {package}")
    return found


class _Server:
    """A child process with a folder. Readiness is read from its own log, not from a port."""

    ready = ""
    stop_signal = signal.SIGTERM
    user = None

    def __enter__(self):
        self.port, self._process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="spamloop-server-"))
        try:
            self._command = self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                self._command, stdout=output, stderr=output, cwd=self.folder, user=self.user
            )
        wait_until(lambda: self.ready in log.read_text() or self._process.poll() is not None)
        if self._process.poll() is not None:
            raise RuntimeError(f"{self._command[0]} did not start:\n{log.read_text()}")

    def stop(self, how=None):
        if self._process:
            self._process.send_signal(how or self.stop_signal)
            self._process.wait(60)


class Postgres(_Server):
    ready = "ready to accept connections"
    # Stops without a checkpoint, so that the next start has to recover.
    stop_signal = signal.SIGQUIT
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    _numbers = itertools.count(1)

    def __init__(self, *, fsync):
        """Without `fsync` it survives its own crash, but not the machine's."""
        self._fsync = fsync

    def _prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.user)
        initdb = Path(_program("initdb", "postgresql")).resolve()
        options = "-D data -U spamloop --pwfile password -A scram-sha-256 -E UTF8 --locale C -N"
        subprocess.run(
            [initdb, *options.split()],
            cwd=self.folder,
            user=self.user,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [initdb.with_name("postgres"), "-D", "data", "-c", f"fsync={self._fsync}", *listen]

    def url(self, name):
        return f"postgresql://spamloop:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        import psycopg

        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class Nats(_Server):
    ready = "Server is ready"

    def __init__(self, *, jetstream=True):
        self._storage = "-js -sd data" if jetstream else ""

    def _prepare(self):
        options = f"-a 127.0.0.1 -p {self.port} {self._storage} --user spamloop --pass {PASSWORD}"
        return [_program("nats-server", "nats-server"), *options.split()]

    @property
    def url(self):
        return f"nats://spamloop:{PASSWORD}@127.0.0.1:{self.port}"


class Nginx(_Server):
    """deploy/nginx.conf, with a certificate of its own, in front of the port `behind`."""

    ready = "event method"

    def __init__(self, port, behind):
        self._ports = port, behind

    def _prepare(self):
        self.port, behind = self._ports
        certify = (
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
        )
        subprocess.run(
            ["openssl", *certify.split()], cwd=self.folder, capture_output=True, check=True
        )
        site = (Path(__file__).parents[1] / "deploy" / "nginx.conf").read_text()
        site = site.replace("/etc/spamloop", str(self.folder)).replace(":8000", f":{behind}")
        site = site.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; error_log stderr notice; events {}"
            f"http {{ access_log off; {paths}\n{site} }}"
        )
        return [_program("nginx", "nginx-light"), "-p", self.folder, "-c", "nginx.conf"]
