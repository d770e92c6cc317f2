"""Seeded machines that use every rule of the loader's search."""

import os
import random

from elf_templates import DAMAGED, DF_1_NODEFLIB, DF_1_NOW, FOREIGN, STEMS, Elf, soname
from layouts import PROGRAM


class RandomLayout:
    """Fills a root with a program and copies of its libraries, using every rule of the loader's search."""

    LEVELS = [f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4, 9)]

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.stems = STEMS[: self.random.randint(2, len(STEMS))]
        lib = root.glibc.lib
        self.defaults = [f"/{lib}", f"/usr/{lib}"]
        self.folders = ["/app/lib", "/app/bin", "/opt/one", "/opt/two", "/opt/deep/three", "/work", f"/opt/{lib}"]
        self.folders += [f"/opt/{platform}" for platform in root.processor.platforms]
        self.folders += ["/opt/$OTHER", "/usr/lib/private", "/usr/lib", *self.defaults]
        self.legacy = list(root.processor.legacy)
        self.cache_format = self.random.choice([None, None, "old", "compat", "new", "new", "new"])
        # ldconfig 2.36 crashes when it writes an old table for folders that are named after hardware.
        self.old_table = self.cache_format in ("old", "compat")
        self.hardware = self.LEVELS + ([] if self.old_table else self.legacy)
        self.trouble = self.random.choice([0, 0.1, 0.3])

    def chance(self, probability):
        return self.random.random() < probability

    def entry(self):
        if self.chance(0.5):
            return self.random.choice(self.folders) + self.random.choice(["", "", "", "/", "//", "/."])
        return self.random.choice(
            ["", ".", "opt/one", "../opt/two", "./work", "/nowhere", "nowhere", "/nowhere/../opt/one", "/opt/alias"]
            + ["/opt/alias/..", "/opt/alias/../../one", "/opt/file", "opt/file", "/opt/loop", "opt/loop"]
            + ["$ORIGIN", "${ORIGIN}", "$ORIGIN/../lib", "$ORIGIN/../two", "${ORIGIN}/../../opt/one", "$ORIGINAL"]
            + [
                "/opt/$LIB",
                "/opt/${LIB}/",
                "$LIB",
                "$LIB/libc.so.6",
                "/opt/$PLATFORM",
                "/opt/${PLATFORM}",
                "/opt/$LIBS",
            ]
        )

    def path_list(self, separators=":"):
        entries = [self.entry() for _ in range(self.random.randint(1, 5))]
        return "".join(entry + self.random.choice(separators) for entry in entries)[:-1]

    def name(self, stem):
        """One of the ways to ask for a library."""
        if self.chance(0.88):
            return soname(stem)
        in_folder = f"{self.random.choice([*self.folders, '$ORIGIN', '/opt/$LIB', 'opt/one'])}/{soname(stem)}"
        return self.random.choice([f"lib{stem}.so", f"lib{stem}.so", f"lib{stem}.so.01", in_folder])

    def elf(self, template, most_needed):
        stems = self.random.sample(self.stems, min(len(self.stems), self.random.randint(0, most_needed)))
        if template == "program" and not stems:
            stems = self.stems[:1]
        elf = Elf(template, self.random.choice(["gnu", "gnu", "sysv"]), needed=[self.name(stem) for stem in stems])
        elf.rpath = self.path_list() if self.chance(0.4) else None
        elf.runpath = self.path_list() if self.chance(0.3) else None
        elf.flags = DF_1_NOW * self.chance(0.2) | DF_1_NODEFLIB * self.chance(self.trouble / 3)
        elf.section_headers = self.chance(0.8)
        if stems and self.chance(0.7):
            stem = self.random.choice(self.stems) if self.chance(0.1) else stems[0]
            elf.imports = {kind: f"{stem}_{kind}" for kind in ("call", "data") if self.chance(0.7)}
            if self.chance(0.3) and "$" not in elf.needed[0]:
                elf.version = (elf.needed[0], self.random.choice(["V1", "V2"]))
        return elf

    def library(self, stem):
        elf = self.elf(self.random.choice(["plain", "plain", "V1", "V2"]), 2)
        elf.soname = soname(stem) if self.chance(0.85) else self.random.choice(["", *map(soname, self.stems)])
        elf.exports = [f"{stem}_{kind}" for kind in ("call", "data") if self.chance(0.9)]
        return elf

    def add_bad_copy(self, path, stem):
        kind = self.random.choice(["foreign"] * 4 + ["dangling", "loop"] * 2 + ["damaged"] * 3 + ["other"])
        if kind in ("foreign", "damaged"):
            change = self.random.choice(list((FOREIGN if kind == "foreign" else DAMAGED).values()))
            self.root.write(path, change(self.root.templates.build(self.library(stem))))
        elif kind == "dangling":
            self.root.link(path, self.random.choice(["gone", "/nowhere/gone", "/opt/file/below"]))
        elif kind == "loop":
            self.root.link(path, self.random.choice([os.path.basename(path), "/opt/loop"]))
        elif self.chance(0.5):
            self.root.mkdir(path)
        else:
            self.root.write(path, Elf("program"))

    def add_copy(self, stem, folder):
        if self.chance(0.2):
            folder += "/" + self.random.choice(self.hardware)
        path = f"{folder}/{soname(stem)}"
        if self.chance(self.trouble):
            self.add_bad_copy(path, stem)
        elif self.chance(0.6):
            self.root.write(path, self.library(stem))
        else:
            target = (
                f"{self.random.choice([folder, folder, *self.folders[:3]])}/{soname(stem)}.{self.random.randint(8, 11)}"
            )
            self.root.write(target, self.library(stem))
            if self.chance(0.8):  # otherwise the link is left to ldconfig
                self.root.link(path, target if self.chance(0.5) else os.path.relpath(target, folder))
        if self.chance(0.7):
            self.root.link(f"{folder}/lib{stem}.so", soname(stem))

    def add_cache(self):
        listed = self.random.sample(self.folders, self.random.randint(2, 8))
        listed = [each for each in listed if not (self.old_table and os.path.basename(each) in self.legacy)]
        self.root.ldconfig(listed, "-c", self.cache_format)
        cache = self.root.folder / "etc/ld.so.cache"
        if self.chance(0.1):  # cut in its header or its table, or in the extension that ends a new one
            has_extension = b"ldconfig (" in cache.read_bytes()
            cache.write_bytes(cache.read_bytes()[: self.random.choice([0, 10, 27] + [-20] * 3 * has_extension)])
        # What changes now makes the cache stale.
        for _ in range(self.random.choice([0, 0, 3])):
            stem, folder = self.random.choice(self.stems), self.random.choice(listed + self.defaults)
            place = self.root.folder / folder[1:] / soname(stem)
            if place.is_symlink() or place.is_file():
                place.unlink()
            if self.chance(0.5):
                self.add_copy(stem, folder)

    def fill(self):
        root = self.root
        for folder in self.folders:
            root.mkdir(folder)
        root.write("/opt/file", b"not a folder")
        root.link("/opt/alias", "deep/three")
        root.link("/opt/loop", "loop")
        program = self.elf("program", 4)
        if self.chance(0.15):  # $ORIGIN is then the folder of the link's target
            root.link(PROGRAM, "/opt/one/main")
            root.write("/opt/one/main", program)
        root.write(PROGRAM, program)
        for stem in self.stems:
            fallback = [self.random.choice(self.defaults)] * self.chance(0.85)
            for folder in self.random.sample(self.folders, self.random.randint(2, 7)) + fallback:
                self.add_copy(stem, folder)
        if self.cache_format:
            self.add_cache()
        if self.chance(0.6):
            root.env["LD_LIBRARY_PATH"] = self.path_list("::;")
        if self.chance(0.2):
            names = [self.name(stem) for stem in self.random.sample(self.stems, 2)]
            root.env["LD_PRELOAD"] = self.random.choice([":", " ", " :"]).join(names[: self.random.randint(1, 2)])
        if self.chance(0.12):
            text = self.random.choice(["{}", "{}\n", "# {1}\n{0}\n", "{}\t{}\n", "{}:{} # note\n"])
            root.write("/etc/ld.so.preload", text.format(*map(self.name, self.random.sample(self.stems, 2))).encode())
        if self.chance(0.1):
            root.env["LD_BIND_NOW"] = self.random.choice(["1", ""])
        root.cwd = self.random.choice(["/", "/", "/work"])
        return root
