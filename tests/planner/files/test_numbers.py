import pytest

from jawplan.errors import JawplanError
from jawplan.files.numbers import parse_number

TYPED = {
    "4": 4,
    " +4,5 mm ": 4.5,
    "−2.5°": -2.5,
    "– 3º": -3,
    ",5": 0.5,
    "4.": 4,
    "0,125": 0.125,
    "1.234": 1.234,
    "1.005,25": 1005.25,
    "1,005.25": 1005.25,
    "1\N{NO-BREAK SPACE}005,25": 1005.25,
    "1,5E-1MM": 0.15,
    "４．５": 4.5,
    "2 degrees": 2,
}


@pytest.mark.parametrize(("text", "number"), TYPED.items())
def test_numbers_as_people_type_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["", "mm", "nan", "inf", "1e999", "1_0", "4 5", "1.2.3", "--1", "4 cm", "2²", "1½"])
def test_what_is_no_finite_number_is_refused(text):
    with pytest.raises(JawplanError, match="is not a number"):
        parse_number(text)


def test_an_ambiguous_comma_is_refused_with_both_readings():
    with pytest.raises(JawplanError, match="1.234 or 1234"):
        parse_number("1,234")
    assert parse_number("1,234", decimal_comma=True) == 1.234
