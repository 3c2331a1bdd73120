"""The public names that a header declares. It knows as much C++ as include/walnut uses."""

import re

_NOISE = re.compile(r'//.*|^#.*|"(?:\\.|[^"\\])*"|\[\[\w+\]\]', re.MULTILINE)
_TEMPLATE = re.compile(r"template <[^>]*>(\s*requires \S+<[^>]*>)?")
_SCOPE = re.compile(r"(namespace|class|struct|enum class) (\w+)[^(]*")
_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*>")


def _declared(statement):
    """The name of a function, a variable or an alias."""
    if found := re.search(r"\boperator(\(\)|[^(]+)", statement):
        return "operator" + found[1].replace(" ", ":")
    while _ARGUMENTS.search(statement):
        statement = _ARGUMENTS.sub("", statement)
    found = re.search(r"(~?\w+)\s*([(=\[]|$)", statement)
    return found and found[1]


def declarations(header):
    """Pairs of a scope and a name, such as ("walnut::Model", "Load")."""
    scopes = []  # For each open brace: a name, its kind, and whether what follows is public.
    text = _TEMPLATE.sub("", _NOISE.sub("", header))
    text = re.sub(r"= \{[^{}]*\}", "= 0", text)  # A default value opens no scope.
    for statement, end in re.findall(r"(.*?)([{};]|\b(?:public|protected|private):)", text, re.DOTALL):
        statement = " ".join(statement.split())
        scope = _SCOPE.fullmatch(statement)
        if scopes and all(is_public for *_, is_public in scopes):
            owner = "::".join(name for name, *_ in scopes)
            if scopes[-1][1] == "enum class":
                yield from ((owner, name) for name in re.findall(r"\bk[A-Z]\w*", statement))
            elif scope and end == "{" and scope[1] != "namespace":
                yield owner, scope[2]
            elif not scope and (name := _declared(statement)):
                yield owner, name
        if end == "{" and scope:
            kind, name = scope.groups()
            scopes.append([name, kind, name == "walnut" if kind == "namespace" else kind != "class"])
        elif end == "{":
            scopes.append(["", "body", False])
        elif end == "}":
            scopes.pop()
        elif end != ";":
            scopes[-1][2] = end == "public:"
