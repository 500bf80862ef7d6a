import subprocess
from dataclasses import dataclass
from pathlib import Path

_SELF_SIGN = """
    openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -days 1
    -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1
"""


@dataclass
class Identity:
    certificate: Path
    key: Path


def self_sign(folder):
    """For 127.0.0.1. It needs openssl."""
    subprocess.run(_SELF_SIGN.split(), cwd=folder, check=True, capture_output=True)
    return Identity(folder / "fullchain.pem", folder / "privkey.pem")
