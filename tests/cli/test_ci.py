"""What CI uses: --ignore, --strict, [tool.cuwhy], several files, --format github, the hook and the action."""

import codecs
import os
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from fake_machine import CUWHY, REPOSITORY, answer_of, assert_refused, put, run
from live_venv import Live
from pypi import package_folder

STATED = ["--gpu=8.6", "--driver=570.86.15", "--python-version=3.11"]
TABLE = '[tool.cuwhy]\ngpu = "8.6"\ndriver = "570.86.15"\npython-version = "3.11"\n'
SOUND = "torch==2.5.1\ntorchvision==0.20.1\n"
MISMATCHED = "torch==2.5.1\ntorchvision==0.22.0\n"
WARNED = "torch==2.1.2\n"  # NumPy 2 would come along
FOR_CUDA_13 = "torch==2.14.0\n"
DOCKERFILE = "FROM python:3.11\n\nRUN pip install torch==2.5.1 torchaudio==2.7.0\n"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    return tmp_path / "project"


def check(project, files, *arguments, env=None):
    put(project, files)
    return run([CUWHY, "check", *arguments], env, cwd=project)


def codes(result, key="findings"):
    return [each["code"] for each in answer_of(result).get(key, []) if each["severity"] != "note"]


def annotations(log):
    """As the runner reads them."""
    found, stop = [], None
    for line in re.split(r"\r\n|\r|\n", log):
        command = re.fullmatch(r"\s*::([^ :]+) ?(.*?)::(.*)", line)
        if stop:
            stop = None if command and command[1] == stop else stop
        elif command and command[1] == "stop-commands":
            stop = command[3]
        elif command:
            properties = dict(map(unquote, each.split("=", 1)) for each in command[2].split(","))
            found.append({"kind": command[1], "message": unquote(command[3])} | properties)
        else:
            assert "##[" not in line
    return found


def places(log):
    return [(each["kind"], each["file"], each["line"]) for each in annotations(log) if each["kind"] != "notice"]


def test_an_ignored_finding_is_counted_and_does_not_fail(broken):
    assert broken.cuwhy("check", "--ignore", "no-gpu").returncode == 1
    flags = ["--ignore", "cudnn-for-other-cuda", "--ignore", "no-gpu"]
    result = broken.cuwhy("check", *flags)
    assert result.returncode == 0 and "1 finding was ignored: cudnn-for-other-cuda." in result.stdout
    assert "error[" not in result.stdout and "cuwhy fix" not in result.stdout
    result = broken.cuwhy("check", *flags, "--json")
    assert (codes(result), codes(result, "ignored")) == ([], ["cudnn-for-other-cuda"])


def test_advice_does_not_count_on_the_edit_of_an_ignored_finding(project):
    files = {"r.txt": FOR_CUDA_13}
    flags = ["r.txt", "--gpu=6.1", "--driver=570.86.15", "--python-version=3.11", "--json"]
    first, second = answer_of(check(project, files, *flags))["findings"][:2]
    assert first["edits"] and not second["edits"]
    left = answer_of(check(project, files, *flags, "--ignore", first["code"]))["findings"][0]
    assert left["code"] == second["code"] and left["edits"]


def test_strict_fails_on_a_warning(project):
    files = {"r.txt": WARNED, "sound.txt": SOUND}
    assert check(project, files, "r.txt", *STATED).returncode == 0
    result = check(project, files, "r.txt", *STATED, "--strict")
    assert result.returncode == 1 and "a warning fails it too" in result.stdout
    assert check(project, files, "r.txt", *STATED, "--strict", "--ignore=no-gpu,numpy-mismatch").returncode == 0
    assert check(project, files, "sound.txt", *STATED, "--strict").returncode == 0


def test_strict_fails_on_a_machine_without_a_gpu(bare):
    bare.venv()
    bare.tensorflow()
    assert codes(bare.cuwhy("check", "--json")) == ["no-gpu"]
    assert [bare.cuwhy("check", *flags).returncode for flags in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--ignore", "driver-to-old"], "did you mean driver-too-old?"),
        (["r.txt", "--ignore", "E501"], "no finding code E501"),
        (["--strict", "--no-strict"], "not both"),
        (["r.txt", "torch"], "torch is not a project's file"),
        (["gone.txt"], "there is no file gone.txt"),
        (["r.txt", "r.txt", "--format=html"], "one file at a time"),
    ],
)
def test_a_wrong_command_line_is_refused(project, arguments, cause):
    assert_refused(check(project, {"r.txt": SOUND}, *arguments), cause)


