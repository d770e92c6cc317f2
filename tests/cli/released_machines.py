"""The machines whose snapshots and journals are kept in released/, as a release wrote them.

To add those of a new release: CUWHY=THAT_PROGRAM python3 tests/cli/released_machines.py COMMIT
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import fake_packages as packages
import fake_windows as windows
import guide_machines
from fake_elf import library
from fake_machine import LIB, SITE, FakeMachine, answer_of, contents, put, replay
from live_venv import Live

RELEASED = Path(__file__).with_name("released")
HOME_MARK = "@HOME@"
ACTIVATION = {
    "bin/activate": "deactivate () {\n}\nexport VIRTUAL_ENV\n",
    "bin/activate.fish": "function deactivate\nend\n",
}


def with_torch(root, driver="550.54.14"):
    box = guide_machines.desktop(root, driver=driver)
    box.put(SITE, packages.torch() | packages.cuda_wheels("12.3") | packages.cudnn_wheel("8.9.2.26", "12.3"))
    return box


def healthy_torch(root):
    box = with_torch(root)
    box.put(SITE, packages.bitsandbytes("12.3") | packages.torch_extension("torchvision", "0.18.1"))
    return box


def every_package_on_an_old_driver(root):
    box = with_torch(root, driver="470.82.01")
    box.put(SITE, packages.jax(plugin="0.4.34") | packages.onnxruntime(init="def preload_dlls(): pass\n"))
    box.put(SITE, packages.cupy(pathfinder=True) | packages.ctranslate2("4.4.0", 8) | packages.tensorrt_bindings())
    box.put(SITE, packages.bitsandbytes("11.8") | packages.torch_extension("xformers", "0.0.27", "_ZN3c104GoneEv"))
    return box


def truncated_library_after_a_fix(root):
    """torch would survive any other damage of the copy that it tries first."""
    box = with_torch(root)
    box.write("/opt/old/libcudart.so.12", library("libcudart.so.12")[:900])
    box.env["LD_LIBRARY_PATH"] = "/opt/old"
    box.write("/home/ada/venv/.cuwhy/journal.json", json.dumps({"format": 1, "entries": [{"kind": "variable"}]}))
    return box


def conda_with_an_old_cudnn(root):
    box = FakeMachine(root)
    box.gpu()
    box.driver()
    box.conda()
    prefix = box.env["CONDA_PREFIX"]
    cudnn = packages.below("lib", packages.cudnn("8.6.0.163", "11.8"))
    box.put(prefix, cudnn | packages.conda_record("cudnn", "8.6.0.163", cudnn))
    box.put(prefix, packages.conda_record("tensorflow-base", "2.14.0", depends=["cudnn >=8.8.0.121,<9.0a0"]))
    box.put(f"{prefix}/lib/python3.11/site-packages", packages.tensorflow("2.14.0", cudnn="8"))
    box.put(LIB, packages.cuda_libraries("11.8"))
    return box


def windows_without_a_toolkit(root):
    box = windows.WindowsFakeMachine(root)
    box.put(windows.SITE, windows.tensorflow() | windows.torch())
    return box


MACHINES = [
    guide_machines.right_cudnn_one_folder_further,
    guide_machines.jetson_with_dangling_cudnn,
    healthy_torch,
    every_package_on_an_old_driver,
    truncated_library_after_a_fix,
    conda_with_an_old_cudnn,
    windows_without_a_toolkit,
]


def essence(answer):
    """What must stay, however the sentences are worded."""
    keys = ("severity", "code", "package", "library", "path")
    findings = [[*map(each.get, keys), each["fix"] and each["fix"]["commands"]] for each in answer["findings"]]
    stack = [{key: row[key] for key in ("name", "text", "status")} for row in answer["stack"]]
    return {"findings": findings, "stack": stack, "remarks": len(answer["remarks"])}


def cudnn_off_the_path(live):
    put(live.home / "sdk/lib", packages.cudnn("8.6.0.163", "11.8"))


def dangling_symlink(live):
    cudnn = packages.cudnn("8.6.0.163", "11.8")
    cudnn["libcudnn.so.8.6.0"] = cudnn["libcudnn.so.8"]
    put(live.site / "tensorflow/cuda", cudnn | {"libcudnn.so.8": packages.Link("libcudnn.so.8.5.0")})


def wrong_copy_and_an_install(live):
    put(live.site / "tensorflow/cuda", packages.cudnn("8.9.7.29", "12.3"))
    live.shelve("8.6.0.163", "11.8")


FAULTS = [cudnn_off_the_path, dangling_symlink, wrong_copy_and_an_install]


def live_with(fault, folder):
    live = Live(folder)
    put(live.prefix, ACTIVATION)
    fault(live)
    return live


def changes_by_apply(live):
    """The texts and symlinks that it wrote. What it installed or moved is in the journal."""
    before = contents(live.home)
    live.succeeds("fix", "--apply", "--yes")
    changes = {"texts": {}, "symlinks": {}}
    for name, (_, content) in sorted(contents(live.home).items()):
        if not content or "/nvidia" in name or "cuwhy-old" in name or content == before.get(name, (0, None))[1]:
            continue
        kind = "symlinks" if isinstance(content, str) else "texts"
        changes[kind][name] = os.fsdecode(content).replace(str(live.home), HOME_MARK)
    return changes


def write_fixtures(folder):
    folder.mkdir(exist_ok=True)
    answers = {}
    with tempfile.TemporaryDirectory() as work:
        for make in MACHINES:
            file = shutil.copy(make(Path(work, make.__name__, "root")).snapshot(), folder / f"{make.__name__}.cuwhy")
            answers[make.__name__] = essence(answer_of(replay(file, "check", "--json")))
        journals = {fault.__name__: changes_by_apply(live_with(fault, Path(work, fault.__name__))) for fault in FAULTS}
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")
    (folder / "journals.json").write_text(json.dumps(journals, indent=1) + "\n")


if __name__ == "__main__":
    write_fixtures(RELEASED / sys.argv[1])
