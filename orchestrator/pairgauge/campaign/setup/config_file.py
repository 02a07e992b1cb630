"""Reading a campaign file, with errors that name the line and the remedy."""

import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from pairgauge.campaign.config.model import Config, Name, file_model
from pairgauge.errors import InputError, suggestion
from pairgauge.estimators import DEFAULT_ESTIMATOR, ESTIMATORS
from pairgauge.text import check_text, mended

if TYPE_CHECKING:
    from pairgauge.campaign.platform import PlatformType

MAX_BYTES = 200_000
MAX_VALUES = 20_000
MAX_DEPTH = 10
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
# Text that is copied from a web page brings these, and YAML does not take them for spaces.
_NO_BREAK_SPACE = re.compile(r"^[ -]*\xa0|\w:\xa0", re.MULTILINE)
# A line's indent, its key, and its value if that could be a name.
_KEY_LINE = re.compile(
    r"""^([ \t]*)["']?(\w+)["']?:(?: +["']?(\w[\w .-]{0,63}?)["']?,? *+(?:#.*)?$)?""", re.MULTILINE
)
Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)


class _Named(BaseModel):
    name: Name


def read_config(path: Path, platform_type: "PlatformType", started: bool = False) -> Config:
    """A campaign that has `started` must go on, so faulty characters are mended, not refused."""
    file = _File(path)
    values = file.writable(file.values, started)
    estimator = str(values.get("estimator"))
    model = file_model(estimator if estimator in ESTIMATORS else DEFAULT_ESTIMATOR)
    config = Config(**dict(file.validated(model, values)))
    try:
        options = platform_type(config.platform.kind).Options
    except InputError as error:
        raise InputError(f"{file.place(('platform', 'kind'))}: {error}") from None
    section = file.validated(options, config.platform.model_dump(), "platform").as_section()
    return config.model_copy(update={"platform": section})


def read_name(path: Path) -> str:
    """The name alone, so that a campaign can be stopped whatever else is wrong with its file."""
    try:
        file = _File(path)
    except InputError:
        keys = _KEY_LINE.findall(_text(path))
        names = {value for indent, key, value in keys if (indent, key) == (keys[0][0], "name")}
        if len(names) != 1 or "" in names:
            raise
        return str(names.pop())
    return file.validated(_Named, file.values).name


def _text(path: Path) -> str:
    """For a look at a file that YAML cannot read."""
    is_small = path.is_file() and path.stat().st_size <= MAX_BYTES
    return path.read_text("utf-8-sig", "replace") if is_small else ""


class _File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Location, int] = {}
        try:
            self.values = _plain(path, _compose(path), (), self._lines)
        except InputError:
            self._blame_spaces()
            raise
        if not isinstance(self.values, dict):
            self._blame_spaces()
            raise InputError(
                f"{path} is not a campaign file. `pairgauge init DIR` writes one to copy."
            )

    def validated(self, model: type[Model], values: Any, *section: str) -> Model:
        try:
            return model.model_validate(values, context={"folder": self._path.parent})
        except ValidationError as invalid:
            self._blame_spaces()
            # A misspelt key also makes the right one missing, so it is the better thing to report.
            error = min(invalid.errors(), key=lambda error: error["type"] not in _UNKNOWN_KEY)
            where = (*section, *error["loc"])
            problem = _explain(model, ".".join(map(str, where)), error)
            raise InputError(f"{self.place(where)}: {problem}") from None

    def writable(self, value: Any, mend: bool, where: Location = ()) -> Any:
        if isinstance(value, dict):
            return {key: self.writable(part, mend, (*where, key)) for key, part in value.items()}
        if isinstance(value, list):
            return [self.writable(part, mend, (*where, n)) for n, part in enumerate(value)]
        if value and not mend:
            check_text(f"{self.place(where)}: {'.'.join(map(str, where))}", value)
        return value and mended(value)

    def _blame_spaces(self) -> None:
        """A no-break space where YAML needs a plain one causes errors far from itself."""
        text = _text(self._path)
        if found := _NO_BREAK_SPACE.search(text):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(
                f"{self._path}, line {line}: there is a no-break space (U+00A0). Replace each "
                "with a plain space."
            ) from None

    def place(self, where: Location) -> str:
        """The line of this key or, if it is missing, of the section that should have it."""
        known = next(where[:n] for n in range(len(where), -1, -1) if where[:n] in self._lines)
        return f"{self._path}, line {self._lines[known]}"


