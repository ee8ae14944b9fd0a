"""Real servers for the tests and benchmarks, all on 127.0.0.1."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import files
from pathlib import Path

import httpx
import pytest


def find_program(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("DYNGRAPH_REQUIRE_DATA") else pytest.skip)(f"{names[0]} is not on the PATH")
    return program


def wait_until(condition, seconds=120):
    """The limit is long, since the first event in a process may have to wait for the compiler."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Service:
    def __init__(self, state, *arguments, wait=True, env=None, command=("serve", "--state"), **options):
        self.state, self.log, self.url = state, [], None
        command = [Path(sys.executable).with_name("dyngraph"), *command, state, "--port", 0, *arguments]
        environment = {name: value for name, value in os.environ.items() if name != "DYNGRAPH_TOKEN"} | (env or {})
        self.process = subprocess.Popen(map(str, command), stderr=subprocess.PIPE, env=environment, **options)
        self.http = httpx.Client(trust_env=False, timeout=120)
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()
        if wait:
            try:
                wait_until(lambda: self.url or not self._reader.is_alive())
                assert self.url, self.log
            except BaseException:
                self.kill()  # The caller never gets this object, so nothing else could end the process.
                raise

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line.decode())
                if found := re.match(r"Serving (\S+),", self.log[-1]):
                    self.http.base_url = self.url = found[1]

    def get(self, path, **options):
        return self.http.get(path, **options).raise_for_status().json()

    def post(self, body, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.http.post("/events", content=body, headers=headers)

    def wait_for(self, **counts):
        wait_until(lambda: counts.items() <= self.get("/stats").items())

    def wait(self):
        status = self.process.wait(120)
        self._reader.join()
        return status

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, self.log

    def kill(self):
        self.process.kill()
        self.wait()
        self.http.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_listening)


@contextlib.contextmanager
def behind_nginx(folder, url, prefix):
    """Yields the address of a service under a path prefix, with the lines of docs/explorer.md."""
    port = free_port()
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    location = f"location {prefix}/ {{ proxy_pass {url}/; proxy_set_header Host $http_host; proxy_buffering off; }}"
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}} "
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    with subprocess.Popen([find_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}{prefix}"
        finally:
            process.terminate()


class RedisServer:
    def __init__(self, folder, sync="always"):
        import redis

        self.port = free_port()
        options = f"--bind 127.0.0.1 --port {self.port} --appendonly yes --appendfsync {sync} --loglevel warning"
        self._command = [find_program("redis-server"), *options.split(), "--dir", folder]
        self.client, self.address = redis.Redis("127.0.0.1", self.port), f"redis://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for_port(self.port)

    def send(self, stream, messages):
        request = self.client.pipeline()
        for message in messages:
            request.xadd(stream, message if isinstance(message, dict) else {"event": message})
        request.execute()

    def kill(self):
        self.client.close()
        self._process.kill()
        self._process.wait()


class SchemaRegistry(ThreadingHTTPServer):
    """It gives ``schemas`` by their ids, unless ``status`` is set to an error."""

    def __init__(self, schemas):
        registry, self.status, self.logins = self, 200, []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.logins.append(self.headers["Authorization"])
                found = schemas.get(int(re.match(r"/schemas/ids/(\d+)", self.path)[1]))
                status = registry.status if registry.status != 200 or found else 404
                reply = found if status == 200 else {"error_code": 40403 if status == 404 else status, "message": "no"}
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class KafkaCluster:
    """librdkafka's mock cluster, through the C calls that can also make topics and take brokers down.

    It keeps only the last 5 MB or so of each partition.
    """

    N_BROKERS = 3

    def __init__(self):
        library = next(file for file in files("confluent-kafka") if file.name.startswith("librdkafka"))
        self._c = c = ctypes.CDLL(str(library.locate()))
        c.rd_kafka_conf_new.restype = c.rd_kafka_new.restype = c.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        c.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(c.rd_kafka_conf_new())
        c.rd_kafka_conf_set(settings, b"log_level", b"0", None, 0)
        self._owner = ctypes.c_void_p(c.rd_kafka_new(0, settings, None, 0))
        self._cluster = ctypes.c_void_p(c.rd_kafka_mock_cluster_new(self._owner, self.N_BROKERS))
        c.rd_kafka_mock_set_controller_id(self._cluster, 1)  # Without one, a topic's id cannot be asked for.
        self.servers = c.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self._connect()

    def _connect(self):
        from confluent_kafka import Producer

        options = {"enable.idempotence": True, "log_level": 0, "reconnect.backoff.max.ms": 200}
        self._producer = Producer({"bootstrap.servers": self.servers, **options})

    def topic(self, name, n_partitions):
        assert self._c.rd_kafka_mock_topic_create(self._cluster, name.encode(), n_partitions, 1) == 0
        return f"kafka://{self.servers}/{name}"

    def delete(self, topic):
        assert self._c.rd_kafka_mock_topic_delete(self._cluster, topic.encode()) == 0
        self._connect()

    def fail_topic(self, topic, code):
        """Requests for its metadata get this error, until the code is 0."""
        self._c.rd_kafka_mock_topic_set_error(self._cluster, topic.encode(), code)

    def fail_fetches(self, *codes):
        """The next fetches get these errors."""
        errors = (ctypes.c_int * len(codes))(*codes)
        self._c.rd_kafka_mock_push_request_errors_array(self._cluster, 1, ctypes.c_size_t(len(codes)), errors)

    def send(self, topic, partition, messages, **options):
        for at, message in enumerate(messages, 1):
            self._producer.produce(topic, message, partition=partition, **options)
            if at % 50_000 == 0:
                self._producer.flush(60)
        assert self._producer.flush(60) == 0

    def kill(self):
        for broker in range(1, self.N_BROKERS + 1):
            self._c.rd_kafka_mock_broker_set_down(self._cluster, broker)

    def start(self):
        for broker in range(1, self.N_BROKERS + 1):
            self._c.rd_kafka_mock_broker_set_up(self._cluster, broker)

    def close(self):
        del self._producer
        self._c.rd_kafka_mock_cluster_destroy(self._cluster)
        self._c.rd_kafka_destroy(self._owner)
