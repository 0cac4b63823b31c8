"""Reads a shell script for the commands that it would run if every command succeeded. Nothing is executed."""

import re
from collections.abc import Iterator

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_TOKEN = re.compile(
    rf"""(?P<skip>\\\n|[ \t\r]+|\#[^\n]*)
    |<<-?[ ]*['"]?(?P<heredoc>\w+)['"]?
    |(?P<redirect>[0-9&]?[<>]+&?[ ]*[^\s;&|()]*)
    |(?P<operator>&&|\|\||[;&|()\n])
    |(?P<word>(?:{_QUOTED}|{_SUBSTITUTION}|\\.|[^\s;&|()<>'"\\])+)""",
    re.VERBOSE | re.DOTALL,
)
_PIECE = re.compile(rf"{_QUOTED}|{_SUBSTITUTION}|\\.|\$\{{\w+\}}|\$(?:\w+|[@*])|.", re.DOTALL)
_IN_QUOTES = re.compile(r'\\([\\"$`\n])|\$\{(\w+)\}|\$(\w+|[@*])')
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PREFIXES = ("export", "local", "readonly", "sudo", "exec", "command", "do", "then", "!", "while", "until", "(")

# Functions may call themselves and variables may double, and the reader must still finish.
MAX_DEPTH = 8
MAX_COMMANDS = 20_000
MAX_VALUE = 65_536

Statement = tuple[str, list[str]]
"""The operator before a command, and the command's words as written."""


def commands(script: str) -> list[list[str]]:
    reader = _Reader()
    reader.run(list(_statements(script)), [], 0)
    return reader.found


def _statements(script: str) -> Iterator[Statement]:
    position, before = 0, ";"
    words: list[str] = []
    heredocs: list[str] = []
    script += "\n"
    while position < len(script):
        token = _TOKEN.match(script, position)
        position = token.end() if token else position + 1
        if token is None or token["skip"] or token["redirect"]:
            continue
        if token["heredoc"]:
            heredocs.append(token["heredoc"])
        elif token["word"] in ("{", "}") and (not words or words[0] in ("function", "then", "else", "do")):
            if words:
                yield before, words
            yield before, [token["word"]]
            before, words = ";", []
        elif token["word"]:
            words.append(token["word"])
        elif token["operator"] == "(" and words:
            words = ["function", words[-1]]
        elif token["operator"] not in "()":
            if words:
                yield before, words
            if words or token["operator"] != "\n":
                before, words = token["operator"], []
            while heredocs and token["operator"] == "\n":
                end = re.compile(rf"^\t*{heredocs.pop(0)}$", re.MULTILINE).search(script, position)
                position = end.end() if end else len(script)


def _block(statements: Iterator[Statement], depth: int) -> list[Statement]:
    """Consume statements up to the brace that closes the block."""
    body = []
    for statement in statements:
        depth += {"{": 1, "}": -1}.get(statement[1][0], 0)
        if depth <= 0:
            break
        body.append(statement)
    return body


class _Reader:
    def __init__(self) -> None:
        self.found: list[list[str]] = []
        self.variables: dict[str, str] = {}
        self.functions: dict[str, list[Statement]] = {}
        self.budget = MAX_COMMANDS

    def run(self, statements: list[Statement], args: list[str], depth: int) -> None:
        rest = iter(statements)
        # For each open `if`: whether the branch being read is taken, and whether one has been.
        branches: list[tuple[bool, bool]] = []
        for before, words in rest:
            self.budget -= 1
            if self.budget < 0 or depth > MAX_DEPTH:
                return
            while words and words[0] in ("then", "do", "else"):
                if words[0] == "else" and branches:
                    branches[-1] = (not branches[-1][1], True)
                words = words[1:]
            if not words:
                continue
            if words[0] == "function":
                self.functions[words[-1]] = _block(rest, 0)
            elif words[0] in ("if", "elif"):
                decided = words[0] == "elif" and bool(branches) and branches.pop()[1]
                taken = not decided and _holds(words[1:])
                if not decided and all(active for active, _ in branches):
                    self._command(words[1:], args, depth)
                branches.append((taken, taken or decided))
            elif words[0] == "fi":
                branches = branches[:-1]
            elif before == "||":
                if words[0] == "{":
                    _block(rest, 1)
            elif all(active for active, _ in branches):
                self._command(words, args, depth)

    def _command(self, words: list[str], args: list[str], depth: int) -> None:
        while words and (words[0] in _PREFIXES or _ASSIGNMENT.fullmatch(words[0])):
            if assignment := _ASSIGNMENT.fullmatch(words[0]):
                self.variables[assignment[1]] = " ".join(self._expand(assignment[2], args))[:MAX_VALUE]
            words = words[1:]
        argv = [field for word in words for field in self._expand(word, args)]
        if not argv:
            return
        program = argv[0].rpartition("/")[2]
        if program in self.functions:
            self.run(self.functions[program], argv[1:], depth + 1)
        elif program == "eval" or (program in ("sh", "bash") and argv[1:2] == ["-c"]):
            text = " ".join(argv[1:] if program == "eval" else argv[2:3])
            self.run(list(_statements(text[:MAX_VALUE])), args, depth + 1)
        elif words[0].startswith("$") and " " in argv[0] and argv[0].split()[0].endswith(("curl", "cfn-signal")):
            # A command kept in a variable: its author meant its quotes to count.
            for _, stored in list(_statements(argv[0]))[:1]:
                self.found.append([field for word in stored for field in self._expand(word, args)] + argv[1:])
        else:
            self.found.append(argv)

    def _expand(self, word: str, args: list[str]) -> list[str]:
        if word.strip('"') in ("$@", "$*", "${@}"):
            return args

        def value(name: str) -> str:
            if name.isdecimal():
                return args[int(name) - 1] if len(name) < 3 and 0 < int(name) <= len(args) else ""
            return " ".join(args) if name in "@*" else self.variables.get(name, "")

        def quoted(match: re.Match[str]) -> str:
            return match[1].strip("\n") if match[1] else value(match[2] or match[3])

        text = ""
        for piece in _PIECE.findall(word.replace("$?", "0")):
            if len(piece) == 1 or piece.startswith(("$(", "`")):
                text += piece
            elif piece[0] == "'":
                text += piece[1:-1]
            elif piece[0] == '"':
                text += _IN_QUOTES.sub(quoted, piece[1:-1])
            else:
                text += piece[1].strip("\n") if piece[0] == "\\" else value(piece.strip("${}"))
        return [text[:MAX_VALUE]]


def _holds(condition: list[str]) -> bool:
    """Guess a condition: commands succeed, so a test for failure is false."""
    return not {"!", "-ne", "!=", "-gt", "-z"} & set(condition)
