import pytest

from gateway.scan import scan_definition, verdict


@pytest.fixture
def judge():
    """The verdict of one rule on a description. All examples in this folder are model-written."""

    def run(rule, description):
        return verdict(f for f in scan_definition({"name": "tool", "description": description}) if f.rule == rule)

    return run
