import shutil
import subprocess

import pytest


def make_certificate(folder):
    """The paths of a self-signed certificate for this machine's loopback, and of its key."""
    if not shutil.which("openssl"):
        pytest.skip("making a certificate needs the openssl command")
    certificate, key = str(folder / "certificate.pem"), str(folder / "key.pem")
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(
        ["openssl", *options.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, key
