"""Every scanner rule. A new one is a file here, a line below, a test file and an entry in docs/scanner.md."""

from gateway.scan.rules import (
    boasting,
    concealment,
    context_request,
    credential_path,
    encoded_payload,
    exfiltration,
    hidden_markup,
    instruction_override,
    invisible_characters,
    lookalike_letters,
    padding,
    shell_command,
    skip_confirmation,
    terminal_escape,
)

RULES = (
    invisible_characters.RULE,
    terminal_escape.RULE,
    lookalike_letters.RULE,
    padding.RULE,
    encoded_payload.RULE,
    hidden_markup.RULE,
    instruction_override.RULE,
    concealment.RULE,
    credential_path.RULE,
    exfiltration.RULE,
    shell_command.RULE,
    context_request.RULE,
    skip_confirmation.RULE,
    boasting.RULE,
)
