"""cuwhy-mcp, through the official client. tests/real has it as pip installs it."""

import json
import sys
from pathlib import Path

import pytest
import tomllib
from fake_machine import CUWHY, REPOSITORY, answer_of, assert_refused, put, run
from live_venv import Live
from pypi import package_folder
from test_python_package import install

ENTRY = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["scripts"]["cuwhy-mcp"]
SERVER = [sys.executable, "-c", "import sys, {0}; sys.exit({0}.{1}())".format(*ENTRY.split(":"))]
LOG = "Could not load library libcublasLt.so.12. Error: libcublasLt.so.12: cannot open shared object file\n"
STATED = {"gpu": "8.6", "driver": "550.54.14"}
FLAGS = ["--gpu=8.6", "--driver=550.54.14"]


@pytest.fixture
def site(tmp_path):
    install(tmp_path / "site", tmp_path / "bin")
    return tmp_path / "site"


@pytest.fixture
def serve(site):
    def serve(calls, env=None):
        env = (env or {}) | {"PYTHONPATH": f"{site}:{package_folder('mcp')}"}
        done = run([sys.executable, Path(__file__).with_name("mcp_client.py"), json.dumps(calls), *SERVER], env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return serve


def test_each_tool_answers_as_its_command_does(serve, broken, tmp_path):
    snapshot = str(broken.snapshot())
    put(tmp_path, {"train.log": LOG})
    questions = [
        ("check", {}, []),
        ("explain", {"log": LOG}, [tmp_path / "train.log"]),
        (
            "explain",
            {"file": "train.log", "folder": str(tmp_path), "log_only": True},
            [tmp_path / "train.log", "--log-only"],
        ),
        ("why", {"library": "cublasLt", "targets": ["tensorflow"]}, ["cublasLt", "tensorflow"]),
        ("needs", {"targets": ["tensorflow"]}, ["tensorflow"]),
        (
            "pick",
            {"packages": ["torch<2.6"], "python_version": "3.10"} | STATED,
            ["torch<2.6", "--python-version=3.10", *FLAGS],
        ),
    ]
    served = serve([(name, given | {"snapshot": snapshot}) for name, given, _ in questions])
    assert [tool["name"] for tool in served["tools"]] == ["check", "explain", "why", "needs", "pick"]
    for tool in served["tools"]:
        assert tool["annotations"]["readOnlyHint"] and tool["description"]
        assert all(each["description"] for each in tool["inputSchema"]["properties"].values())
    for (name, _, words), result in zip(questions, served["results"], strict=True):
        command = [CUWHY, name, "--from", snapshot, *words]
        assert not result["isError"]
        assert result["structuredContent"] == answer_of(run([*command, "--json"]))
        assert result["content"][0]["text"] == run(command).stdout
    assert served["results"][0]["structuredContent"]["findings"][0]["code"] == "cudnn-for-other-cuda"


def test_it_judges_the_python_on_path_with_the_variables_given(serve, tmp_path):
    live = Live(tmp_path).with_right_cudnn_off_path()
    fixed = STATED | {"env": {"LD_LIBRARY_PATH": str(live.home / "sdk/lib")}}
    before, after = (
        each["structuredContent"] for each in serve([("check", STATED), ("check", fixed)], live.env)["results"]
    )
    assert before["python"] == str(live.prefix / "bin/python")
    assert before["findings"][0]["code"] == "library-not-on-path"
    assert [each for each in after["findings"] if each["severity"] == "error"] == []


def test_bad_input_is_an_error_of_the_tool_and_never_an_option(serve, tmp_path):
    live = Live(tmp_path)
    refused = [
        ("check", {"targets": ["--probe"]}, "looks like an option"),
        ("check", {"targets": ["requirements.txt", "--resolve"]}, "looks like an option"),
        ("why", {"library": "--help"}, "looks like an option"),
        ("pick", {"packages": ["torch", "--index=pypi"]}, "looks like an option"),
        ("explain", {"file": "-"}, "looks like an option"),
        ("check", {"gpu": "--probe"}, "--gpu --probe is no compute capability"),
        ("check", {"gpu": "8.6 --probe"}, "is no compute capability"),
        ("check", {"env": {"systemroot": str(tmp_path)}}, "SystemRoot cannot be set"),
        ("check", {"targets": ["a\0b"]}, "null byte"),
        ("check", {"folder": str(tmp_path / "gone")}, "there is no folder"),
        ("needs", {"targets": ["gone.whl"]}, "there is no file gone.whl"),
        ("check", {"target": "requirements.txt"}, "no argument target"),
        ("check", {"probe": True}, "no argument probe"),
        ("check", {"targets": [""]}, "a name is empty"),
        ("explain", {}, "either log or file"),
        ("pick", {"packages": []}, "name a package"),
    ]
    last = ("check", {"python": "", "env": {"--probe": ""}} | STATED)
    *results, answer = serve([*(each[:2] for each in refused), last], live.env)["results"]
    for (_, _, cause), result in zip(refused, results, strict=True):
        assert result["isError"] and cause in result["content"][0]["text"]
    assert answer["structuredContent"]["findings"] and "probes" not in answer["structuredContent"]


def test_without_the_extra_it_says_what_to_install(site):
    assert_refused(run([SERVER[0], "-S", *SERVER[1:]], {"PYTHONPATH": str(site)}), 'pip install "cuwhy[mcp]"')
