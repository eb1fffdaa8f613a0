"""What today's model services really do, each against a mock on loopback."""

import json
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

QUESTION = "Which five customers signed up first?"
ANSWER = (200, {"choices": [{"message": {"content": "SELECT 1"}, "finish_reason": "stop"}]})


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append((self.headers, body))
        status, reply = self.server.answer(body)
        self.wfile.write(f"HTTP/1.0 {status} OK\r\n\r\n{json.dumps(reply)}".encode())


@pytest.fixture
def service(desk):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.calls = []
    server.url = desk.environment["SQLMEND_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def ask(desk, *flags, database=("--demo",)):
    done = desk.run("ask", *database, "--format", "json", *flags, QUESTION)
    assert done.stdout, done.stderr
    return json.loads(done.stdout) | {"told": done.stderr}


def many_tables(desk):
    desk.execute("".join(f"CREATE TABLE t{n} (id INT, label TEXT, weight_{n} REAL, remark TEXT);" for n in range(300)))
    return ("--db", "shop.db")


@pytest.mark.parametrize(("counted", "status"), [(4096, "failed"), (5321, "answered")])
def test_no_answer_comes_from_a_prompt_that_ollama_cut(desk, service, counted, status):
    service.answer = lambda _: (200, {"message": {"content": "SELECT 1"}, "done": True, "prompt_eval_count": counted})
    del desk.environment["SQLMEND_BASE_URL"]
    desk.environment |= {"OLLAMA_HOST": f"0.0.0.0:{service.server_port}", "OLLAMA_API_KEY": "a-key"}
    assert ask(desk, "--model", "ollama:m", database=many_tables(desk))["status"] == status
    assert [headers["authorization"] for headers, _ in service.calls] == ["Bearer a-key"]


def test_geminis_wait_is_read_from_the_body(desk, service):
    service.answer = lambda _: (
        429,
        [{"error": {"code": 429, "message": "Slow down", "details": [{"retryDelay": "90s"}]}}],
    )
    assert "try again in 90 s" in ask(desk, "--model", "gemini:m")["message"] and len(service.calls) == 1


def test_a_gateway_gets_the_cap_that_it_takes_and_a_stream_keeps_what_was_configured(desk, service):
    def answer(body):
        if "max_tokens" in body:
            return 400, {"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens' instead."}}
        return ANSWER if body.get("stream") else (400, {"error": {"message": "This model only support stream mode"}})

    service.answer = answer
    (desk.folder / "sqlmend.toml").write_text(
        "[model]\nmax_output_tokens = 99\nparameters = { enable_thinking = true }\n"
    )
    del desk.environment["SQLMEND_MODEL"]
    with (desk.folder / "sqlmend.toml").open("a") as settings:
        settings.write("name = 'openai:m'\n")
    assert ask(desk)["status"] == "answered"
    assert service.calls[-1][1]["max_completion_tokens"] == 99 and service.calls[-1][1]["enable_thinking"] is True


def test_questions_go_on_without_embeddings_and_doctor_says_so(desk, service):
    def embedding(size):
        def answer(body):
            if "input" not in body:
                return ANSWER
            return (200, {"data": [{"embedding": [1] * size} for _ in body["input"]]}) if size else (401, {})

        return answer

    service.answer = embedding(2)
    (desk.folder / "sqlmend.toml").write_text(f"[embeddings]\nname = 'openai:e'\nbase_url = '{service.url}'\n")
    database = many_tables(desk)
    assert "words alone" not in ask(desk, database=database)["told"]
    assert desk.run("doctor", *database).returncode == 0
    for size, cause in [(3, "index --rebuild"), (0, "401")]:
        service.answer = embedding(size)
        result = ask(desk, database=database)
        assert result["status"] == "answered" and "words alone" in result["told"] and cause in result["told"]
    assert desk.run("doctor", *database).returncode != 0


def serve_over_tls(desk, handler):
    """Its certificate is `cert.pem`, which nothing trusts yet."""
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    subprocess.run([*making.split(), *extensions.split()], cwd=desk.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(desk.folder / "cert.pem", desk.folder / "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def test_a_mirror_may_redirect_to_https_and_the_token_does_not_follow(desk):
    tokens = []

    class Storage(BaseHTTPRequestHandler):
        def do_HEAD(self):
            tokens.append(self.headers["authorization"])
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: 7\r\n\r\n")

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"weights")

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            location = f"https://localhost:{storage.server_port}{self.path}"
            self.wfile.write(f"HTTP/1.0 307 Moved\r\nlocation: {location}\r\n\r\n".encode())

        do_GET = do_HEAD

    storage = serve_over_tls(desk, Storage)
    mirror = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    threading.Thread(target=mirror.serve_forever, daemon=True).start()
    desk.environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
        "HF_TOKEN": "a-token",
        "SSL_CERT_FILE": str(desk.folder / "cert.pem"),
    }
    del desk.environment["SQLMEND_BASE_URL"]
    ask(desk, "--model", "embedded:maker/model/tiny.gguf")
    mirror.shutdown()
    storage.shutdown()
    assert [path.read_bytes() for path in desk.folder.rglob("tiny.gguf")] == [b"weights"]
    assert tokens == [None, None]


def test_a_certificate_and_a_socks_proxy_are_named_as_the_cause(desk):
    server = serve_over_tls(desk, Service)
    assert "SSL_CERT_FILE" in ask(desk, "--base-url", f"https://localhost:{server.server_port}")["message"]
    server.shutdown()
    with socket.socket() as unused:
        unused.bind(("127.0.0.2", 0))
        address = f"127.0.0.2:{unused.getsockname()[1]}"
        desk.environment["ALL_PROXY"] = f"socks5://{address}"
        assert "SOCKS proxy" in ask(desk, "--base-url", f"http://{address}")["message"]
