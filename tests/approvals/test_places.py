import pytest

from gateway.approvals.places import covers, places_in


@pytest.mark.parametrize(
    ("granted", "wanted", "covered"),
    [
        ({"url": "https://docs.example/a"}, {"url": "https://DOCS.example/b?c"}, True),
        ({"url": "https://docs.example/a"}, {"url": "https://docs.example@evil.example/"}, False),
        ({"url": "https://docs.example/a"}, {"url": "https://evil.example\\@docs.example/"}, False),
        ({"url": "https://docs.example/a"}, {"url": "https://docs.example.evil.example/"}, False),
        ({"url": "https://docs.example/a"}, {"url": "https://docs.example:8443/"}, False),
        ({"url": "http://[bad"}, {"url": "http://[worse"}, False),
        ({"path": "src/a.py"}, {"path": "src/deep/b.py", "content": "/etc/passwd"}, True),
        ({"path": "a.py"}, {"path": "../b.py"}, False),
        ({"path": "a.py"}, {"path": "/etc/b"}, False),
        ({"path": "/srv/a/x"}, {"source": "/srv/a/x", "destination": "/srv/b/x"}, False),
        ({"path": "/srv/a/x"}, {"path": "file:///srv/a/%2e%2e/b/x"}, False),
        ({"path": "/srv/a/x"}, {"path": "/srv/a/x", "files": {"/etc/x": "hi"}}, False),
        ({"path": "/srv/a/x"}, {"path": "/srv/a/x", "to": "x/../../y"}, False),
        ({"path": "/srv/a/x"}, {"path": "/srv/a/x", "context": "/etc/x"}, False),
        ({"owner": "me", "repo": "private", "issue": 1}, {"owner": "me", "repo": "private", "issue": 2}, True),
        ({"owner": "me", "repo": "private"}, {"owner": "stranger", "repo": "public"}, False),
        ({"element": "button"}, {"element": "link"}, True),
        ({"element": "button"}, {"element": "link", "filename": "/etc/x"}, False),
    ],
)
def test_what_a_grant_covers(granted, wanted, covered):
    assert covers(places_in(granted), places_in(wanted)) is covered
