"""What users stored with a release opens in this one. The expected answers are that release's own."""

import json
from pathlib import Path

import fake_packages as packages
import pytest
from fake_machine import answer_of, contents, put, replay
from released_machines import FAULTS, HOME_MARK, RELEASED, essence, live_with
from snapshot_files import parts_of, write_parts

SNAPSHOTS = sorted(RELEASED.glob("*/*.cuwhy"))
# Findings that the release lacked.
# It held that importing torch first cures this one, but that loads no part of cuDNN.
CORRECTED = {"every_package_on_an_old_driver": ["error", "library-not-on-path", "ctranslate2"]}


@pytest.mark.parametrize("file", SNAPSHOTS, ids=[f"{file.parent.name}/{file.stem}" for file in SNAPSHOTS])
def test_a_snapshot_gives_the_same_findings_and_fixes(file):
    answer = answer_of(replay(file, "check", "--json"))
    now, then = essence(answer), json.loads(file.with_name("answers.json").read_text())[file.stem]
    for findings in (now["findings"], then["findings"]):
        for finding in findings:
            finding[5] = finding[5] and finding[5][-1]  # the steps that lead up to a fix have become safer
    if file.stem in CORRECTED:
        assert [each[:5] for each in now["findings"] if each[:3] != CORRECTED[file.stem]] == [
            each[:5] for each in then["findings"]
        ]
    else:
        assert now == then


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("journals", sorted(RELEASED.glob("*/journals.json")), ids=lambda file: file.parent.name)
def test_a_journal_is_undone_to_the_byte(tmp_path, journals, fault):
    live = live_with(fault, tmp_path)
    before = contents(live.home)
    changes = json.loads(journals.read_text().replace(HOME_MARK, str(live.home)))[fault.__name__]
    for entry in json.loads(changes["texts"]["venv/.cuwhy/journal.json"])["entries"]:
        if entry["kind"] == "installed":
            assert live.run("python", "-m", "pip", "install", *entry["changed"]).returncode == 0
        if entry["kind"] == "moved":
            Path(entry["to"]).parent.mkdir(exist_ok=True)
            Path(entry["path"]).rename(entry["to"])
    put(live.home, changes["texts"] | {name: packages.Link(to) for name, to in changes["symlinks"].items()})
    assert contents(live.home) != before
    live.succeeds("fix", "--undo", "--yes")
    assert contents(live.home) == before


def without_text_of(tmp_path, machine, ending):
    """As a release that did not read that file would have written it."""
    head, body = parts_of(RELEASED / f"1557cc8/{machine}.cuwhy")
    blocks = body.split(b"[path]\t")
    (index,) = [at for at, block in enumerate(blocks) if block.split(b"\n")[0].endswith(ending.encode())]
    blocks[index] = b"\n".join(line for line in blocks[index].split(b"\n") if not line.startswith(b"text\t"))
    return write_parts(tmp_path / "older.cuwhy", head, b"[path]\t".join(blocks))


def codes_by_package(answer):
    return {(each["package"], each["code"]) for each in answer["findings"]}


def test_a_check_that_needs_more_is_named_and_the_others_answer(tmp_path):
    machine = "every_package_on_an_old_driver"
    whole = answer_of(replay(RELEASED / f"1557cc8/{machine}.cuwhy", "check", "--json"))
    file = without_text_of(tmp_path, machine, "bitsandbytes-0.43.1.dist-info/METADATA")
    answer = answer_of(replay(file, "check", "--json"))
    assert [each["what"] for each in answer["not_checked"]] == ["requirements", "extensions"]
    lost = {("xformers", "companion-mismatch"), ("bitsandbytes", "companion-mismatch")}
    assert codes_by_package(whole) - codes_by_package(answer) == lost
    for command in ("check", "fix"):
        assert "not checked: this snapshot is older than the check of extensions" in replay(file, command).stdout


def test_a_package_that_needs_more_is_named_with_its_extensions(tmp_path):
    file = without_text_of(tmp_path, "every_package_on_an_old_driver", "torch/version.py")
    answer = answer_of(replay(file, "check", "--json"))
    assert {each["what"] for each in answer["not_checked"]} >= {"torch", "bitsandbytes", "xformers"}
    assert ("jax", "driver-too-old") in codes_by_package(answer)
    assert "torch" not in [each["name"] for each in answer["stack"]]


def test_a_skipped_check_is_no_all_clear(tmp_path):
    file = without_text_of(tmp_path, "healthy_torch", "torch/version.py")
    result = replay(file, "check")
    assert "No problem found, but 3 checks could not be made." in result.stdout
    assert "Nothing to fix" not in replay(file, "fix").stdout
    assert "no change is needed" not in replay(file, "env").stderr
    assert replay(file, "tree").returncode == 2


def test_a_fix_does_not_pass_for_proven_beside_a_skipped_check(tmp_path):
    file = without_text_of(tmp_path, "right_cudnn_one_folder_further", "/.profile")
    for command in ("check", "fix"):
        output = replay(file, command).stdout
        assert "tried in part" in output
        assert "everything loads" not in output


def test_a_route_that_needs_more_is_refused_and_the_findings_stay(tmp_path):
    result = replay(without_text_of(tmp_path, "truncated_library_after_a_fix", "/.profile"), "fix")
    assert result.returncode == 1
    assert "error[corrupt-library]" in result.stdout
    assert "No pip plan: the snapshot did not record" in result.stdout
