"""PEP 440 and 508 on seeded random texts, with Python's packaging as the judge. scripts/test brings its release."""

import json
import random
from pathlib import Path

import pytest
from fake_machine import CUWHY, run
from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

CASES = 2000
TEXTS = {
    "sys_platform": ["linux", "win32", "darwin"],
    "platform_system": ["Linux", "Windows"],
    "platform_machine": ["x86_64", "aarch64", "AMD64"],
    "os_name": ["posix", "nt"],
    "extra": ["", "cuda12", "and-cuda", "And_Cuda"],
}
VERSIONS = {"python_version": ["3.9", "3.10", "3.13"], "python_full_version": ["3.9.18", "3.10.0", "3.13.1"]}


@pytest.fixture(params=range(2))
def dice(request):
    return random.Random(request.param)


def ask(questions):
    result = run([Path(CUWHY).with_name("describe_requirement")], input=json.dumps(questions))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_agrees(questions, judge, *outcomes):
    """`outcomes` must each be common, so that the cases do not all test one thing."""
    expected = [judge(each) for each in questions]
    assert [(each, a, b) for each, a, b in zip(questions, ask(questions), expected, strict=True) if a != b][:5] == []
    for outcome in outcomes:
        assert expected.count(outcome) > len(questions) / 50


def maybe(dice, text, chance=0.3):
    return text if dice.random() < chance else ""


def release(dice):
    return ".".join(dice.choice(["0", "1", "1", "2", "10"]) for _ in range(dice.randint(1, 3)))


def version(dice):
    """In normal form, and from few numbers, so that neighbours meet."""
    return (
        maybe(dice, "1!", 0.03)
        + release(dice)
        + maybe(dice, dice.choice(["a", "b", "rc"]) + dice.choice("01"))
        + maybe(dice, ".post" + dice.choice("01"), 0.2)
        + maybe(dice, ".dev" + dice.choice(["0", "1", "20261229123456789012345"]), 0.2)
        + maybe(dice, "+" + dice.choice(["cu121", "cpu", "9", "10", "cu121.1", "cu121.a"]), 0.2)
    )


def spelled(dice):
    """As people and old tools write them."""

    def part(*words):
        marks = ["", "", ".", "-", "_"]
        return maybe(dice, dice.choice(marks) + dice.choice(words) + dice.choice(marks) + dice.choice(["", "2", "007"]))

    text = maybe(dice, "v") + maybe(dice, "02!", 0.1) + maybe(dice, "0") + release(dice)
    text += part("a", "alpha", "B", "beta", "c", "RC", "pre", "preview") + (
        part("post", "rev", "r") or maybe(dice, "-3")
    )
    return text + part("dev", "DEV") + maybe(dice, dice.choice(["+CU121", "+a-b_01", "+1.x"])) + maybe(dice, " ")


def damaged(dice, text, letters, chance=0.3):
    if dice.random() > chance:
        return text
    at = dice.randrange(len(text) + 1)
    return text[:at] + maybe(dice, dice.choice(letters), 0.7) + text[at + dice.randint(0, 1) :]


def specifier(dice):
    def clause():
        relation = dice.choice(["==", "!=", "<", "<=", ">", ">=", "~=", "==="])
        operand = dice.choice([release(dice), release(dice), version(dice), release(dice) + ".*"])
        return relation + maybe(dice, " ") + operand

    return dice.choice([",", ", "]).join(clause() for _ in range(dice.choice([1, 1, 1, 2])))


def marker(dice, depth=2):
    if depth and dice.random() < 0.5:
        joined = f"{marker(dice, depth - 1)} {dice.choice(['and', 'or'])} {marker(dice, depth - 1)}"
        return f"({joined})" if dice.random() < 0.5 else joined
    name, values = dice.choice([*TEXTS.items(), *VERSIONS.items()])
    relations = ["==", "!=", "<", "<=", ">", ">=", "~="] if name in VERSIONS else ["==", "!=", " in ", " not in "]
    quote = dice.choice("'\"")
    sides = [name, quote + dice.choice(values) + quote]
    dice.shuffle(sides)
    return (maybe(dice, " ") + dice.choice(relations) + maybe(dice, " ")).join(sides)


def environment(dice):
    return {name: dice.choice(values) for name, values in (TEXTS | VERSIONS).items()}


