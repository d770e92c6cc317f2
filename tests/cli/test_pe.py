"""The PE reader, judged by llvm-readobj, and `needs` on Windows files and packages."""

import json
import os
import random
import re
import shutil
import subprocess

import pytest
from fake_machine import CUWHY
from pe_files import assert_agrees_with_readobj, described, fatbin, link, tool

STRINGS = """.section .rdata,"dr"
.asciz "cublasLt64_12.dll", "NVML.DLL", "nvrtc64_%d_0.dll", "cannot open prose.dll", "bin\\\\path.dll", "mid.dll.mui"
.balign 2
.short 0, {}, 0
""".format(",".join(str(ord(letter)) for letter in "zlibwapi.dll"))


def function(name, code):
    return f".text\n.balign 16, 0xcc\n.globl {name}\n{name}:\n{code}\nret\nint3\n"


def full(path, machine="x64", assembly=""):
    """A DLL with something for every reader."""
    return link(
        path,
        {"KERNEL32.dll": ["Sleep", "numbered @12 NONAME"], "nvcuda.dll": ["cuInit", "late @7 NONAME"]},
        delayed=["nvcuda.dll"],
        exports=["code", "Zebra=code,@30", "hidden=code,@33,NONAME", "passed=other.function", "counted=other.#5"],
        assembly=STRINGS + fatbin("sm_80", "compute_90") + assembly,
        machine=machine,
        version=("31.0.15.3623", "Grafiktreiber für Tests"),
    )


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return full(tmp_path_factory.mktemp("pe") / "sample.dll")


