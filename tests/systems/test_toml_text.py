"""System files as they are pasted and mistyped, and ones whose words have no end."""

from pathlib import Path

import pytest

from chaoskit import InputError, systems

PLAIN = 'start = { x = 1 }\n[equations]\nx = "-2*x"\n'


def load(text, name="s.toml"):
    Path(name).write_text(text, "utf-8")
    return systems.load(name)


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u2009", "\u3000", " \u200b", "\ufeff "])
def test_an_unusual_space_is_a_space(space):
    spaced = PLAIN.replace("*", " * ").replace(" ", space)
    assert load(spaced).rhs == load(PLAIN).rhs


def test_a_file_may_be_pasted_with_its_fences():
    assert load(f"```toml\n{PLAIN}```\n").rhs == load(PLAIN).rhs


def test_a_key_needs_no_quotes_anywhere_and_a_formula_gets_none():
    system = load('start = { θ = 1, ω = 2 }\n[equations]\nθ = "ω" # θ = "\nω = """\nθ == 1"""\n')
    assert system.defaults == {"θ": 1, "ω": 2}
    assert system.definition["equations"]["ω"] == "θ == 1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace('"-2*x"', "“-2*x”"), "straight quote"),
        (PLAIN.replace('"', ""), "need quotes"),
        (PLAIN.replace("1", "pi/2"), "need quotes"),
        (PLAIN.replace("1", "−1"), "U\\+2212, minus sign"),
        (PLAIN + "[parameters]\nk = 1,5\n", "Decimals take a point"),
        (PLAIN.replace("1", "1, y = 2"), "y has a value under .start., but no equation"),
        (PLAIN + 'x = "1"\n', r"overwrite a value \([^)]*\)\.$"),
    ],
)
def test_the_reason_fits_the_fault(text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


LONG = 300_000  # at which a quadratic scan would take many minutes
ENDLESS = {
    "word": ("θ" * LONG, "not valid TOML"),
    "key": ("θ" * LONG + " = 1", "Unknown key"),
    "dotted key": ("a." * LONG + "a = 1", "nested too deeply"),
    "brackets": ("a = " + "{ a.a = " * 200 + "1" + "}" * 200, "nested too deeply"),
    "quotes": ('"""\\' * (LONG // 4), "not valid TOML"),
    "digits": (PLAIN.replace("1", f'"{"1" * LONG}x"'), "must be a number"),
    "spaces": (PLAIN.replace("1", f'"1{" " * LONG}x"'), "must be a number"),
    "accents": (PLAIN.replace("*x", "*x" + "\u0301\u0323" * (LONG // 2)), "out of place"),
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_word_is_refused_in_a_short_message(kind):
    text, cause = ENDLESS[kind]
    with pytest.raises(InputError, match=cause) as refusal:
        load(text)
    assert len(str(refusal.value)) < 400


def test_endless_xml_declarations_are_refused():
    with pytest.raises(InputError, match="not valid XML"):
        load("<?xml " * LONG, "r.urdf")
