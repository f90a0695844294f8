"""Serves chdb, the current ClickHouse engine as a library, through the part of ClickHouse's HTTP interface that we use.

Usage: LOGIN=user:password chdb_server.py PORT. The data lies in the working folder.
"""
import base64
import os
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from chdb.session import Session

AUTHORIZATION = "Basic " + base64.b64encode(os.environ["LOGIN"].encode()).decode()
SESSION = Session("data")
SESSION_LOCK = threading.Lock()
SETTINGS: dict[str, str] = {}


def run(parameters: dict[str, str], statement: bytes) -> bytes:
    """Statements run one at a time and are answered whole, so two parameters need nothing. Most others are settings."""
    database = parameters.pop("database", "default")
    wanted = {name: value for name, value in parameters.items() if name not in ("query_id", "wait_end_of_query")}
    with SESSION_LOCK:
        SESSION.query(f"USE `{database}`")
        if wanted != SETTINGS:
            changes = {name: "DEFAULT" for name in SETTINGS} | {name: f"'{value}'" for name, value in wanted.items()}
            SESSION.query("SET " + ", ".join(f"{name} = {value}" for name, value in changes.items()))
            SETTINGS.clear()
            SETTINGS.update(wanted)
        head, is_block, block = statement.partition(b" FORMAT Native\n")
        if is_block:
            # chdb would end inline data at its first empty line.
            Path("block").write_bytes(block)
            statement = head + b" FROM INFILE 'block' FORMAT Native"
        return bytes(SESSION.query(statement, "TabSeparated").bytes())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            self.close_connection = True
        elif self.headers["Authorization"] != AUTHORIZATION:
            self.answer(HTTPStatus.FORBIDDEN, b"Code: 516. DB::Exception: Authentication failed: password is incorrect")
        else:
            try:
                status, answer = HTTPStatus.OK, run(dict(parse_qsl(urlsplit(self.path).query)), body)
            except RuntimeError as error:
                status, answer = HTTPStatus.INTERNAL_SERVER_ERROR, str(error).encode()
            self.answer(status, answer)

    def answer(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
