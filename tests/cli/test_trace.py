"""cuwhy trace, and explain against the machine, on small libraries that the real loader runs."""

import json
import os
import signal
import subprocess

import pytest
from fake_machine import CUWHY
from log_samples import ABSENT


def cuwhy(*arguments, log=""):
    return subprocess.run([CUWHY, *map(str, arguments)], input=log, capture_output=True, text=True, timeout=300)


def answer(command, *arguments, log=""):
    return json.loads(cuwhy(command, "--json", *arguments, log=log).stdout)


def compile_c(output, source, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-xc", "-", "-xnone", "-o", output, *flags], input=source, text=True, check=True)
    return output


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A program that links libcudart.so.9.0, which opens the library named on the command line."""
    root = tmp_path_factory.mktemp("stack")
    opener = """
        #include <dlfcn.h>
        #include <stdio.h>
        int use(const char* name) { return dlopen(name, RTLD_NOW) ? 0 : fprintf(stderr, "%s\\n", dlerror()) > 0; }
    """
    for folder in ("first", "second"):
        for name, source in (("libcudart.so.9.0", opener), ("libcufft.so.9.0", "int fft;")):
            compile_c(root / folder / name, source, "-shared", "-fPIC", f"-Wl,-soname,{name}")
    (root / "first/libcufft.so").symlink_to("libcufft.so.9.0")
    main = "int use(const char*); int main(int n, char** a) { while (--n) if (use(a[n])) return 3; return 0; }"
    compile_c(root / "program", main, root / "first/libcudart.so.9.0")
    return root


def trace(stack, *command):
    return answer("trace", "--env", f"LD_LIBRARY_PATH={stack}/first", "--", *command)


def loads(traced):
    return [(each["name"], os.path.basename(each["asked_by"]), each["edge"], each["path"]) for each in traced["loads"]]


def test_reports_what_loaded_and_who_asked(stack):
    traced = trace(stack, stack / "program", "libcufft.so", "libcufft.so.9.0")
    assert loads(traced) == [
        ("libcudart.so.9.0", "program", "linked", f"{stack}/first/libcudart.so.9.0"),
        ("libcufft.so.9.0", "libcudart.so.9.0", "opened", f"{stack}/first/libcufft.so.9.0"),
    ]
    assert (traced["status"], traced["findings"], traced["differences"]) == (0, [], [])


def test_failure_in_a_child_is_traced_and_explained(stack):
    traced = trace(stack, "sh", "-c", '"$0" libcurand.so.9.0; exit $?', stack / "program")
    assert ("libcurand.so.9.0", "libcudart.so.9.0", "opened", None) in loads(traced)
    assert (traced["status"], traced["processes"], traced["findings"][0]["code"]) == (3, 2, "library-missing")
    assert "libcudart.so.9.0 asked for it." in traced["findings"][0]["evidence"]


def test_names_a_library_that_the_output_does_not(stack):
    script = '"$0" libcurand.so.9.0 2>/dev/null || echo Cannot dlopen some GPU libraries'
    assert trace(stack, "sh", "-c", script, stack / "program")["findings"][0]["library"] == "libcurand.so.9.0"


def test_says_where_the_run_differs_from_the_prediction(stack, tmp_path):
    source = f"""
        #include <stdlib.h>
        #include <unistd.h>
        int use(const char*);
        int main(int n, char** a) {{
          if (n > 1) return use("libc.so.6");
          setenv("LD_LIBRARY_PATH", "{stack}/second", 1);
          return execl(a[0], a[0], "again", NULL);
        }}
    """
    program = compile_c(tmp_path / "launcher", source, stack / "first/libcudart.so.9.0")
    name = "libcudart.so.9.0"
    expected = {"name": name, "predicted": f"{stack}/first/{name}", "actual": f"{stack}/second/{name}"}
    assert trace(stack, program)["differences"] == [expected]


def test_streams_pass_through_and_no_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = cuwhy("trace", "--", "sh", "-c", "cat; echo aside >&2; exit 7", log="typed\n")
    assert (done.returncode, done.stdout.startswith("typed\n"), done.stderr) == (1, True, "aside\n")
    assert "status 7" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_signal_goes_to_the_command_and_the_report_follows():
    command = [CUWHY, "trace", "--", "sh", "-c", "echo started; exec sleep 200"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        assert running.stdout.readline() == "started\n"
        running.send_signal(signal.SIGTERM)
        assert "status 143" in running.stdout.read()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [([], "after --"), (["--", "/no/such/program"], "cannot run"), (["--root", "/", "--", "true"], "cannot take")],
)
def test_refusals(arguments, reason):
    done = cuwhy("trace", *arguments)
    assert (done.returncode, reason in done.stderr) == (2, True)


def test_explain_confirms_and_rules_out_on_the_machine(stack):
    log = f"libcufft.so.9.0: {ABSENT}"
    absent = answer("explain", log=log)["findings"]
    assert [(each["code"], each["verdict"]) for each in absent] == [("library-missing", "confirmed")]
    off_path = answer("explain", "--env", f"CUDA_HOME={stack}/first", log=log)["findings"]
    assert [(each["code"], each["verdict"]) for each in off_path] == [("library-not-on-path", "confirmed")]
    fixed = answer("explain", "--env", f"LD_LIBRARY_PATH={stack}/first", log=log)["findings"]
    assert "library-missing" not in [each["code"] for each in fixed]
    assert f"{stack}/first/libcufft.so.9.0" in fixed[0]["evidence"][-1]


@pytest.mark.parametrize(
    "sign", ['File "/no/such/env/lib/python3.9/site-packages/torch/__init__.py"', "C:\\Users\\me> python a.py"]
)
def test_explain_does_not_mix_two_machines(sign):
    explained = answer("explain", log=f"{sign}\nlibcufft.so.9.0: {ABSENT}")
    assert (explained["machine"], explained["findings"][0]["verdict"]) == ("other", "likely")
    assert "another machine" in explained["remarks"][0]