def variants(folder, contents):
    paths = [folder / f"{number}.dll" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
        path.with_suffix(".dll.ask").write_text("code\npassed\n#33\n")
    return paths


def needs(*arguments):
    done = subprocess.run([CUWHY, "needs", *arguments, "--json"], capture_output=True, check=True)
    (package,) = json.loads(done.stdout)["packages"]
    return package


@pytest.mark.parametrize(("machine", "cpu"), [("x64", "x86_64"), ("x86", "i386"), ("arm64", "aarch64")])
def test_all_tables_for_each_processor(tmp_path, machine, cpu):
    found = assert_agrees_with_readobj(full(tmp_path / "full.dll", machine))
    assert (found["cpu"], found["is_library"], found["soname"]) == (cpu, True, "full.dll")
    assert (found["needed"], found["delay_loaded"]) == (["KERNEL32.dll"], ["nvcuda.dll"])
    assert ["KERNEL32.dll", "#12", "linked"] in found["imports"]
    assert "other.#5" in found["exports"].values()
    assert found["names"] == ["NVML.DLL", "cublasLt64_12.dll", "nvrtc64_%d_0.dll", "zlibwapi.dll"]
    assert (found["file_version"], found["product_version"]) == ("31.0.15.3623", "1.2.3.65535")
    assert found["description"] == "Grafiktreiber für Tests"
    assert found["gpu_code"] == [["sm_80", 1], ["compute_90", 1]]


def test_what_mingw_builds(tmp_path):
    (tmp_path / "a.c").write_text('#include <stdio.h>\nint one(void) { return puts("nvcuda.dll"); }\nint main() {}\n')
    (tmp_path / "a.def").write_text("EXPORTS\none @3\ntwo = one @9 NONAME\nthree = msvcrt.puts\n")
    tool("x86_64-w64-mingw32-gcc-posix", "-shared", "a.c", "a.def", "-o", "a.dll", folder=tmp_path)
    tool("x86_64-w64-mingw32-gcc-posix", "a.c", "-o", "a.exe", folder=tmp_path)
    library, program = (assert_agrees_with_readobj(tmp_path / name) for name in ("a.dll", "a.exe"))
    assert (library["is_library"], program["is_library"]) == (True, False)
    assert library["exports"]["three"] == "msvcrt.puts"
    assert "nvcuda.dll" in library["names"]


def test_damaged_exactly_when_a_cut_reaches_a_section(sample, tmp_path):
    listing = tool("llvm-readobj-19", "--sections", sample)
    sections = re.findall(r"RawDataSize: (\d+)\s+PointerToRawData: (\w+)", listing)
    end = max(int(size) + int(start, 16) for size, start in sections)
    signed = sample.read_bytes() + b"signature" * 10
    lengths = [*range(0, 700, 3), *range(700, len(signed), 97), end - 1, end]
    files = variants(tmp_path, [signed[:length] for length in lengths])
    for length, found in zip(lengths, described(*files), strict=True):
        assert found["damage"] == ("the file is empty" if not length else "the file is cut short" * (length < end))


def test_what_only_has_the_name_of_a_dll(sample, tmp_path):
    files = variants(tmp_path, [b"<html>404</html>", sample.read_bytes().replace(b"PE\0\0", b"NE\0\0", 1)])
    assert [each["damage"] for each in described(*files)] == [
        "it is not a Windows program or library",
        "invalid PE header",
    ]


@pytest.mark.parametrize(("directory", "is_fatal"), [(0, False), (1, True), (2, False), (13, False)])
def test_of_the_tables_only_imports_must_be_healthy(sample, tmp_path, directory, is_fatal):
    content = bytearray(sample.read_bytes())
    entry = content.index(b"PE\0\0") + 24 + 112 + directory * 8
    content[entry : entry + 4] = b"\0\0\0\x70"
    assert bool(described(*variants(tmp_path, [content]))[0]["damage"]) == is_fatal


def test_any_wrong_bytes_are_survived_and_read_alike_from_a_stream(sample, tmp_path):
    generator, whole = random.Random(7), sample.read_bytes()
    used = [at for at in range(len(whole)) if any(whole[max(at - 3, 0) : at + 1])]
    contents = [bytearray(whole) for _ in range(600)]
    for content in contents:
        for at in generator.sample(used, generator.choice([1, 2, 8])):
            content[at] = generator.choice([0, 0x7F, 0x80, 0xFF, generator.randrange(256)])
    files = variants(tmp_path, contents)
    mapped = described(*files)
    assert 0 < sum(bool(each["damage"]) for each in mapped) < len(files)
    assert list(map(without_exports, described(*files, stream=True))) == list(map(without_exports, mapped))


def without_exports(found):
    """A stream keeps neither exports nor when each import is bound."""
    return found | {"exports": None, "passes": None, "imports": [each[:2] for each in found["imports"]]}


def test_a_large_dll_is_read_from_a_stream_in_two_passes(tmp_path):
    filler = (
        ".text\n.fill 27000000\n" + function("cudnnGetVersion", "mov $8905, %eax") + ".data\n.fill 18000000, 1, 1\n"
    )
    path = link(
        tmp_path / "cudnn_ops_infer64_8.dll",
        {"KERNEL32.dll": ["Sleep"], "cublas64_11.dll": ["cublasCreate_v2"]},
        delayed=["cublas64_11.dll"],
        exports=["cudnnGetVersion"],
        assembly=filler + STRINGS + fatbin("sm_80"),
        version=("8.9.5.29", "NVIDIA cuDNN Ops Infer Library"),
    )
    (streamed,) = described(path, stream=True)
    assert without_exports(streamed) == without_exports(described(path)[0])
    assert (streamed["version"], streamed["file_version"], streamed["passes"]) == ("8.9.5", "8.9.5.29", 2)
    path.unlink()


# The resources are spelled as in NVIDIA's wheels.
@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("cufft64_10.dll", ("6.14.11.1090", "NVIDIA CUDA FFT Library, Version 10.9.0.58"), ("10.9.0.58", None)),
        ("cudart64_12.dll", ("6.14.11.12090", "NVIDIA CUDA Runtime, Version 12.9.79"), ("12.9", "12.9")),
        ("cudnn64_8.dll", ("8.9.5.29", "NVIDIA cuDNN Library"), ("8.9.5.29", None)),
        ("cudnn64_7.dll", ("6.14.11.10010", "NVIDIA cuDNN Library"), (None, None)),
        ("cublas64_11.dll", ("1.0.0.0", "A wrapper, Version 1.0"), (None, None)),
    ],
)
def test_versioninfo_is_the_fallback(tmp_path, name, version, expected):
    (found,) = described(link(tmp_path / name, exports=["code"], version=version))
    assert (found["version"], found["cuda"]) == expected


def test_a_version_is_not_taken_from_the_next_function(tmp_path):
    code = function("cudnnGetVersion", "nop") + function("unexported", "mov $7605, %eax")
    assert described(link(tmp_path / "cudnn64_7.dll", exports=["cudnnGetVersion"], assembly=code))[0]["version"] is None


def test_needs_of_a_cudnn_comes_from_its_first_part(tmp_path):
    code = function("cudnnGetVersion", "mov $90100, %eax") + function("cudnnGetCudartVersion", "mov $12040, %eax")
    link(tmp_path / "cudnn_graph64_9.dll", exports=["cudnnGetVersion", "cudnnGetCudartVersion"], assembly=code)
    link(tmp_path / "cudnn_ops64_9.dll", exports=["code"], assembly=fatbin("sm_90"))
    link(tmp_path / "cudnn_adv64_9.dll", exports=["code"])
    found = needs(link(tmp_path / "cudnn64_9.dll", exports=["code"]))
    assert [found[key] for key in ("name", "cudnn", "cuda", "driver")] == ["cudnn", "9.1.0", "12.4", "528.33"]
    assert (found["architectures"], found["libraries"]) == (["sm_90"], ["cublasLt64_12.dll"])