def _compose(path: Path) -> Node | None:
    if not path.is_file():
        raise InputError(f"There is no campaign file {path}. `pairgauge init DIR` writes one.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, too large for a campaign file.")
    yaml = YAML(typ="base", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        node: Node | None = yaml.compose(path.read_bytes())
    except MarkedYAMLError as error:
        raise InputError(
            f"{path}, line {error.problem_mark.line + 1}: {error.problem}. "
            "Indent with spaces, and put quotes around text that holds ': ' or '#'."
        ) from None
    except YAMLError:
        raise InputError(f"{path} is not plain text in UTF-8. Save it as UTF-8.") from None
    return node


def _plain(path: Path, node: Node | None, where: Location, lines: dict[Location, int]) -> Any:
    """Scalars stay as typed, so 007 and 0.30 keep their digits until a field gives them a type."""
    if node is None:
        return None
    lines.setdefault(where, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES or len(where) > MAX_DEPTH:
        raise InputError(f"{path} nests or repeats values far more than a campaign file needs.")
    if isinstance(node, ScalarNode):
        # JSON, which is also YAML, escapes an emoji as two halves.
        text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return None if not node.style and text in ("", "~", "null") else text
    if not isinstance(node, MappingNode):
        return [_plain(path, child, (*where, n), lines) for n, child in enumerate(node.value)]
    mapping = {}
    for key, child in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if (*where, name) in lines:
            raise InputError(f"{path}, line {line}: {name!r} is given twice. Keep one of them.")
        lines[*where, name] = line
        value = _plain(path, child, (*where, name), lines)
        if value is not None:
            mapping[name] = value
        elif name[:1].isdigit():  # Between braces, YAML reads 0,30 as a 0 and then a key 30.
            raise InputError(
                f"{path}, line {line}: write numbers with a decimal point and no comma."
            )
        elif child.value == "":  # A limit that was left blank must not mean no limit.
            dotted = ".".join(map(str, (*where, name)))
            raise InputError(
                f"{path}, line {line}: {dotted} has no value. Give one, in quotes if it starts "
                "with '#', or remove the key."
            )
    return mapping


def _explain(model: type[BaseModel], name: str, error: ErrorDetails) -> str:
    match error["type"]:
        case kind if kind in _UNKNOWN_KEY:
            return f"unknown key {name!r}.{_nearest_key(model, error['loc'])}"
        case "missing":
            return f"{name} is missing. Add it."
        case "model_type" | "dataclass_type":
            return f"{name} must be a section with keys of its own, like {name}: {{key: value}}."
        case "value_error":
            return f"{name}: {error['msg'].removeprefix('Value error, ').rstrip('.')}.".lstrip(": ")
    return f"{name} is {str(error['input'])[:80]!r}. {error['msg']}."


def _nearest_key(model: type[BaseModel], location: Location) -> str:
    for part in location[:-1]:
        if isinstance(part, str):
            model = next(_models(model.model_fields[part].annotation))
    keys = [field.name for field in fields(model)] if is_dataclass(model) else [*model.model_fields]
    return suggestion(str(location[-1]).lower(), keys) or f" The keys here are {', '.join(keys)}."


def _models(annotation: Any) -> Iterator[Any]:
    if isinstance(annotation, type) and (
        issubclass(annotation, BaseModel) or is_dataclass(annotation)
    ):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)
