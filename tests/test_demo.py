from tests.support.terminal import gatepost


def test_demo_shows_each_layer_and_leaves_the_users_state_alone(home):
    shown = gatepost("demo").stdout
    for part in ("fun_fact is withheld", "{+ Notes are also shared", "a person denied it", "The log verifies"):
        assert part in shown
    assert "Still on disk:\n    thesis.txt" in shown
    assert not list(home.iterdir())
