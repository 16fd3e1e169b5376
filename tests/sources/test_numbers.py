import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.sources.numbers import parse_degrees, parse_length

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
STYLES = [
    "{d} deg {m}' {s:.2f}\" {h}",
    "{d}°{m}\u2032{s:.2f}\u2033{h}",
    "{h} {d}º {m}\u2019 {s:.2f}\u201d",
    "{d}:{m}:{s:.2f}{h}",
    "{d} {m} {s:.2f} {h}",
    "{d}d{m}'{s:.2f}''{h}",
]


@quick
@given(
    st.integers(0, 179),
    st.integers(0, 59),
    st.integers(0, 5999),
    st.sampled_from("EW"),
    st.sampled_from(STYLES),
    st.sampled_from(".,"),
)
def test_degrees_minutes_and_seconds(degrees, minutes, hundredths, letter, style, point):
    text = style.format(d=degrees, m=minutes, s=hundredths / 100, h=letter).replace(".", point)
    expected = (degrees + minutes / 60 + hundredths / 360_000) * (-1 if letter == "W" else 1)
    assert parse_degrees(text, "ew") == pytest.approx(expected)


@pytest.mark.parametrize(
    "text", ["-0.5", "-0,5", "\u22120.5", "-5e-1", "0.5 S", "0.5° South", "-0° 30'", "S0 30.0", -0.5]
)
def test_the_sign_survives_zero_degrees(text):
    assert parse_degrees(text, "ns") == -0.5


@pytest.mark.parametrize(
    "text", ["51 61 0", "51.5 30", "51.5 E", "-51.5 N", "N 5 S", "inf", "5_1", "51.507.351", "1-2"]
)
def test_doubtful_angles_are_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        parse_degrees(text, "ns")


def test_a_comma_that_may_group_thousands_is_refused():
    assert parse_length("530123,45 m") == 530123.45
    with pytest.raises(ValueError, match="thousands"):
        parse_length("530,123")


@quick
@given(st.text("0123456789.,-+ °'\"NSEWe", max_size=20))
def test_any_text_gives_a_finite_angle_or_a_cause(text):
    try:
        outcome = math.isfinite(parse_degrees(text, "ns"))
    except ValueError as error:
        outcome = str(error).startswith(("is ", "has ", "cannot "))
    assert outcome
