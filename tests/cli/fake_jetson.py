"""A folder laid out as each JetPack lays out a Jetson, with aarch64 files and Debian's aarch64 glibc."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import fake_packages as packages
from fake_elf import built_for_aarch64, calls, defines, gpu_code, libc, library, opens, program
from fake_machine import HOME, VENV, FakeMachine, run

LIB = "/usr/lib/aarch64-linux-gnu"
LOADER = "ld-linux-aarch64.so.1"
GLIBC = Path("/usr/aarch64-linux-gnu/lib")
QEMU = "/usr/bin/qemu-aarch64-static"
CUDNN_INIT = "_ZN15stream_executor3gpu12CudnnSupport4InitEv"
TX2, NANO, XAVIER, ORIN, THOR = (
    ("tegra186", 62),
    ("tegra210", 53),
    ("tegra194", 72),
    ("tegra234", 87),
    ("tegra264", 110),
)


@dataclass
class JetPack:
    l4t: str
    chip: tuple
    kernel: str
    ubuntu: str
    python: str
    cuda: str
    cudnn: str
    driver: str = f"{LIB}/tegra"


JETPACKS = {
    "3.3": JetPack("28.2.1", TX2, "4.4.38", "16.04", "3.5", "9.0", "7.1.5.14"),
    "4.2": JetPack("32.1.0", NANO, "4.9.140", "18.04", "3.6", "10.0", "7.3.1.28"),
    "4.3": JetPack("32.3.1", XAVIER, "4.9.140", "18.04", "3.6", "10.0", "7.6.3.28"),
    "4.4.1": JetPack("32.4.4", TX2, "4.9.140", "18.04", "3.6", "10.2", "8.0.0.180"),
    "4.6.4": JetPack("32.7.4", NANO, "4.9.337", "18.04", "3.6", "10.2", "8.2.1.32"),
    "5.0.2": JetPack("35.1.0", XAVIER, "5.10.104", "20.04", "3.8", "11.4", "8.4.1.50"),
    "5.1.2": JetPack("35.4.1", ORIN, "5.10.120", "20.04", "3.8", "11.4", "8.6.0.166"),
    "6.0": JetPack("36.3.0", ORIN, "5.15.136", "22.04", "3.10", "12.2", "8.9.4.25", f"{LIB}/nvidia"),
    "6.2": JetPack("36.4.3", ORIN, "5.15.148", "22.04", "3.10", "12.6", "9.3.0.75", f"{LIB}/nvidia"),
    "7.0": JetPack("38.2.1", THOR, "6.8.12", "24.04", "3.12", "13.0", "9.12.0.46", f"{LIB}/nvidia"),
    "7.2": JetPack("39.2.0", ORIN, "6.8.12", "24.04", "3.12", "13.2", "9.20.0.46", "/opt/nvidia/l4t-gpu-libs/nvgpu"),
}


def tegra_driver():
    """Unlike a desktop's, it leaves the kernel to a helper, and its name never changes."""
    helper = library("libnvrm_gpu.so", calls("ioctl"), [libc()])
    real = library("libcuda.so.1", defines("cuInit"), [helper, libc()])
    return {"libcuda.so.1.1": real, "libcuda.so.1": packages.Link("libcuda.so.1.1"), "libnvrm_gpu.so": helper}


def cudnn_check(version, options="O2"):
    """TensorFlow hands the cuDNN version of its build to other functions, as a struct of three numbers."""
    numbers = ", ".join(version.split(".")[:3])
    return f"""
        struct version {{ int major, minor, patch; }};
        __attribute__((noipa)) int describe(struct version *version) {{ return version->major; }}
        __attribute__((optimize("{options}"))) int {CUDNN_INIT}(void) {{
            struct version built = {{{numbers}}};
            return describe(&built) + 1;
        }}
    """


def tensorflow_1_14(check=None, **records):
    """Its record has only cuDNN's major, and it opens every library by name."""
    core = "libtensorflow_framework.so.1"
    record = "is_cuda_build = True\ncuda_version_number = '9.0'\ncudnn_version_number = '7'\n"
    module = library("_pywrap.so", gpu_code("sm_53 sm_62"), [core], runpath="$ORIGIN/..")
    files = {
        "__init__.py": "",
        "python/platform/build_info.py": record,
        "python/_pywrap_tensorflow_internal.so": module,
        core: library(core, opens() + (check or cudnn_check("7.1.5")), [libc()]),
    }
    return packages.wheel("tensorflow-gpu", "1.14.0", packages.below("tensorflow", files), **records)


