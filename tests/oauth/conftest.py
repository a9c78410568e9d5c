import pytest

from tests.oauth.mocks import Site, World


@pytest.fixture(autouse=True)
def no_proxy_settings(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def site():
    sites = []

    def start(answer, tls=None):
        sites.append(Site(answer, tls))
        return sites[-1]

    yield start
    for started in sites:
        started.close()


@pytest.fixture
def world(site):
    return World(site)
