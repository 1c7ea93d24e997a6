"""Printing a page with Firefox, through its own remote protocol, Marionette. Playwright cannot drive a stock build."""

import base64
import json
import socket
import subprocess
import time

# Port 0 lets the system choose. Without DNS the browser cannot reach for updates or telemetry.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.captive-portal-service.enabled": False}
A4 = {"width": 21.0, "height": 29.7}


def print_page(program, page, profile):
    """The page as a PDF's bytes."""
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with socket.create_connection(("127.0.0.1", _port(profile, process)), timeout=180) as connection:
                stream = connection.makefile("rwb")
                _receive(stream)
                _ask(stream, "WebDriver:NewSession")
                _ask(stream, "WebDriver:Navigate", url=page.as_uri())
                return base64.b64decode(_ask(stream, "WebDriver:Print", page=A4, background=True)["value"])
        finally:
            process.terminate()


def _port(profile, process):
    file, deadline = profile / "MarionetteActivePort", time.monotonic() + 180
    while not (file.exists() and file.read_text().strip()):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.2)
    return int(file.read_text())


def _ask(stream, command, **arguments):
    message = json.dumps([0, 1, command, arguments]).encode()
    stream.write(b"%d:%s" % (len(message), message))
    stream.flush()
    _, _, error, result = _receive(stream)
    assert error is None, error
    return result


def _receive(stream):
    length = b""
    while (digit := stream.read(1)).isdigit():
        length += digit
    return json.loads(stream.read(int(length)))
