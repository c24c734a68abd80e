"""An empty PostgreSQL store for one test, and a way to cut it off."""

import os
import secrets
import socket
import threading
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import make_url


@contextmanager
def empty_database():
    """The URL of a schema of its own in the server that PARTITA_TEST_POSTGRES names. Skips without one."""
    address = os.environ.get("PARTITA_TEST_POSTGRES")
    if not address:
        pytest.skip("set PARTITA_TEST_POSTGRES to the URL of a PostgreSQL database (`source .ci/postgres` starts one)")
    import psycopg

    schema = f"test_{secrets.token_hex(6)}"
    url = make_url(address).update_query_dict({"options": f"-csearch_path={schema}"})
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        try:
            yield url.render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


class Cable:
    """Relays connections to a database while it is plugged in."""

    def __init__(self, address):
        url = make_url(address)
        self._target = url.host, url.port or 5432
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._plugged = True
        self.url = url.set(host="127.0.0.1", port=self._listener.getsockname()[1]).render_as_string(False)
        threading.Thread(target=self._accept, daemon=True).start()

    def unplug(self):
        self._plugged = False
        while self._sockets:
            _hang_up(self._sockets.pop())

    def plug_in(self):
        self._plugged = True

    def close(self):
        self.unplug()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                if not self._plugged:
                    _hang_up(near)
                    continue
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source, sink):
    with suppress(OSError):
        while chunk := source.recv(65536):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


def _hang_up(connection):
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