def test_needs_of_a_program_takes_in_the_dlls_beside_it(tmp_path):
    imports = {"CUDART64_110.DLL": ["cudaMalloc"], "cudnn64_8.dll": ["cudnnCreate"]}
    link(tmp_path / "Engine.dll", imports, ["cudnn64_8.dll"], ["code"], fatbin("sm_75", "compute_75"))
    found = needs(link(tmp_path / "main.exe", {"engine.DLL": ["run"]}))
    assert (found["cuda"], found["cudnn"], found["architectures"]) == ("11.8", "8", ["sm_75", "compute_75"])
    assert found["libraries"] == list(imports)
    assert (found["platform"], found["driver"], found["glibc"]) == ("windows_x86_64", "452.39", None)


def wheel(folder, name, version, files, requires=""):
    """Gives the wheel unpacked and packed."""
    site = folder / "site"
    record = f"{name}-{version}.dist-info"
    files = files | {
        f"{record}/WHEEL": "Root-Is-Purelib: false\nTag: cp310-cp310-win_amd64\n",
        f"{record}/METADATA": f"Name: {name}\nVersion: {version}\n{requires}",
    }
    for inner, content in files.items():
        (site / inner).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (site / inner).write_text(content)
        else:
            link(site / inner, **content)
    (site / record / "RECORD").write_text("".join(f"{each},x,{(site / each).stat().st_size}\n" for each in files))
    packed = folder / f"{name}-{version}-cp310-cp310-win_amd64.whl"
    os.rename(shutil.make_archive(folder / "packed", "zip", site), packed)
    return site, packed


def test_needs_of_a_wheel_without_a_reader(tmp_path):
    module = {"imports": {"cublas64_100.dll": ["gemm"], "cudart64_100.dll": ["copy"]}, "assembly": fatbin("sm_61")}
    files = {"fast/_core.cp310-win_amd64.pyd": module, "fast/CUDART64_100.dll": {"exports": ["code"]}}
    for form in wheel(tmp_path, "fast", "1.0", files):
        found = needs(form)
        assert (found["name"], found["cuda"], found["driver"]) == ("fast", "10.0", "411.31")
        assert (found["libraries"], found["bundled"]) == (["cublas64_100.dll"], ["CUDART64_100.dll"])
        assert (found["architectures"], found["platform"]) == (["sm_61"], "win_amd64")


@pytest.mark.parametrize(
    ("code", "cudnn"),
    [("movq $7, 64(%rsp)\nmovl $3, 72(%rsp)", "7.0"), ("movl $7, 64(%rsp)\nmovl $2, 68(%rsp)", "7.2")],
)
def test_the_cudnn_of_an_old_tensorflow_comes_from_its_code(tmp_path, code, cudnn):
    init = "?Init@CudnnSupport@cuda@stream_executor@@UEAA?AVStatus@tensorflow@@XZ"
    module = {"exports": [init], "assembly": function(f'"{init}"', "nop\n" + code)}
    files = {
        "tensorflow/python/platform/build_info.py": "cuda_version_number = '9.0'\ncudnn_dll_name = 'cudnn64_7.dll'\n",
        "tensorflow/python/_pywrap_tensorflow_internal.pyd": module,
    }
    for form in wheel(tmp_path, "tensorflow_gpu", "1.10.0", files):
        found = needs(form)
        assert (found["cuda"], found["cudnn"]) == ("9.0", cudnn)
        assert {"cudart64_90.dll", "cudnn64_7.dll"} < set(found["libraries"])


def test_torch_for_windows_does_not_need_the_wheels_that_it_pins_for_linux(tmp_path):
    files = {
        "torch/version.py": "__version__ = '2.3.1+cu121'\ncuda = '12.1'\n",
        "torch/lib/torch_python.dll": {"assembly": '.section .rdata,"dr"\n.asciz "sm_80 sm_90"\n'},
        "torch/lib/torch_cuda.dll": {"imports": {"cudnn64_8.dll": ["cudnnCreate"]}},
        "torch/lib/cudnn64_8.dll": {"exports": ["code"]},
    }
    pin = 'Requires-Dist: nvidia-cudnn-cu12==8.9.2.26; platform_system == "Linux"\n'
    for form in wheel(tmp_path, "torch", "2.3.1+cu121", files, pin):
        found = needs(form)
        assert (found["cuda"], found["cudnn"], found["architectures"]) == ("12.1", "8", ["sm_80", "sm_90"])
        assert (found["libraries"], found["bundled"]) == ([], ["cudnn64_8.dll"])


def test_a_windows_wheel_does_not_run_on_linux(box, tmp_path):
    module = {"imports": {"cudart64_12.dll": ["cudaMalloc"]}}
    _, packed = wheel(tmp_path, "fast", "1.0", {"fast/_core.pyd": module})
    box.assert_finds("error", "platform-unsupported", "win_amd64", given=[str(packed)])
