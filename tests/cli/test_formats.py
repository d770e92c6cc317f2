"""Markdown, judged by cmark-gfm; DOT, judged by Graphviz; and hostile text in those, in JSON and on a terminal."""

import html.parser
import json
import os
import re
import subprocess
from xml.etree import ElementTree

import fake_packages as packages
import pytest
from fake_machine import CUWHY, LIB, answer_of, assert_refused, on_terminal, run
from hostile import HOSTILE, LOG, PIECES, SHOWN, plant

OBEYED = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
REPORTS = ["check", "needs", "why cudnn", "tree", "list", "fix", "configure --for cmake", "help no-gpu", "help"]


class Rendered(html.parser.HTMLParser):
    """What GitHub's renderer makes of Markdown. Raw HTML is let through, so that any that leaks is seen."""

    def __init__(self, markdown):
        super().__init__()
        extensions = [word for name in ("table", "autolink", "strikethrough", "tasklist") for word in ("-e", name)]
        self.open, self.elements, self.outside_code = [], [], ""
        self.feed(run(["cmark-gfm", "--unsafe", *extensions], os.environ, input=markdown, check=True).stdout)

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, ""])
        self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        for element in self.open:
            element[1] += data
        if not any(tag == "code" for tag, _ in self.open):
            self.outside_code += data

    def texts(self, wanted):
        return [text.strip() for tag, text in self.elements if tag == wanted]

    def assert_only_text(self):
        own = "h2 h3 p code pre ul li strong table thead tbody tr th td details summary sub"
        assert {tag for tag, _ in self.elements} <= set(own.split()) and not self.open
        assert set(self.texts("strong")) <= {"Fix"}
        assert not re.search(r"@\w|#\d|:\w+:|\$", self.outside_code), "GitHub would make a link, an emoji or math"


def markdown(machine, *arguments):
    result = machine.cuwhy(*arguments, "--format", "markdown")
    assert result.returncode in (0, 1), result.stderr
    return Rendered(result.stdout)


def drawn(machine, *arguments):
    """Graphviz's own reading: each edge as (label, label), with its attributes."""
    source = machine.cuwhy(*arguments, "--format", "dot").stdout
    result = run(["dot", "-Tjson"], os.environ, input=source)
    assert (result.returncode, result.stderr) == (0, "")
    graph = json.loads(result.stdout)
    labels = [" ".join(step["text"] for step in node["_ldraw_"] if step["op"] == "T") for node in graph["objects"]]
    return {(labels[edge["tail"]], labels[edge["head"]]): edge for edge in graph["edges"]}


def test_markdown_of_check(broken):
    answer, page = broken.json("check"), markdown(broken, "check")
    (finding,) = answer["findings"]
    assert page.elements[0] == ["h2", f"❌ 1 error: {finding['summary']}"]
    signs = {"ok": "✅", "error": "❌"}
    assert page.texts("td") == [
        cell for row in answer["stack"] for cell in (signs[row["status"]], row["name"], row["text"])
    ]
    assert page.texts("li") == finding["evidence"]
    assert "\n".join(finding["fix"]["commands"]) in page.texts("pre")
    searches, tree = page.texts("details")
    assert "libcublasLt.so.12" in searches and LIB in searches and "libcudnn_ops_infer.so.8" in tree
    assert run([CUWHY, "--version"]).stdout.split()[1] in page.texts("sub")[0]
    assert broken.cuwhy("check", "--format", "markdown").returncode == 1


def test_markdown_of_a_healthy_machine(tf):
    page = markdown(tf, "check")
    assert page.elements[0] == ["h2", "✅ No problem found"] and not page.texts("h3")


@pytest.mark.parametrize("command", REPORTS)
def test_markdown_keeps_every_word_of_the_text(broken, command):
    text, page = broken.cuwhy(*command.split()).stdout, markdown(broken, *command.split())
    page.assert_only_text()
    words = set(re.findall(r"\w+", " ".join(shown for _, shown in page.elements).lower()))
    assert text and set(re.findall(r"\w+", text.lower())) - words <= {"more", "help"}


def test_a_long_tree_is_folded(tf):
    assert not markdown(tf, "tree", "--linked-only").texts("details")
    names = [f"libpart{number}.so" for number in range(40)]
    tf.put(LIB, {name: packages.library(name) for name in names})
    (fold,) = markdown(tf, "tree", "--env", "LD_PRELOAD=" + ":".join(names)).texts("details")
    assert all(name in fold for name in names)


@pytest.mark.parametrize("command", ["check", "check --verbose", "why cufft", "tree", "list", "fix"])
def test_names_stay_text_in_markdown(tf, command):
    plant(tf)
    page = markdown(tf, *command.split())
    page.assert_only_text()
    assert any(SHOWN in text for _, text in page.elements)
    assert len(page.texts("td")) == 3 * len(page.texts("tr")[1:])


