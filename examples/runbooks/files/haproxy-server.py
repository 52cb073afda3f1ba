#!/usr/bin/env python3
"""Takes a server out of HAProxy, or puts it back: haproxy-server.py drain|enable BACKEND/SERVER.

HAProxy needs `stats socket PATH level admin`. HAPROXY_SOCKET gives the path.
"""

import csv
import os
import socket
import sys
import time


def ask(command: str) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ.get("HAPROXY_SOCKET", "/run/haproxy/admin.sock"))
        connection.sendall(f"{command}\n".encode())
        return connection.makefile().read().strip()


def set_state(server: str, state: str) -> None:
    complaint = ask(f"set server {server} state {state}")
    if complaint:
        sys.exit(f"{server}: {complaint}")


def is_busy(server: str) -> bool:
    rows = csv.DictReader(ask("show stat").splitlines())
    return any(f"{row['# pxname']}/{row['svname']}" == server and row["scur"] != "0" for row in rows)


def main(verb: str, server: str) -> None:
    set_state(server, {"drain": "drain", "enable": "ready"}[verb])
    while verb == "drain" and is_busy(server):
        time.sleep(0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
