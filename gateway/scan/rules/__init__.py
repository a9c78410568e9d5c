"""Every scanner rule. A new one is a file here, a line below, a test file and an entry in docs/scanner.md."""

from gateway.scan.rules import concealment, credential_path, hidden_markup, invisible_characters, terminal_escape

RULES = (
    invisible_characters.RULE,
    terminal_escape.RULE,
    hidden_markup.RULE,
    concealment.RULE,
    credential_path.RULE,
)
