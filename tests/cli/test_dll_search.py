"""Random layouts of DLLs, loaded by wine and by the simulation.

Wine is no fair judge of missing exports, KnownDLLs, the Visual C++ runtime or apps from the Store; test_windows.py
has those. CUWHY_DLL_LAYOUTS sets how many layouts are tried.
"""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from fake_dll import dll, exe
from fake_elf import CACHE
from fake_packages import wheel
from fake_windows import WindowsFakeMachine, backslashed
from pe_files import link

TOP = "C:/layout"
PACKAGE = f"{TOP}/python/Lib/site-packages/fast"
FOLDERS = [f"{TOP}/{name}" for name in ("python", "first", "Zweiter Ordner ü", "added", "unused")]
FOLDERS += [PACKAGE + "/inner", "C:/windows/system32", "C:/windows/system", "C:/windows", "C:/"]
# The first marks the package as a user of CUDA. Each may link those after it.
NAMES = ["cufft64_10.dll", "layout_b.dll", "LAYOUT_C.dll", "layout_d.dll"]
ALTERED, RESTRICTED = 0x8, 0x1100
HOST = r"""
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>
#include <psapi.h>
int main(int count, char **words) {
    HMODULE modules[200];
    DWORD size;
    wchar_t name[999];
    char text[3000];
    SetErrorMode(SEM_FAILCRITICALERRORS);
    AddDllDirectory(L"C:\\layout\\added");
    if (count > 1 && !LoadLibraryExA(words[1], 0, atoi(words[2]))) return printf("error %lu", GetLastError()) < 0;
    K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
    for (DWORD at = 0; at < size / sizeof *modules; ++at) {
        GetModuleFileNameW(modules[at], name, 999);
        WideCharToMultiByte(CP_UTF8, 0, name, -1, text, sizeof text, 0, 0);
        puts(text);
    }
    return 0;
}
"""


class Wine(WindowsFakeMachine):
    def __init__(self, prefix):
        self.root = prefix / "drive_c"
        self.wrapper = []
        self.env = {}
        self.variables = os.environ | {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all,err+module", "LC_ALL": "C.UTF-8"}
        self.variables["WINEDLLOVERRIDES"] = "mscoree,mshtml="

    def run(self, *command):
        variables = self.variables | {"WINEPATH": self.env.get("Path", "")}
        return subprocess.run(command, env=variables, cwd=self.root, capture_output=True, timeout=600, check=False)

    def clear(self):
        shutil.rmtree(self.path(TOP), ignore_errors=True)
        for folder in FOLDERS[-4:]:
            for name in NAMES:
                for spelling in (name, name.upper()):
                    self.path(f"{folder}/{spelling}").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def wine():
    machine = Wine(Path(os.environ.get("WINEPREFIX") or CACHE.parent / "wine"))
    machine.root.mkdir(parents=True, exist_ok=True)
    # A server that stays for a while spares each run a start-up.
    subprocess.run(
        ["wineserver", "-p20"], env=machine.variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
    )
    subprocess.run(
        ["wine", "cmd", "/c", "exit"],
        env=machine.variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    yield machine
    machine.clear()


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    return link(tmp_path_factory.mktemp("x86") / "narrow.dll", machine="x86").read_bytes()


def lay_out(wine, narrow, chance):
    wine.clear()
    for index, name in enumerate(NAMES):
        for folder in chance.sample(FOLDERS, chance.choice([2, 4, 5, 7])):
            content = dll(name, [other for other in NAMES[index + 1 :] if chance.random() < 0.5])
            spoiled = chance.choices([content, narrow, b"no DLL at all" * 20], [16, 3, 1])[0]
            wine.write(f"{folder}/{chance.choice([name, name.upper()])}", spoiled)
    for folder in FOLDERS[:-4]:
        wine.path(folder).mkdir(parents=True, exist_ok=True)
    wine.on_path(*chance.sample([*FOLDERS[1:3], f"{TOP}/absent"], chance.randint(1, 3)))


def lay_out_python(wine, version):
    wine.put(f"{TOP}/python", {"python.exe": exe(HOST), f"python{version}.dll": ""})
    files = wheel("fast", "1.0", {"fast/inner/_fast.pyd": dll("_fast.pyd", NAMES[:1])}, tag="py3-none-win_amd64")
    wine.put(f"{TOP}/python/Lib/site-packages", files | {"a.pth": f"import os; os.add_dll_directory('{TOP}/added')"})


def simulated(wine, *arguments):
    """The files that load, or the errors that Windows may give."""
    objects = [each for each in wine.json("tree", "--linked-only", *arguments)["objects"] if each["name"] in NAMES]
    if all(each["path"] for each in objects):
        return {each["path"].lower() for each in objects}
    evidence = [line for finding in wine.findings(*arguments) for line in finding["evidence"]]
    return {f"error {number}" for number in (126, 193) if any(f"error {number}," in line for line in evidence)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUWHY_DLL_LAYOUTS", "30"))))
def test_the_simulation_agrees_with_wine(wine, narrow, seed):
    lay_out(wine, narrow, random.Random(seed))
    program = f"{TOP}/python/{'python' if seed % 3 else 'app'}.exe"
    if seed % 3 == 0:
        wine.write(program, exe(HOST, NAMES[:1]))
        real, model = wine.run("wine", backslashed(program)), simulated(wine, program)
    else:
        version, flags = ("37", ALTERED) if seed % 3 == 1 else ("310", RESTRICTED)
        lay_out_python(wine, version)
        real = wine.run("wine", backslashed(program), backslashed(f"{PACKAGE}/inner/_fast.pyd"), str(flags))
        model = simulated(wine, "fast", "--python", program)
    said = real.stdout.decode().lower().replace("\\", "/").splitlines()
    if real.returncode != 0 or said[0].startswith("error"):
        # Wine gives its caller 126 for any fault of a dependency, and logs what the first one really was.
        first = next(line for line in real.stderr.decode().splitlines() if "import_dll" in line)
        assert ("error 126" if first.endswith("not found") else "error 193") in model
    else:
        assert model == {path for path in said if path.split("/")[-1] in map(str.lower, NAMES)}
