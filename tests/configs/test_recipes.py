from contextlib import suppress
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc import InputError, load_recipe
from streetloc.configs.recipes import parse_recipe, recipe_names


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return load_recipe(tmp_path / "mine.toml")

    return write_and_load


@pytest.mark.parametrize("name", recipe_names())
def test_shipped_recipes_survive_being_stored(name):
    recipe = load_recipe(name)
    assert recipe.name == name
    assert parse_recipe(asdict(recipe), "manifest") == recipe


def test_the_papers_variants_differ_only_in_their_filter():
    filters = {name: load_recipe(name).filter for name in ("delf", "baf", "baf2")}
    assert [(f.keep, f.threshold) for f in filters.values()] == [
        ("all", -0.5),
        ("building", -0.5),
        ("building", 0),
    ]
    assert len({load_recipe(name).features for name in filters}) == 1


def test_a_file_saved_on_windows_changes_only_what_it_names(load):
    recipe = load('extends = "paper"\r\n[verify]\r\ngrid = 3\r\n', "utf-8-sig")
    assert (recipe.name, recipe.verify.grid, recipe.verify.trials) == ("mine", 3, 1000)


def test_files_are_found_beside_the_recipe(load, tmp_path):
    (tmp_path / "weights").mkdir()
    assert load('features.model = "weights"').features.model == str(tmp_path / "weights")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[verify]\ngird = 3", "unknown setting verify.gird; did you mean grid?"),
        ("[features]\nblok = 3", "unknown setting features.blok; did you mean block?"),
        ("[filters]\nkeep = 'all'", "unknown setting filters; did you mean filter?"),
        ("extend = 'paper'", "did you mean extends?"),
        ("extends = 'papre'", "did you mean paper?"),
        ("[verify]\ngrid = 7", "verify.grid: Input should be less than or equal to 3"),
        ("[verify]\ngrid = true", "verify.grid: Input should be a valid integer"),
        ("[filter]\nthreshold = nan", "filter.threshold"),
        ("[local]\ncode_bytes = 7", "code_bytes must divide"),
        ("[verify\n", "not a UTF-8 TOML file"),
        ("#" * 70_000, "at most 65,536 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(InputError) as error:
        load(text)
    assert message in str(error.value)


def test_a_mistyped_name_suggests_the_recipe():
    with pytest.raises(InputError, match="did you mean accurate"):
        load_recipe("acurate")


KEYS = [
    (section, key)
    for section, part in asdict(load_recipe("default")).items()
    if isinstance(part, dict)
    for key in part
]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(KEYS),
    st.one_of(st.integers(-5, 300), st.floats(), st.text(max_size=4), st.lists(st.booleans())),
)
def test_any_value_is_kept_or_refused(where, value):
    values = asdict(load_recipe("default"))
    values[where[0]][where[1]] = value
    with suppress(InputError):
        assert asdict(parse_recipe(values, "test"))[where[0]][where[1]] == (
            tuple(value) if isinstance(value, list) else value
        )
