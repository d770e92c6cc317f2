"""Wheels, conda packages, .debs and vendor archives, made in memory."""

import bz2
import io
import json
import lzma
import zipfile

import fake_packages as packages
from fake_machine import LIB
from image_files import COMPRESS, tar


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, compression):
    packers = {"": bytes, "gz": COMPRESS["gzip"], "zst": COMPRESS["zstd"], "bz2": bz2.compress, "xz": lzma.compress}
    return packers[compression](tar(files))


def ar(members):
    return b"!<arch>\n" + b"".join(
        f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


def conda_info(name, version, depends=()):
    return {"info/index.json": json.dumps({"depends": list(depends), "name": name, "version": version}, indent=2)}


def conda(info, files):
    parts = {"info-x.tar.zst": tarred(info, "zst"), "pkg-x.tar.zst": tarred(files, "zst")}
    return zipped({"metadata.json": '{"conda_pkg_format_version": 2}', **parts})


def deb(name, version, files):
    control = tarred({"./control": f"Package: {name}\nVersion: {version}\nArchitecture: amd64\n"}, "gz")
    data = tarred(packages.below(".", files), "xz")
    return ar({"debian-binary": b"2.0\n", "control.tar.gz": control, "data.tar.xz": data})


def cudnn_file(kind, cuda="11.8"):
    version = "8.9.7.29"
    files = packages.cudnn(version, cuda)
    in_lib = packages.below("lib", files)
    vendor = packages.below("cudnn-archive", in_lib | packages.below("include", packages.cudnn_header(version)))
    return {
        "whl": lambda: zipped(packages.cudnn_wheel(version, cuda)),
        "conda": lambda: conda(conda_info("cudnn", version), in_lib),
        "tar.bz2": lambda: tarred(conda_info("cudnn", version) | in_lib, "bz2"),
        "deb": lambda: deb("libcudnn8", f"{version}-1+cuda{cuda}", packages.below(LIB[1:], files)),
        "tar.xz": lambda: tarred(vendor, "xz"),
        "zip": lambda: zipped(vendor),
    }[kind]()
