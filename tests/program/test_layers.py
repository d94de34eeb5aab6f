"""The parts of the library include only what docs/architecture.md allows them."""

import re

import pytest
from conftest import ROOT

# The order in which CMakeLists.txt links them.
PARTS = re.findall(r"^sotto_part\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
LIBRARY_USERS = {r"(boost/)?mpi\b": {"parallel"}, r"hdf5|H5": {"io", "storage"}}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)', re.MULTILINE)


def find_violation(part, is_public, header):
    """What is wrong with a file of `part` including `header`, if anything."""
    for library, users in LIBRARY_USERS.items():
        if re.match(library, header) and (part not in users or is_public):
            return f"only the sources of {' and '.join(sorted(users))} may include it"
    directories = header.removeprefix("sotto/").split("/")[:-1]
    if header == "sotto/api.hpp":
        directories = ["api"]
    if ".." in directories:
        return "its path leaves the directory"
    if not directories or directories[0] not in PARTS:
        return None
    if is_public and not header.startswith("sotto/"):
        return "it is not installed"
    return "it comes later" if PARTS.index(directories[0]) > PARTS.index(part) else None


def test_each_part_includes_only_what_earlier_parts_offer():
    violations = []
    for top, is_public in ((ROOT / "include" / "sotto", True), (ROOT / "src", False)):
        assert {path.name for path in top.iterdir() if path.is_dir()} <= set(PARTS)
        for file in [*top.glob("*/**/*.*"), *top.glob("api.hpp")]:
            part = file.relative_to(top).parts[0].removesuffix(".hpp")
            for header in INCLUDE.findall(file.read_text(encoding="utf-8")):
                if reason := find_violation(part, is_public, header):
                    violations.append(f"{file.relative_to(ROOT)} includes {header}, but {reason}")
    assert not violations, "\n".join(violations)


def test_the_api_does_not_print_or_handle_signals():
    forbidden = re.compile(
        r"std::(cout|cerr|clog|print|signal|exit)\b|\b(stdout|stderr|sigaction)\b")
    files = [*(ROOT / "src" / "api").rglob("*.?pp"), *(ROOT / "src" / "parallel").rglob("*.?pp")]
    assert files
    assert not [file for file in files if forbidden.search(file.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("part, is_public, header", [
    ("stats", False, "sotto/theory/rates.hpp"),
    ("protocols", False, "engine/loss.hpp"),
    ("models", True, "random/kernels/vectors.inc"),
    ("engine", True, "engine/loss.hpp"),
    ("study", False, "../engine/loss.hpp"),
    ("study", False, "boost/mpi/communicator.hpp"),
    ("parallel", True, "mpi.h"),
    ("cli", False, "hdf5.h"),
    ("results", False, "sotto/api.hpp"),
    ("api", True, "storage/table.hpp"),
    ("api", True, "mpi.h"),
])
def test_the_check_sees_each_kind_of_violation(part, is_public, header):
    assert find_violation(part, is_public, header)
