"""Reading and checking recipes."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from streetloc.configs import settings
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError

MAX_FILE_BYTES = 64 * 1024
_SHIPPED = Path(__file__).parent

FILE_KEYS = frozenset({"model", "head", "global_model", "classifier"})
"""The settings that may name a file or folder."""


def recipe_names() -> list[str]:
    """List the recipes that ship with the package."""
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


def load_recipe(recipe: str | Path | Recipe) -> Recipe:
    """Read a shipped recipe by name, or a TOML file that changes one."""
    if isinstance(recipe, Recipe):
        return recipe
    if recipe in recipe_names():
        return parse_recipe({**_shipped(str(recipe)), "name": recipe}, str(recipe))
    path = Path(recipe)
    if not path.is_file():
        raise InputError(f"{recipe}: no such recipe or file{_nearest(str(recipe), recipe_names())}")
    changes = _read(path)
    base = changes.pop("extends", "default")
    if base not in recipe_names():
        raise InputError(f"{path}: extends the unknown recipe {base!r}{_nearest(str(base), recipe_names())}")
    _anchor_paths(changes, path.parent)
    return parse_recipe({"name": path.stem, **_merge(_shipped(base), changes)}, str(path))


def parse_recipe(values: Mapping[str, Any], origin: str) -> Recipe:
    """Check a recipe's values; `origin` names their source in messages."""
    try:
        return _adapter().validate_json(
            json.dumps(_with_global_model(_upgraded(values)), default=str), strict=True
        )
    except ValidationError as invalid:
        errors = invalid.errors()
    unknown = [error for error in errors if error["type"] == "unexpected_keyword_argument"]
    error = (unknown or errors)[0]
    where = [str(part) for part in error["loc"]]
    key = ".".join(where[:1] + where[1:][-1:])
    if unknown:
        raise InputError(f"{origin}: unknown setting {key}{_nearest(where[-1], _known_keys(values, where))}")
    raise InputError(f"{origin}: {key or 'recipe'}: {error['msg']}")


def _upgraded(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Read `[verify]` as format 1 indexes store it too: with `looks`, and without later keys."""
    verify, search = values.get("verify"), values.get("search")
    if not isinstance(verify, dict) or not isinstance(search, dict):
        return values
    votes = search.get("kind") == "votes"
    verify = {"matcher": "mutual" if votes else "distinctive", "second_look": 0 if votes else 4} | verify
    verify = {
        key: value for key, value in verify.items() if key not in ("calibration", "together_calibration")
    }
    if "looks" in verify:
        verify["scales"] = verify.pop("looks")
    return {**values, "verify": verify}


def _with_global_model(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Read `features.global_model` as the short form of a `[global_descriptor]` section."""
    if not isinstance(values.get("features"), dict):
        return values
    features = dict(values["features"])
    model = features.pop("global_model", "")
    section = {} if model == "" else {"global_descriptor": {"kind": "model", "model": model}}
    return {**values, "features": features, **section}


@cache
def _adapter() -> TypeAdapter[Recipe]:
    Recipe.__pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)  # type: ignore[attr-defined]
    return TypeAdapter(Recipe)


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: a recipe may have at most {MAX_FILE_BYTES:,} bytes")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"{path}: not a UTF-8 TOML file: {error}") from None


def _shipped(name: str) -> dict[str, Any]:
    values = _read(_SHIPPED / f"{name}.toml")
    return _merge(_shipped(values.pop("extends")), values) if "extends" in values else values


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`. A section of another `kind` shares no settings with the one it replaces."""
    merged = {**base, **changes}
    for key, new in changes.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(new, dict) and new.get("kind") in (None, old.get("kind")):
            merged[key] = {**old, **new}
    return merged


def _anchor_paths(changes: dict[str, Any], folder: Path) -> None:
    """Make the files that a recipe names relative to it, and not to the working directory."""
    for section in filter(lambda value: isinstance(value, dict), changes.values()):
        for key in section.keys() & FILE_KEYS:
            if (named := folder / str(section[key])).exists():
                section[key] = str(named.resolve())


def _known_keys(values: Mapping[str, Any], where: list[str]) -> list[str]:
    """List the keys of the section that holds `where`, which is the one sharing most keys with it."""
    present = set(values[where[0]] if len(where) > 1 else values)
    sections = ({f.name for f in fields(kind)} for kind in vars(settings).values() if is_dataclass(kind))
    return sorted(
        max(sections, key=lambda keys: len(keys & present)) | ({"extends"} if len(where) == 1 else set())
    )


def _nearest(word: str, choices: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    return f"; did you mean {close[0]}?" if close else f"; choose from {', '.join(choices)}"
