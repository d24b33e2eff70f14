"""Run on a test host: calls at each of its listening ports as strangers would, and holds the line until its
standard input closes."""

import contextlib
import random
import socket
import subprocess
import sys

CALLS_OF_EACH_KIND = 60


def main() -> None:
    listing = subprocess.run(["ss", "-Hltn"], capture_output=True, text=True, check=True).stdout
    ports = [int(line.split()[3].rsplit(":", 1)[1]) for line in listing.splitlines()]
    noise = random.Random(1).randbytes
    calls = []
    for port in ports:
        for _ in range(CALLS_OF_EACH_KIND):
            for speech in [b"", b"T", b"GET / HTTP/1.1\r\n\r\n", b"Terncp01" + noise(72), noise(5000)]:
                calls.append(socket.create_connection(("127.0.0.1", port)))
                with contextlib.suppress(OSError):
                    calls[-1].sendall(speech)
    print(len(ports), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
