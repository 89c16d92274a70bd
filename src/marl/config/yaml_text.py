"""YAML as people mean it: `1e-3` is a number, `010` is ten, and `None` is null.

A repeated key is an error.
"""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from marl.core.errors import UserError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 20_000  # counted with aliases expanded

NULL = "tag:yaml.org,2002:null"
NUMBERS = {
    "tag:yaml.org,2002:int": r"[-+]?[0-9]+(_[0-9]+)*$",
    "tag:yaml.org,2002:float": r"[-+]?([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$",
}
# Keys whose value is a name or a path, and so is text even if it looks like `2024` or `no`.
TEXT_KEYS = re.compile(r"extends|name|env\.id|train\.init|eval\.group|groups\..*\.policy")
# Python's tuples and infinities, which YAML takes for text. An outside environment cannot say so.
PYTHON = re.compile(r"\([-+\d\s.,e]*\)?|[-+]?(inf|nan)")
REPLACED = {*NUMBERS, "tag:yaml.org,2002:timestamp"}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012 (PyYAML's own class attribute)
        first: [entry for entry in entries if entry[0] not in REPLACED]
        for first, entries in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _Dumper(yaml.SafeDumper):
    """It knows the loader's numbers too, so it quotes text that would be read back as one."""


for _tag, _pattern in NUMBERS.items():
    for _kind in (_Loader, _Dumper):
        _kind.add_implicit_resolver(_tag, re.compile(_pattern), list("-+.0123456789"))
_Dumper.add_implicit_resolver(NULL, re.compile(f"(None|{PYTHON.pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
_Dumper.add_representer(
    list, lambda dumper, values: dumper.represent_sequence("tag:yaml.org,2002:seq", values, True)
)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES // 1024} KiB, the limit for a config.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def parse_value(text: str, key: str) -> Any:
    """A value from the command line, where `#` begins no comment."""
    text = text.strip()
    quoted = len(text) > 1 and text[0] == text[-1] in "'\""
    if TEXT_KEYS.fullmatch(key) and not quoted and text not in ("", "~", "null", "None"):
        return text
    value = parse_yaml(text, key, key)
    return text if isinstance(value, str) and not quoted and " #" in text else value


def parse_yaml(text: str, source: str, key: str = "", typed: bool = True) -> Any:
    """`source` names the text in messages, and `key` is its place in a config.

    Text that was not `typed` is marl's own, in which no word is Python's.
    """
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        _check(root, source, key, typed)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source}: {str(error).splitlines()[0]}.") from error
    except (KeyError, AttributeError, TypeError) as error:  # PyYAML's, for `!!bool maybe`
        raise UserError(f"{source}: a value does not fit its !!tag.") from error
    except RecursionError as error:
        raise UserError(f"{source} is nested more than {MAX_DEPTH} deep.") from error


def dump_yaml(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def show(value: Any) -> str:
    """A setting's value as one would type it."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)


def _check(root: yaml.Node, source: str, key_of_root: str, typed: bool) -> None:
    """Refuse what is too large or ambiguous, and mark the values of `TEXT_KEYS` as text."""
    pending, count = [(root, 0, key_of_root)], 0
    while pending:
        node, depth, place = pending.pop()
        if depth > MAX_DEPTH:
            raise UserError(f"{source} is nested more than {MAX_DEPTH} deep.")
        if (count := count + 1) > MAX_VALUES:
            raise UserError(f"{source} has more than {MAX_VALUES:,} values, aliases included.")
        is_bare = typed and isinstance(node, yaml.ScalarNode) and not node.style
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1, f"{place}[]") for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, child in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise UserError(f"{source}, line {line}: a key should be a plain name.")
                if key.value in lines:
                    first = lines[key.value]
                    raise UserError(
                        f"{source}, line {line}: '{key.value}' is also on line {first}."
                    )
                lines[key.value] = line
                pending.append((child, depth + 1, f"{place}.{key.value}".lstrip(".")))
        elif is_bare and node.value == "None":
            node.tag = NULL
        elif TEXT_KEYS.fullmatch(place) and node.tag != NULL:
            node.tag = "tag:yaml.org,2002:str"
        elif is_bare and "env.options" in place and PYTHON.fullmatch(node.value):
            raise UserError(
                f"{place}: YAML reads {node.value} as text. Write a list in [brackets], or a large"
                " number. If you mean the text, put it in quotes."
            )