class Jetson(FakeMachine):
    """Sound, with CUDA, cuDNN and an empty venv. Use it within built_for_aarch64()."""

    def __init__(self, root, name, ldconfig=None):
        self.root, self.real_ldconfig = root, ldconfig
        self.pack = pack = JETPACKS[name]
        self.env = {"HOME": HOME, "PATH": f"{VENV}/bin:/usr/bin:/bin"}
        self.wrapper = []
        self.site = f"{VENV}/lib/python{pack.python}/site-packages"
        self.toolkit_folder = f"/usr/local/cuda-{pack.cuda}/lib64"
        self.listed = [LIB]
        self.put(LIB, {each: (GLIBC / each).read_bytes() for each in (LOADER, "libc.so.6")})
        self.link("/lib", "usr/lib")
        self.link("/bin", "usr/bin")
        self.link(f"/usr/lib/{LOADER}", f"aarch64-linux-gnu/{LOADER}")
        self.put("/", {"usr/bin/sh": program(), "usr/bin/sudo": program(), f"{HOME}/.profile": ""})
        self.system("ubuntu", pack.ubuntu, "debian")
        self.python("/usr", pack.python)
        self.write(f"{VENV}/pyvenv.cfg", f"home = /usr/bin\nversion = {pack.python}.2\n")
        self.link(f"{VENV}/bin/python", "/usr/bin/python3")
        self.path(self.site).mkdir(parents=True)
        self.board()
        self.put(pack.driver, tegra_driver())
        self.put(LIB, packages.cudnn(pack.cudnn, pack.cuda))
        self.put(f"/usr/local/cuda-{pack.cuda}", packages.toolkit(pack.cuda))
        self.link("/usr/local/cuda", f"cuda-{pack.cuda}")
        self.ldconfig(pack.driver, self.toolkit_folder)

    def board(self):
        pack = self.pack
        major, revision = pack.l4t.split(".", 1)
        board = "generic" if int(major) >= 36 else "t210ref" if pack.chip == NANO else "t186ref"
        self.write("/etc/nv_tegra_release", f"# R{major} (release), REVISION: {revision}, GCID: 1, BOARD: {board}, \n")
        self.write("/proc/sys/kernel/osrelease", f"{pack.kernel}-tegra\n")
        tree = {"model": "NVIDIA Jetson Developer Kit\0", "compatible": f"nvidia,p1000\0nvidia,{pack.chip[0]}\0"}
        self.put("/sys/firmware/devicetree/base", tree)
        self.link("/proc/device-tree", "/sys/firmware/devicetree/base")
        self.put("/dev", {"null": "", "nvmap": "", "nvidiactl" if pack.chip == THOR else "nvhost-ctrl-gpu": ""})
        source = f"deb https://repo.download.nvidia.com/jetson/common r{pack.l4t[:4]} main\n"
        self.write("/etc/apt/sources.list.d/nvidia-l4t-apt-source.list", source)
        if int(major) >= 36:  # the display's module, whose number belongs to no CUDA
            banner = "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  540.4.0  Release Build\n"
            self.write("/proc/driver/nvidia/version", banner)
        if pack.chip == THOR:
            self.pci(1, 0x2B00, 0x030200, "nvidia")

    def dpkg(self, package, version, files=()):
        super().dpkg(package, version, files)
        info = self.path("/var/lib/dpkg/info")
        (info / f"{package}:amd64.list").rename(info / f"{package}.list")

    def ldconfig(self, *folders):
        """The host's ldconfig passes over aarch64 files, so without the real one the cache is written here."""
        self.listed = [*folders, *self.listed]
        self.write("/etc/ld.so.conf.d/nvidia-tegra.conf", "".join(f"{folder}\n" for folder in self.listed))
        self.write("/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
        if self.real_ldconfig:
            assert run([QEMU, self.real_ldconfig, "-i", "-X", "-r", self.root]).returncode == 0
            return
        entries = [
            (file.name, f"{folder}/{file.name}")
            for folder in self.listed
            for file in self.path(folder).glob("lib*.so*")
        ]
        entries.sort(key=lambda each: re.sub(r"\d+", lambda digits: "~" + digits[0].zfill(9), each[0]), reverse=True)
        table, strings, start = b"", b"", 48 + 24 * len(entries)
        for name, path in entries:
            key = start + len(strings)
            table += struct.pack("<IIIIQ", 0xA03, key, key + len(name) + 1, 0, 0)
            strings += f"{name}\0{path}\0".encode()
        head = b"glibc-ld.so.cache1.1" + struct.pack("<II20x", len(entries), len(strings))
        self.write("/etc/ld.so.cache", head + table + strings)

    def for_this_python(self, files):
        """Renames what fake_packages makes for Python 3.11 on x86-64."""
        number = self.pack.python.replace(".", "")

        def renamed(text):
            return re.sub(r"(cp|cpython-)311", rf"\g<1>{number}", text).replace("x86_64", "aarch64")

        return {renamed(name): renamed(each) if isinstance(each, str) else each for name, each in files.items()}

    def install(self, files):
        self.put(self.site, self.for_this_python(files))

    def torch(self, cuda="", cudnn="", gpus=""):
        """By default, the build for this JetPack."""
        pack = self.pack
        cudnn = cudnn or pack.cudnn.rsplit(".", 1)[0]
        self.install(packages.torch("2.1.0", cuda or pack.cuda, cudnn, gpus or f"sm_{pack.chip[1]}"))

    def really_opens(self, *names):
        """Has the aarch64 ld.so open each in turn. Gives the files that it tries, and whether all were opened."""
        steps = "".join(f'if (!dlopen("{name}", 2)) _exit(1);' for name in names)
        code = f"void *dlopen(const char *, int), _exit(int); void opener(void) {{ {steps} _exit(0); }}"
        real_libc = (GLIBC / "libc.so.6").read_bytes()
        self.write(
            "/opener.so", library("opener.so", "__attribute__((constructor)) void opener(void);" + code, [real_libc])
        )
        self.write("/emulator", "")
        settings = self.env | {"LD_DEBUG": "libs", "LD_PRELOAD": "/opener.so"}
        command = ["bwrap", "--ro-bind", self.root, "/", "--ro-bind", QEMU, "/emulator"]
        command += [word for name, value in settings.items() for word in ("--setenv", name, value)]
        result = run([*command, "/emulator", "/usr/bin/sh"], {"PATH": "/usr/bin"})
        assert result.returncode in (0, 1) and "calling init: /opener.so" in result.stderr, result.stderr
        return re.findall(r"trying file=(\S+)", result.stderr), result.returncode == 0


def answers_which_cudnn_and_why_it_does_not_open(folder, ldconfig=None):
    """TensorFlow 1.14 on JetPack 3.3, whose libcudnn.so.7 is in the loader's cache but leads nowhere."""
    with built_for_aarch64():
        box = Jetson(folder, "3.3", ldconfig)
        box.install(tensorflow_1_14())
        box.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64:/home/ada/cuda/lib64"
        needs = box.needs()
        assert (needs["cuda"], needs["cudnn"], needs["jetpack"], needs["driver"]) == ("9.0", "7.1", "3.3", None)
        assert needs["sources"]["cuda"]["from"].endswith("build_info.py")
        assert needs["sources"]["cudnn"]["from"].endswith("libtensorflow_framework.so.1")

        def agrees(opens):
            tried, opened = box.really_opens("libcudnn.so.7")
            (chain,) = box.json("why", "libcudnn.so.7")["chains"]
            assert (opened, chain["path"] is not None) == (opens, opens)
            there = [path for path in tried if path.endswith("/libcudnn.so.7") and is_there(path)]
            reached = [each["path"] for each in chain["candidates"] if each["verdict"] != "outranked"]
            assert {real_folder(path) for path in reached} == {real_folder(path) for path in there}
            return {each["path"]: each["verdict"] for each in chain["candidates"]}

        def real_folder(path):
            return box.path(path).parent.resolve()

        def is_there(path):
            return box.path(path).is_symlink() or box.path(path).exists()

        box.assert_healthy()
        assert agrees(True)[f"{LIB}/libcudnn.so.7"] == "chosen"

        box.remove(f"{LIB}/libcudnn.so.7.1.5")
        assert b"libcudnn.so.7\0" in box.path("/etc/ld.so.cache").read_bytes()
        assert agrees(False)[f"{LIB}/libcudnn.so.7"] == "dangling"
        box.assert_finds("error", "dangling-symlink", "libcudnn.so.7.1.5", "JetPack 3.3")

    box.put("/home/ada/cuda/lib64", packages.cudnn("7.1.4.18", "9.0"))
    with built_for_aarch64():
        assert agrees(False)["/home/ada/cuda/lib64/libcudnn.so.7"] == "wrong-architecture"
        box.put("/usr/local/cuda-9.0/lib64", packages.cudnn("7.1.5.14", "9.0"))
        assert agrees(True)["/usr/local/cuda/lib64/libcudnn.so.7"] == "chosen"
        box.assert_healthy()
