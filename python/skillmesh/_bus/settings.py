"""Where a connection goes, who it says it is, and whom it trusts."""

from __future__ import annotations

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, Union
from urllib.parse import unquote, urlsplit

from nats.aio.client import RawCredentials

from .._errors import SetupError

DEFAULT_SERVER = "nats://127.0.0.1:4222"

File = Union[str, "os.PathLike[str]"]


class Tls(TypedDict, total=False):
    """PEM files. The defaults are `NATS_CA`, `NATS_CERT` and `NATS_KEY`."""

    ca: File | None
    cert: File | None
    key: File | None


class ConnectionOptions(TypedDict, total=False):
    """With no login here or in the URL, the variables of the `nats` command stand in."""

    server: str | None
    """One URL, or several with commas between. Default: `NATS_URL`, then the local port 4222."""
    nkey: File | None
    """A file with an NKey seed, as `skillmesh auth add` writes. Default: `NATS_NKEY`."""
    creds: File | None
    """A file with a JWT and its seed. Default: `NATS_CREDS`."""
    user: str | None
    password: str | None
    token: str | None
    tls: Tls | None


class Login(TypedDict, total=False):
    """As nats-py takes it."""

    nkeys_seed_str: str
    user_credentials: RawCredentials
    user: str
    password: str
    token: str


@dataclass(frozen=True)
class Settings:
    urls: list[str]
    """They hold no credentials, so they may be shown."""
    login: Login = field(repr=False)
    tls: ssl.SSLContext | None

    @property
    def is_websocket(self) -> bool:
        return _is_websocket(self.urls[0])


def settings_of(options: ConnectionOptions) -> Settings:
    """Reads the files and variables once, so that every reconnection is made alike."""
    server = options.get("server") or os.environ.get("NATS_URL") or DEFAULT_SERVER
    urls = [_without_login(url.strip()) for url in server.split(",")]
    if len({_is_websocket(url) for url in urls}) > 1:
        raise SetupError("One connection cannot use both WebSocket and nats:// URLs.")

    logins = (options, _login_in_url(server.strip()), _login_in_environment())
    login = next(filter(None, map(_login_of, logins)), Login())
    return Settings(urls, login, _tls_context(options.get("tls"), urls))


def _is_websocket(url: str) -> bool:
    return url.startswith(("ws://", "wss://"))


def _without_login(url: str) -> str:
    scheme, rest = url.split("://", 1) if re.match(r"\w+://", url) else ("nats", url)
    bare = f"{scheme.lower()}://{rest.rpartition('@')[2]}"
    try:
        parts = urlsplit(bare)
        if parts.scheme in ("nats", "tls", "ws", "wss") and parts.hostname and parts.port != 0:
            return bare
    except ValueError:
        pass

    # It is not quoted, since a password with a comma in it ends up here.
    raise SetupError(
        "A server's URL is nats://, tls://, ws:// or wss://, and then a host and perhaps a port. "
        "In a password, write a comma as %2C."
    )


def _login_in_url(server: str) -> ConnectionOptions:
    found = re.match(r"(?:\w+://)?([^:@,]*)(?::([^,]*))?@", server)
    if not found:
        return {}
    if found[2] is None:
        return {"token": unquote(found[1])}
    return {"user": unquote(found[1]), "password": unquote(found[2])}


def _login_in_environment() -> ConnectionOptions:
    return {
        "nkey": os.environ.get("NATS_NKEY"),
        "creds": os.environ.get("NATS_CREDS"),
        "user": os.environ.get("NATS_USER"),
        "password": os.environ.get("NATS_PASSWORD"),
        "token": os.environ.get("NATS_TOKEN"),
    }


def _login_of(options: ConnectionOptions) -> Login:
    login = Login()
    if file := options.get("nkey"):
        login["nkeys_seed_str"] = _seed_in(_read("nkey", file), file)
    elif file := options.get("creds"):
        login["user_credentials"] = _credentials_in(_read("creds", file), file)

    if user := options.get("user"):
        login["user"], login["password"] = user, options.get("password") or ""
    if token := options.get("token"):
        login["token"] = token
    return login


def _read(what: str, file: File) -> str:
    try:
        return Path(file).read_text("ascii", errors="ignore")
    except OSError as error:
        # The error would quote the name, and people do paste the secret where its file belongs.
        cause = error.strerror
    raise SetupError(f"Cannot read the {what} file ({cause}). Give the path of a file.")


def _seed_in(text: str, file: File) -> str:
    if seed := re.search(r"\bSU[A-Z2-7]{56}\b", text):
        return seed[0]
    raise SetupError(f"{file} holds no user seed, which starts with SU.")


def _credentials_in(text: str, file: File) -> RawCredentials:
    """Written anew, since nats-py misreads CRLF and never returns from a file without a JWT."""
    seed = _seed_in(text, file)
    if jwt := re.search(r"\beyJ[\w-]+\.[\w-]+\.[\w-]+", text):
        return RawCredentials(f"BEGIN NATS USER JWT\n{jwt[0]}\nBEGIN USER NKEY SEED\n{seed}\n")
    raise SetupError(f"{file} holds no JWT. A file with only a seed is an nkey.")


def _tls_context(given: Tls | None, urls: list[str]) -> ssl.SSLContext | None:
    files = given or {}
    ca = files.get("ca") or os.environ.get("NATS_CA")
    cert = files.get("cert") or os.environ.get("NATS_CERT")
    key = files.get("key") or os.environ.get("NATS_KEY")

    if bool(cert) != bool(key):
        raise SetupError("A TLS certificate and its key must be given together.")
    if given is None and not ca and not cert and not any(it.startswith("tls:") for it in urls):
        return None
    if any(url.startswith("ws:") for url in urls):
        raise SetupError("TLS settings need a wss:// URL, since ws:// is not encrypted.")

    try:
        context = ssl.create_default_context(cadata=_read("TLS ca", ca) if ca else None)
        if cert:
            # Without a password, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(cert, key, password="")
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot use the TLS files ({error}). Give paths of PEM files.") from None

    # Python 3.13 alone would refuse home-made certificates that the mesh's other parts accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
