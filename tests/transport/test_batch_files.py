import sys

import pytest

from gateway.protocol.messages import ProtocolError
from gateway.transport.child import batch_line
from tests.support.wire import ScriptedServer


def test_what_cmd_would_act_on_is_quoted():
    line = batch_line([r"C:\Program Files\npx.cmd", "-y", "db://h?a=1&b=2", '{"a":"b|c"}', "C:\\my notes\\", ""])
    assert line == r'"C:\Program Files\npx.cmd" -y "db://h?a=1&b=2" "{""a"":""b|c""}" "C:\my notes\\" ""'
    with pytest.raises(ProtocolError, match="line break"):
        batch_line(["npx.cmd", "a\nb"])


@pytest.mark.skipif(sys.platform != "win32", reason="needs cmd.exe")
def test_a_batch_file_passes_its_arguments_on(wrap, tmp_path):
    folder = tmp_path / "this&that"
    folder.mkdir()
    server, launcher = ScriptedServer(folder), tmp_path / "launch.cmd"
    launcher.write_text(f'@"{sys.executable}" %*\n')
    server.command[0] = str(launcher)
    assert "read_note" in wrap(server).tool_names()