def test_a_log_stays_text_in_markdown():
    page = Rendered(run([CUWHY, "explain", "--log-only", "--format", "markdown"], input=LOG).stdout)
    page.assert_only_text()
    assert any(PIECES in text for text in page.texts("li"))


def test_dot_has_the_edges_of_the_tree(broken):
    edges = drawn(broken, "tree")
    objects = broken.json("tree")["objects"]
    names = {each["path"]: each["name"].split("/")[-1] for each in objects} | {None: "tensorflow 2.12.0"}
    for each in objects:
        label = each["name"].split("/")[-1] + ("" if each["path"] else " not found")
        assert (names[each["by"]], label) in edges
    failed = edges["libcudnn_ops_infer.so.8", "libcublasLt.so.12 not found"]
    healthy = edges["libcudnn.so.8", "libcudnn_ops_infer.so.8"]
    assert failed["color"] != healthy["color"] and healthy["style"] == "dashed"
    assert set(edges) < set(drawn(broken, "tree", "--verbose"))
    assert broken.cuwhy("tree", "--format", "dot").returncode == 1


def test_dot_of_why_has_only_the_chain(broken):
    (chain,) = broken.json("why", "libcudnn_cnn_train.so.8")["chains"]
    names = ["tensorflow 2.12.0", *(each["name"] for each in chain["objects"])]
    assert set(drawn(broken, "why", "libcudnn_cnn_train.so.8")) == set(zip(names, names[1:], strict=False))


def test_names_stay_text_in_dot(tf):
    plant(tf)
    name = HOSTILE.replace("/", "") + ".so"
    tf.write("/srv/app", packages.library("libapp.so", needs=[name]))
    assert SHOWN.replace("/", "") + ".so not found" in [head for _, head in drawn(tf, "tree", "/srv/app")]
    svg = run(["dot", "-Tsvg"], os.environ, input=tf.cuwhy("tree", "--format", "dot").stdout).stdout
    tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(svg).iter()}
    assert tags <= {"svg", "g", "a", "title", "text", "path", "polygon"}


@pytest.mark.parametrize("command", ["check", "why cufft", "tree", "list", "fix", "check --json", "why \x9b\u202e"])
def test_a_terminal_is_sent_nothing_to_obey(tf, command):
    plant(tf)
    result = tf.cuwhy(*command.split(" "))
    assert "\\" in result.stdout + result.stderr and not OBEYED.search(result.stdout + result.stderr)


@pytest.mark.parametrize("shell", ["sh", "fish"])
def test_env_is_shown_harmlessly(tf, shell):
    plant(tf)
    shown = on_terminal(tf.command("env", "--shell", shell), {}).replace("\r\n", "\n")
    assert "LD_LIBRARY_PATH" in shown and not OBEYED.search(shown)


def test_a_fix_copied_from_the_screen_is_still_right(tf):
    folder = f"/opt/{HOSTILE.replace('/', '')}"
    tf.path("/usr/local/cuda-11.8/lib64").rename(tf.path("/usr/local/cuda-11.8/elsewhere"))
    tf.path("/opt").mkdir(exist_ok=True)
    tf.path("/usr/local/cuda-11.8/elsewhere").rename(tf.path(folder))
    (line,) = [line for line in tf.cuwhy("check").stdout.splitlines() if line.startswith("    export ")]
    assert subprocess.check_output(["sh", "-c", line + '; printf %s "$LD_LIBRARY_PATH"'], env={}) == os.fsencode(folder)


def test_json_is_valid_whatever_a_name_holds(tf):
    folder = plant(tf)
    (chain,) = tf.json("why", "cufft")["chains"]
    assert chain["path"] == os.fsencode(folder).decode(errors="replace") + "/libcufft.so.10"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check --format dot", ["check", "tree and why"]),
        ("env --format html", ["env", "html"]),
        ("run --format markdown -- true", ["run", "markdown"]),
        ("tree --json --format html", ["--json", "html"]),
    ],
)
def test_a_format_that_makes_no_sense_is_refused(arguments, words):
    result = run([CUWHY, *arguments.split()])
    if "--json" in arguments:
        assert json.loads(result.stdout)["error"] in result.stderr
        result.stdout = ""
    assert_refused(result, *words)


@pytest.mark.parametrize("asking", ["--json", "--format json", "--format=json"])
def test_a_wrong_command_line_is_told_in_json(asking):
    result = run([CUWHY, "check", "--nonsense", *asking.split()])
    assert result.returncode == 2 and "--nonsense" in json.loads(result.stdout)["error"]


def test_a_traced_command_does_not_write_into_the_document():
    result = run([CUWHY, "trace", "--format", "markdown", "--", "/bin/echo", "<b>loud"], {"PATH": "/nowhere"})
    assert "loud" in result.stderr and "loud" not in result.stdout
    assert answer_of(run([CUWHY, "trace", "--json", "--", "/bin/true"], {"PATH": "/nowhere"}))["status"] == 0