def test_versions_are_read_and_normalized(dice):
    def judge(question):
        try:
            return str(Version(question["text"]))
        except InvalidVersion:
            return None

    texts = [damaged(dice, spelled(dice), ".-_+!ax1 ") for _ in range(CASES)]
    assert_agrees([{"kind": "version", "text": text} for text in texts], judge, None)


def test_versions_are_ordered(dice):
    def judge(question):
        one, other = Version(question["text"]), Version(question["other"])
        return (one > other) - (one < other)

    def near():
        text = version(dice)
        return dice.choice(["1", "1.0"]) + text[len(Version(text).base_version) :]

    questions = [{"kind": "order", "text": make(), "other": make()} for make in [near, lambda: version(dice)] * CASES]
    assert_agrees(questions, judge, -1, 0, 1)


def test_specifiers_allow_what_pip_allows(dice):
    def judge(question):
        try:
            return SpecifierSet(question["text"]).contains(question["version"], prereleases=True)
        except InvalidSpecifier:
            return None

    questions = [{"kind": "specifier", "text": specifier(dice), "version": version(dice)} for _ in range(5 * CASES)]
    assert_agrees(questions, judge, True, False, None)


def test_markers_are_evaluated(dice):
    def judge(question):
        try:
            return Marker(question["text"]).evaluate(question["environment"])
        except InvalidMarker:
            return None

    texts = [
        marker(dice) + maybe(dice, dice.choice([" and", " or (", " == 'x'", " and os == 'nt'"]), 0.1)
        for _ in range(CASES)
    ]
    questions = [{"kind": "marker", "text": text, "environment": environment(dice)} for text in texts]
    assert_agrees(questions, judge, True, False, None)


def test_a_marker_is_decided_only_where_an_unknown_variable_cannot_matter(dice):
    questions = []
    for _ in range(CASES):
        known = environment(dice)
        del known["platform_machine"]
        questions.append({"kind": "marker", "text": marker(dice), "environment": known})
    answers = ask(questions)
    for question, answer in zip(questions, answers, strict=True):
        machines = [question["environment"] | {"platform_machine": each} for each in TEXTS["platform_machine"]]
        if answer == "unknown":
            assert "platform_machine" in question["text"]
        else:
            assert {Marker(question["text"]).evaluate(each) for each in machines} == {answer}, question
    decided = [q for q, answer in zip(questions, answers, strict=True) if answer != "unknown"]
    assert "unknown" in answers and any("platform_machine" in each["text"] for each in decided)


def test_requirements_are_taken_apart(dice):
    def requirement():
        text = dice.choice(["torch", "nvidia_cudnn.CU12", "a", "cuda--toolkit", "-x", "x y"]) + maybe(dice, " ")
        text += maybe(dice, dice.choice(["[cuda12]", "[ cublas , And_Cuda ]", "[]", "[a,]", "[a"]))
        text += dice.choice(["", specifier(dice), f" ({specifier(dice)})", " @ https://example.org/a.whl;b "])
        return text + maybe(dice, dice.choice([";", " ; "]) + marker(dice), 0.5)

    def judge(question):
        try:
            parsed = Requirement(question["text"])
        except (InvalidRequirement, InvalidSpecifier):
            return None
        applies = not parsed.marker or parsed.marker.evaluate(question["environment"])
        extras = sorted(map(canonicalize_name, parsed.extras))
        return [canonicalize_name(parsed.name), extras, parsed.specifier, parsed.url or "", applies]

    def shape(answer):
        keys = ("name", "extras", "specifier", "url", "applies")
        return answer and [{"extras": sorted, "specifier": SpecifierSet}.get(k, lambda v: v)(answer[k]) for k in keys]

    # After ===, packaging takes a closing bracket or the next clause for a part of the version.
    texts = [text for text in (requirement() for _ in range(CASES)) if "===" not in text]
    questions = [{"kind": "requirement", "text": text, "environment": environment(dice)} for text in texts]
    expected = [judge(each) for each in questions]
    answers = map(shape, ask(questions))
    assert [(each, a, b) for each, a, b in zip(questions, answers, expected, strict=True) if a != b][:5] == []
    assert len(questions) / 10 < expected.count(None) < len(questions) * 0.8


def test_a_marker_of_endless_brackets_is_refused():
    text = "(" * 100_000 + "os_name == 'nt'" + ")" * 100_000
    assert ask([{"kind": "marker", "text": text, "environment": {}}]) == [None]