def test_the_table_states_the_hardware_and_the_command_line_wins(project):
    files = {"pyproject.toml": TABLE, "app/pyproject.toml": "[project]\n", "app/r.txt": FOR_CUDA_13}
    result = check(project, files, "app/r.txt", "--json")
    assert codes(result) == ["driver-too-old"]
    assert f"{project}/pyproject.toml sets gpu, driver and python-version." in answer_of(result)["remarks"][-1]
    assert codes(check(project, files, "app/r.txt", "--json", "--driver=580.95.05")) == []


@pytest.mark.parametrize(
    ("settings", "flags", "status"),
    [
        ("", [], 0),
        ("strict = true", [], 1),
        ("strict = true", ["--no-strict"], 0),
        ("strict = false", ["--strict"], 1),
        ('strict = true\nignore = ["numpy-mismatch"]', [], 0),
        ('strict = true\nignore = ["numpy-mismatch"]', ["--ignore=no-gpu"], 1),
    ],
)
def test_the_table_says_what_fails(project, settings, flags, status):
    saved_on_windows = codecs.BOM_UTF8 + (TABLE + settings).replace("\n", "\r\n").encode()
    assert check(project, {"pyproject.toml": saved_on_windows, "r.txt": WARNED}, "r.txt", *flags).returncode == status


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('ignore = ["no-gpus"]', "did you mean no-gpu?"),
        ("gpu = 8.6", "gpu takes text in quotes"),
        ('gpu = "Voodoo"', ": gpu Voodoo is no compute capability"),
        ('driver = "12.4"', "no driver version"),
        ('python-version = "3"', "no version of Python 3"),
        ('strict = "yes"', "true or false"),
        ("stricter = true", "no key stricter"),
        ("strict =", "line 2"),
    ],
)
def test_a_wrong_table_is_refused(project, settings, cause):
    files = {"pyproject.toml": f"[tool.cuwhy]\n{settings}\n", "r.txt": SOUND}
    assert_refused(check(project, files, "r.txt"), f"{project}/pyproject.toml", cause)


def test_files_that_are_not_meant_for_cuwhy_do_not_count(project):
    put(project.parent, {"pyproject.toml": "[tool.cuwhy]\nstrict = true"})
    assert check(project, {"pyproject.toml": "[broken # cuwhy", "r.txt": WARNED}, "r.txt", *STATED).returncode == 0


def test_an_installed_environment_takes_the_tables_policy_but_not_its_hardware(tmp_path):
    live = Live(tmp_path)
    faults = codes(live.cuwhy("check", "--json"))
    assert "library-missing" in faults
    put(tmp_path, {"pyproject.toml": TABLE + f"ignore = {faults}"})
    result = live.cuwhy("check", "--json")
    assert (result.returncode, codes(result, "ignored")) == (0, faults)
    assert "570.86.15" not in result.stdout


def test_another_machine_is_judged_without_stray_settings(broken, project):
    stray = {"pyproject.toml": TABLE + 'ignore = ["cudnn-for-other-cuda", "companion-mismatch"]', "r.txt": MISMATCHED}
    put(broken.root, stray)
    for machine in (broken.command("check")[2:], ["--from", broken.snapshot()]):
        assert codes(check(project, stray, *machine, "--json")) == ["cudnn-for-other-cuda"]
        named = check(project, stray, *machine, project / "r.txt", "--json")
        assert codes(named, "ignored") == ["companion-mismatch"] and "570.86.15" not in named.stdout


