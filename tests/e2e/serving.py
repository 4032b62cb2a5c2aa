"""Running `ingot serve` for a test, on a free port of loopback."""

import http.client
import json
import re
import socket
import subprocess
import tempfile
import time

import openai
from prometheus_client.parser import text_string_to_metric_families

HOST = "127.0.0.1"


def wait_for(condition, seconds=120):
    """Gives the condition's first true value. The limit is only against hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def user(text):
    return [{"role": "user", "content": text}]


class Endpoint:
    def __init__(self, port, key=None):
        self.port = port
        self.url = f"http://{HOST}:{port}"
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.client = openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=key or "none",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def send(self, method, path, body=None, headers=None):
        """Gives the connection, with the response unread."""
        connection = http.client.HTTPConnection(HOST, self.port, timeout=120)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, self.headers | (headers or {}))
        return connection

    def call(self, method, path, body=None, headers=None):
        connection = self.send(method, path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()  # strict
        connection.close()
        return response

    def post(self, path, body, status=200):
        response = self.call("POST", path, body)
        assert response.status == status, response.text
        return json.loads(response.text)

    def refusal(self, path, body, status=400):
        error = self.post(path, body, status)["error"]
        assert set(error) == {"message", "type", "param", "code"}
        return error

    def connect(self):
        return socket.create_connection((HOST, self.port), timeout=120)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.call("GET", "/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        own = [s for s in samples if s.name == f"ingot_{name}"]
        return sum(s.value for s in own if labels.items() <= s.labels.items())


class Server(Endpoint):
    """As a context manager, it checks that the program ends cleanly."""

    def __init__(self, ingot, *arguments, key=None, port=0, threads=1):
        self.log_file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [ingot.path, "serve", *arguments, "--port", port, "-t", threads]
        command += ["--api-key", key] if key else []
        self.process = subprocess.Popen(list(map(str, command)), stderr=self.log_file)

        def find_port():
            assert self.process.poll() is None, self.log()
            return re.search(rf"Listening on http://{HOST}:(\d+)\n", self.log())

        super().__init__(int(wait_for(find_port)[1]), key)

    def log(self):
        with open(self.log_file.name) as file:
            return file.read()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.client.close()
        self.process.kill() if failure else self.process.terminate()
        status = self.process.wait(120)
        assert failure or status == 0, self.log()
        self.log_file.close()
