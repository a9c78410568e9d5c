"""Whether a shell command plainly only reads, whichever shell runs it."""

import shlex

from gateway.effect.vocabulary import terms

_LIMIT = 2000
# Refused inside quotes too: cmd.exe, PowerShell and sh disagree about what quotes protect.
_SPECIAL = frozenset("$`<>(){}\\!^#&@")
_PATTERNS = frozenset("*?[")
# No option of these writes or starts another program.
_READERS = terms(
    """ls dir cat head tail wc pwd whoami id uname echo grep egrep fgrep stat du df which basename dirname realpath
    readlink cut tr nl tac cmp diff uptime free ps md5sum sha1sum sha256sum cd true"""
)
_GIT_READERS = terms("status log diff show blame ls-files ls-tree rev-parse rev-list shortlog")
_GIT_LISTING = terms("-a -r -v -vv --all --list --verbose --show-current")
# Programs that also have options which write or execute; only these options are taken for reading.
_OPTIONS = {
    "find": terms(
        """-name -iname -path -ipath -type -maxdepth -mindepth -size -mtime -mmin -newer -empty -print -print0 -not -o
        -a -and -or -prune -user -ls"""
    ),
    "sort": terms("-n -r -u -h -f -k -rn -nr -rh -hr"),
    "rg": terms("-i -n -l -c -w -v -F -S -A -B -C -t --files --hidden --type --ignore-case --line-number"),
    "tree": terms("-a -d -L -f"),
    "git": terms(
        """-- -s -b -p -n -w -r -u -sb --short --porcelain --branch --oneline --graph --all --stat --cached --staged
        --name-only --name-status --decorate --no-color --no-merges --since --until --author --grep --pretty --format
        --max-count --abbrev-ref --show-toplevel --numstat --follow --reverse"""
    ),
}
_BARE = {"date": terms("-u -I -R"), "hostname": terms("-f -s"), "uniq": terms("-c -d -u -i")}


def shell_reads(command: str) -> bool:
    """Whether this is one simple reading command, or several joined by `|`, `&&` or `;`."""
    command = command.strip()
    if len(command) > _LIMIT or not command.isprintable() or command.count("%") > 1:
        return False
    return all(map(_simple_command_reads, command.replace("&&", "|").replace(";", "|").split("|")))


def _simple_command_reads(command: str) -> bool:
    if not _SPECIAL.isdisjoint(command):
        return False
    try:
        program, *arguments = shlex.split(command)
    except ValueError:
        return False
    if program in _READERS:
        return True
    if program in _BARE:
        return _BARE[program].issuperset(arguments)
    if program not in _OPTIONS or _may_expand(command):
        return False
    if program == "git":
        if arguments[:1] in (["branch"], ["tag"], ["remote"]):
            return _GIT_LISTING.issuperset(arguments[1:])
        if not arguments or arguments[0] not in _GIT_READERS:
            return False
    options = [argument.partition("=")[0] for argument in arguments if argument.startswith("-")]
    return all(option in _OPTIONS[program] or option[1:].isdigit() for option in options)


def _may_expand(command: str) -> bool:
    """An unquoted pattern can match a file named like an option, such as `-delete`."""
    return any(
        not _PATTERNS.isdisjoint(word) and not (word[0] in "'\"" and word.find(word[0], 1) == len(word) - 1)
        for word in command.split()
    )
