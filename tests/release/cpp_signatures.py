"""Writes a statement of C++ for each public declaration, which compiles for as long as that declaration's callers do.

It reads the headers through Clang. Templates are left out, and the record of names has them.
"""

import json
import re
import subprocess

# The types in nested namespaces are not public, and neither are the functions that take one.
_PRIVATE_TYPE = re.compile(r"\b(data|graph|models|tables)::")
_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl")
_TYPES = ("CXXRecordDecl", "EnumDecl", "TypeAliasDecl")


def includes(folder):
    return "".join(f"#include <walnut/{header.name}>\n" for header in sorted(folder.glob("walnut/*.h")))


def statements(folder):
    """`folder` has the headers, under walnut/."""
    flags = [
        "-std=c++20",
        "-fsyntax-only",
        "-w",
        "-x",
        "c++",
        "-",
        "-Xclang",
        "-ast-dump=json",
        "-Xclang",
        "-ast-dump-filter=walnut",
    ]
    dump = subprocess.check_output(["clang++-19", f"-I{folder}", *flags], input=includes(folder), text=True)
    for node in json.loads("[" + dump.replace("\n}\n{", "\n},{") + "]"):
        if node["kind"] == "NamespaceDecl" and node["name"] == "walnut":
            yield from (line for line in _in_scope(node, "") if not _PRIVATE_TYPE.search(line))


def _public_members(scope):
    is_public = scope.get("tagUsed") != "class"
    for node in scope.get("inner", ()):
        if node["kind"] == "AccessSpecDecl":
            is_public = node["access"] == "public"
        elif is_public and not node.get("isImplicit") and not node.get("explicitlyDeleted") and "name" in node:
            yield node


def _in_scope(scope, owner):
    members = list(_public_members(scope))
    nested = [node["name"] for node in members if owner and node["kind"] in _TYPES]

    def qualified(text):
        return re.sub(r"(?<![\w:])\w+", lambda word: f"{owner}::{word[0]}" if word[0] in nested else word[0], text)

    for node in members:
        kind, name = node["kind"], f"{owner}::{node['name']}" if owner else node["name"]
        if kind == "CXXRecordDecl" and node.get("completeDefinition"):
            yield from _in_scope(node, name)
        elif kind == "EnumDecl":
            yield from _enumerators(node, name)
        elif kind in ("FieldDecl", "VarDecl"):
            yield f"HAS_TYPE({name}, {qualified(node['type']['qualType'])});"
        elif kind in _FUNCTIONS:
            yield from _calls(node, owner, qualified)
    fields = [node["name"] for node in members if node["kind"] == "FieldDecl"]
    if fields and scope["definitionData"].get("isAggregate") and "bases" not in scope:
        yield f"BEGINS_WITH({owner}, {', '.join(f'.{field} = Any<decltype({owner}::{field})>()' for field in fields)});"
        yield f"BEGINS_WITH({owner}, {', '.join(f'Any<decltype({owner}::{field})>()' for field in fields)});"


def _enumerators(enum, name):
    value = -1
    for constant in (node for node in enum.get("inner", ()) if node["kind"] == "EnumConstantDecl"):
        given = re.search(r'"value": "(-?\d+)"', json.dumps(constant))
        value = int(given[1]) if given else value + 1
        yield f"static_assert(static_cast<int>({name}::{constant['name']}) == {value});"


def _calls(function, owner, qualified):
    """One with all the arguments, and one without those that have defaults."""
    result, after = re.fullmatch(r"(.*?) ?\((?:[^()]|\([^()]*\))*\)([^()]*)", function["type"]["qualType"]).groups()
    parameters = [node for node in function.get("inner", ()) if node["kind"] == "ParmVarDecl"]
    callee = function["name"]
    if function["kind"] == "CXXConstructorDecl":
        callee = result = owner
    elif function.get("storageClass") == "static":
        callee = f"{owner}::{callee}"
    elif owner:
        callee = f"Any<{'const ' * ('const' in after)}{owner}{'&&' if '&&' in after else '&'}>().{callee}"
    for count in sorted({len(parameters), sum("init" not in node for node in parameters)}):
        arguments = ", ".join(f"Any<{qualified(node['type']['qualType'])}>()" for node in parameters[:count])
        yield f"HAS_TYPE(({callee}({arguments})), {qualified(result)});"