def test_several_files_are_each_judged_by_their_own_project(project):
    files = {"a/r.txt": MISMATCHED, "b/r.txt": MISMATCHED, "Dockerfile": DOCKERFILE, "sound.txt": SOUND}
    names = list(files)
    files["b/pyproject.toml"] = '[tool.cuwhy]\nignore = "companion-mismatch"'
    result = check(project, files, *names, *STATED, "--json")
    errors = [each["path"] for each in answer_of(result)["findings"] if each["severity"] == "error"]
    assert (result.returncode, errors) == (1, [f"{project}/a/r.txt", f"{project}/Dockerfile"])
    assert codes(result, "ignored") == ["companion-mismatch"]
    assert re.findall(r"==> (.*) <==", check(project, files, *names, *STATED).stdout) == names


def test_a_nearer_table_replaces_only_its_own_keys(project):
    files = {"pyproject.toml": TABLE, "sub/pyproject.toml": "[tool.cuwhy]\nstrict = true", "sub/r.txt": FOR_CUDA_13}
    assert codes(check(project, files, "sub/r.txt", "--json")) == ["driver-too-old"]


@pytest.mark.skipif(os.path.exists("/proc/driver/nvidia"), reason="a GPU that is here wins")
def test_pick_chooses_for_the_tables_hardware(project):
    stated = answer_of(run([CUWHY, "pick", "torch", *STATED, "--json"], cwd=project))
    put(project, {"pyproject.toml": TABLE})
    taken = answer_of(run([CUWHY, "pick", "torch", "--json"], cwd=project))
    assert taken["commands"] == stated["commands"] and "[tool.cuwhy]" in taken["remarks"][0]


def test_a_file_that_cannot_be_read_hides_no_other(project):
    files = {"bad.txt": "a##[error]b\n", "r.txt": MISMATCHED, "all.txt": "-r r.txt\n"}
    result = check(project, files, *files, *STATED, "--format=github")
    assert (result.returncode, places(result.stdout)) == (2, [("error", "r.txt", "2")])
    (complaint,) = annotations(result.stderr)
    assert complaint["kind"] == "error" and "bad.txt, line 1" in complaint["message"]


def test_a_run_that_judged_nothing_is_annotated(project):
    result = check(project, {"r.txt": "torch==2.99.0\n"}, "r.txt", *STATED, "--format=github")
    (gap,) = annotations(result.stdout)
    assert (result.returncode, gap["kind"]) == (0, "warning") and "torch 2.99.0" in gap["message"]


def test_an_annotation_has_the_file_the_line_and_the_advice(project):
    files = {"r.txt": MISMATCHED, "w.txt": WARNED}
    result = check(project, files, *files, *STATED, "--format=github")
    assert (result.returncode, places(result.stdout)) == (1, [("error", "r.txt", "2"), ("warning", "w.txt", "1")])
    first = annotations(result.stdout)[0]
    assert first["title"] == "cuwhy (companion-mismatch)" and "torchvision==0.20.1" in first["message"]
    assert "\n" in first["message"] and "Checked: " in result.stdout
    below = check(project, files, "r.txt", *STATED, "--format=github", env={"GITHUB_WORKSPACE": str(project.parent)})
    assert places(below.stdout) == [("error", "project/r.txt", "2")]


@pytest.mark.parametrize("name", ["a,line=9::b 100%0A é.txt", "two\n::error::lines\r.txt", "##[error]x.txt"])
def test_a_files_name_cannot_change_an_annotation(project, name):
    result = check(project, {name: MISMATCHED}, name, *STATED, "--format=github")
    assert places(result.stdout) == [("error", name, "2")]


def test_an_installed_fault_is_annotated_with_its_fix_and_no_file(broken):
    (first, *_) = annotations(broken.cuwhy("check", "--format=github").stdout)
    assert first["kind"] == "error" and "file" not in first and "export LD_LIBRARY_PATH=" in first["message"]
    assert_refused(broken.cuwhy("list", "--format=github"), "goes with check")


def action(step, project, **inputs):
    """Runs a step's script from action.yml, with the variables that it maps its inputs to."""
    text = (REPOSITORY / "action.yml").read_text()
    scripts = re.findall(r"run: '(.*)'", text)
    assert len(scripts) == text.count("run:") and "${{" not in "".join(scripts)
    env = {name: inputs.get(key, "") for name, key in re.findall(r"(INPUT_\w+): \${{ inputs\.(\S+) }}", text)}
    env |= {"PATH": os.defpath, "GITHUB_ACTION_PATH": str(REPOSITORY), "GITHUB_WORKSPACE": str(project)}
    env |= {"RUNNER_TEMP": str(project.parent), "GITHUB_OUTPUT": str(project.parent / "output")}
    return run(["bash", "-e", "-c", next(each for each in scripts if each.endswith(step))], env, cwd=project)


