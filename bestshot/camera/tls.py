"""Which certificate a camera may show: one that an authority vouches for, or exactly that in `ca_file`."""

import socket
import ssl

from bestshot.config.addresses import Address
from bestshot.config.settings import CameraSettings
from bestshot.core.errors import SettingsError, SourceError

_NOT_YET_VALID, _EXPIRED, _OTHER_ADDRESS, _OTHER_NAME = 9, 10, 64, 62
"""OpenSSL's codes."""


class Trust:
    def __init__(self, settings: CameraSettings) -> None:
        self._verify, self._file = settings.verify_tls, settings.ca_file
        self._pins = ""
        if self._file:
            try:
                self._pins = "".join(self._file.read_text("latin-1").split())
                ssl.create_default_context(cafile=self._file)
            except ssl.SSLError:
                raise SettingsError(f"ca_file: {self._file}: not a certificate in PEM form") from None
            except OSError as error:
                raise SettingsError(f"ca_file: {self._file}: {error.strerror}") from None

    def context(self, address: Address, timeout: float) -> ssl.SSLContext:
        """For Python's own connections."""
        if not self._verify:
            return _unchecked()
        context = ssl.create_default_context(cafile=self._file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # few cameras' certificates meet it
        if self._pins:
            with _handshake(address, _unchecked(), timeout) as connection:
                shown = ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"")
            # The camera's own certificate says who it is, whatever name is in it.
            context.check_hostname = "".join(shown.split()) not in self._pins
        return context

    def options(self, address: Address, timeout: float) -> dict[str, str]:
        """For FFmpeg's, which checks again. It gives no cause when it fails, so we shake hands first."""
        context = self.context(address, timeout)
        with _handshake(address, context, timeout) as connection:
            certificate = connection.getpeercert()
        if not certificate:
            return {"tls_verify": "0"}
        roots = self._file or ssl.get_default_verify_paths().cafile  # PyAV's own build looks where Debian has none
        options = {"tls_verify": "1"} | ({"ca_file": str(roots)} if roots else {})
        if not context.check_hostname:
            subject = [pair for part in certificate["subject"] for pair in part]
            pairs = [*certificate.get("subjectAltName", ()), *subject]
            names = [str(pair[1]) for pair in pairs if pair[0] in ("DNS", "IP Address", "commonName")]
            options |= {"verifyhost": names[0].replace("*", "any")} if names else {}
        return options


def refusal(error: ssl.SSLError, address: Address) -> SourceError:
    if not isinstance(error, ssl.SSLCertVerificationError):
        plain = address.scheme.removesuffix("s")
        return SourceError(
            f"port {address.port_number} does not speak TLS 1.2 or later; check the port, or try {plain}://"
        )
    if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
        return SourceError(
            "its certificate is out of date; check both clocks, make a new one on the camera, or set verify_tls: false"
        )
    wrong_name = error.verify_code in (_OTHER_ADDRESS, _OTHER_NAME)
    return SourceError(
        f"its certificate is {'for another name' if wrong_name else 'not signed by an authority that is trusted'}; "
        f"if this is your camera, pin it: save it with `openssl s_client -connect {address.host}:{address.port_number} "
        "</dev/null | openssl x509 >camera.pem`, and give that file as ca_file"
    )


def _unchecked() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _handshake(address: Address, context: ssl.SSLContext, timeout: float) -> ssl.SSLSocket:
    with socket.create_connection((address.bare_host, address.port_number), timeout) as connection:
        return context.wrap_socket(connection, server_hostname=address.bare_host)
