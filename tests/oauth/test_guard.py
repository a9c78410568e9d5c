"""Every address that a request could reach here is loopback. Other ranges are judged without a socket."""

import datetime
import ssl

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway.errors import GatepostError
from gateway.transport import egress
from gateway.transport.egress import guarded_client, is_public


def ok(_):
    return 200, {"set-cookie": "a=b"}, {}


async def to_loopback(_host, _port):
    return ["127.0.0.1"]


def test_only_public_addresses_count():
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.192 224.0.0.1 240.0.0.1"
        " :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1"
        " 2002:a00:1:: 2001::1"
    )
    assert [*filter(is_public, private.split())] == []
    assert all(map(is_public, ("93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822")))


@pytest.mark.parametrize(("scheme", "cause"), [("http", "not HTTPS"), ("https", "not public")])
async def test_another_origin_is_refused_by_name(site, scheme, cause):
    upstream, other = site(ok), site(ok)
    async with guarded_client(upstream.origin, resolver=to_loopback) as client:
        with pytest.raises(GatepostError, match=f"{cause}.*--issuer"):
            await client.get(f"{scheme}://localhost:{other.port}/")
    async with guarded_client(upstream.origin, trusted=f"{other.origin}/realm") as client:
        await client.get(other.origin)
    assert len(other.requests) == 1


async def test_a_redirect_within_the_origin_keeps_the_message_and_no_cookie(site):
    upstream = site(lambda r: (307, {"location": "/mcp/", "set-cookie": "a=b"}, {}) if r.path == "/mcp" else ok(r))
    async with guarded_client(upstream.origin) as client:
        assert (await client.post(f"{upstream.origin}/mcp", content="hi", headers={"x-key": "k"})).status_code == 200
    last = upstream.requests[-1]
    assert (last.path, last.body, last.headers["x-key"], last.headers["cookie"]) == ("/mcp/", "hi", "k", None)


@pytest.mark.parametrize(
    ("status", "location", "cause"),
    [(307, None, "another origin"), (302, "/elsewhere", "drop the message"), (308, "/", "keeps redirecting")],
)
async def test_other_redirects_are_refused(site, status, location, cause):
    other = site(ok)
    upstream = site(lambda _: (status, {"location": location or other.origin}, {}))
    async with guarded_client(upstream.origin, trusted=other.origin) as client:
        with pytest.raises(GatepostError, match=cause):
            await client.post(upstream.origin, content="hi")
    assert not other.requests


@pytest.fixture
def tls(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=auth.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("auth.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "site.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context


async def test_the_checked_address_is_used_and_the_name_is_verified(site, tls, monkeypatch):
    monkeypatch.setattr(egress, "is_public", lambda address: address == "127.0.0.1")
    other = site(ok, tls)
    async with guarded_client(site(ok).origin, resolver=to_loopback) as client:
        await client.get(f"https://auth.test:{other.port}/")
        with pytest.raises(httpx2.ConnectError, match="mismatch"):
            await client.get(f"https://impostor.test:{other.port}/")
    assert [request.headers["host"] for request in other.requests] == [f"auth.test:{other.port}"]


async def test_a_proxy_gets_the_checked_address_and_no_loopback_traffic(site, monkeypatch):
    monkeypatch.setattr(egress, "is_public", lambda address: address == "127.0.0.1")
    proxy, upstream = site(lambda _: (403, {}, {})), site(ok)
    monkeypatch.setenv("HTTP_PROXY", proxy.origin)
    monkeypatch.setenv("HTTPS_PROXY", proxy.origin)
    async with guarded_client(upstream.origin, resolver=to_loopback) as client:
        await client.get(upstream.origin)
        with pytest.raises(httpx2.ProxyError):
            await client.get(f"https://auth.test:{upstream.port}/")
    assert [request.headers["host"] for request in proxy.requests] == [f"127.0.0.1:{upstream.port}"]