def test_the_action_judges_files_with_the_program_from_its_cache(project):
    assert action("describe", project).returncode == 0
    outputs = dict(line.split("=") for line in (project.parent / "output").read_text().splitlines())
    assert re.fullmatch(r"cuwhy-\w+-[0-9a-f]{64}", outputs["key"])
    Path(outputs["program"]).parent.mkdir()
    Path(outputs["program"]).symlink_to(CUWHY)
    put(project, {"my app/gpu/Dockerfile": DOCKERFILE, "-r $(exit).txt": WARNED})
    inputs = {"files": "my app/**/Dockerfile\n\n -r $(exit).txt\n", "gpu": "RTX 4090, 8.6", "driver": "570.86.15"}
    inputs["python-version"] = "3.11"
    result = action("check", project, **inputs)
    assert result.returncode == 1
    assert places(result.stdout) == [("error", "my app/gpu/Dockerfile", "3"), ("warning", "-r $(exit).txt", "1")]
    inputs["ignore"] = "no-gpu, companion-mismatch"
    assert [action("check", project, **inputs, strict=each).returncode for each in ("", "false", "true")] == [0, 0, 1]


def test_the_actions_patterns_find_hidden_files_and_pass_over_folders(project):
    names = [".devcontainer/Dockerfile", ".venv/a/Dockerfile", "Dockerfiles/notes"]
    put(project, dict.fromkeys(names, DOCKERFILE))
    result = action("check", project, files="**/Dockerfile*", program=CUWHY, **{"python-version": "3.11"})
    assert places(result.stdout) == [("error", names[0], "3")]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"files": "\n"}, "names no file"),
        ({"files": "*.lock"}, "there is no file *.lock"),
        ({"strict": "yes"}, "true or false"),
        ({"gpu": "8.6 --resolve"}, "no compute capability"),
    ],
)
def test_the_action_refuses_wrong_inputs(project, inputs, cause):
    put(project, {"r.txt": SOUND})
    assert_refused(action("check", project, **{"files": "r.txt", "program": CUWHY} | inputs), cause)


def test_pre_commit_runs_the_hook_on_the_files_that_it_is_for(project, tmp_path):
    env = {
        "PATH": f"{Path(CUWHY).parent}:{os.defpath}",
        "HOME": str(tmp_path),
        "PYTHONPATH": package_folder("pre-commit"),
    }
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    shutil.copy(REPOSITORY / ".pre-commit-hooks.yaml", hooks)
    others = {"notes.txt": MISMATCHED, "Dockerfile.dockerignore": "build\n", "pyproject.toml": TABLE}
    more = {"requirements/gpu.in": SOUND, "constraints.txt": SOUND, "gpu.Containerfile": "FROM python:3.11\n"}
    put(project, {"requirements.txt": MISMATCHED, "gpu/Dockerfile": DOCKERFILE} | more | others)
    for folder in (hooks, project):
        script = "git init -q && git add . && git -c user.name=Ada -c user.email=ada@example.invalid commit -qm first"
        assert run(["sh", "-c", script], env, cwd=folder).returncode == 0
    command = [sys.executable, "-m", "pre_commit", "try-repo", hooks, "cuwhy-system", "--all-files"]
    result = run(command, env, cwd=project)
    assert result.returncode == 1 and result.stdout.count("error[companion-mismatch]") == 2
    assert sorted(re.findall(r"==> (.*) <==", result.stdout)) == sorted(["gpu/Dockerfile", "requirements.txt", *more])
    put(project, {"requirements.txt": SOUND, "gpu/Dockerfile": DOCKERFILE.replace("2.7.0", "2.5.1")})
    result = run(command, env, cwd=project)
    assert result.returncode == 0 and "Passed" in result.stdout
