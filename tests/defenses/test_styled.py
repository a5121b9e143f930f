"""Mathematical letters in formulas and in prose. The sentences are model-written."""

import re

import pytest

from untamper import clean

ITALIC, BOLD, BOLD_ITALIC, FRAKTUR = 0x1D434, 0x1D400, 0x1D468, 0x1D56C


def styled(template, first):
    """The letters between braces, in the mathematical alphabet whose capital A is `first`."""
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    table = {ord(letter): first + index for index, letter in enumerate(letters)}
    return re.sub("{(.*?)}", lambda found: found[1].translate(table), template).replace("\U0001d455", "ℎ")


FORMULAS = [
    "We define {Profit = Revenue − Cost} for each of the four quarters.",
    "So {Gross Margin = Net Sales − Cost of Goods Sold}, where {Sales} and {Cost} are in euros.",
    "{Precision = TP/(TP + FP)} and {Recall = TP/(TP + FN)}, and the {score} is their mean.",
    "Take the{n} items of{X}, where{x}is small, and let {max}({a}, {b}) and {loss}({w}) be given.",
    "The ratio is {Speed}×{Time}, or {Distance}.",
]
PROSE = [
    "{The results of the study were clear to everyone who read them.}",
    "The {results} of the {study} were {clear} to all.",
    "The res{u}lts of the st{u}dy were cl{e}ar to all.",
    "{Mae'r plant yn mynd i'r ysgol bob bore gyda'u ffrindiau newydd.}",
    "{When the price of bread is} > {what people can pay, they will simply stop buying it from the shops in town.}",
    "{Welcome home} | {Great deals} | {Shop today}",
]


@pytest.mark.parametrize("alphabet", [ITALIC, BOLD, BOLD_ITALIC])
@pytest.mark.parametrize("template", FORMULAS)
def test_formulas_are_kept(template, alphabet):
    text = styled(template, alphabet)
    result = clean(text, "nfkc")
    assert (result.text, result.tampered) == (text, False)


@pytest.mark.parametrize("alphabet", [ITALIC, BOLD, FRAKTUR])
@pytest.mark.parametrize("template", PROSE)
def test_prose_is_folded_and_flagged(template, alphabet):
    result = clean(styled(template, alphabet), "nfkc")
    assert (result.text, result.tampered) == (re.sub("[{}]", "", template), True)


def test_a_formula_survives_beside_styled_prose():
    formula = styled(" We define {Profit = Revenue − Cost} here.", ITALIC)
    text = styled(PROSE[0], BOLD) + formula
    assert clean(text, "nfkc").text == PROSE[0].strip("{}") + formula


def test_an_operator_does_not_shelter_letters_that_are_never_mathematics():
    assert clean("ｐｒｏｆｉｔ = ⓢⓐⓛⓔⓢ − ｃｏｓｔ", "nfkc").text == "profit = sales − cost"
