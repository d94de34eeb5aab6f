"""Runs clang-tidy on the sources of one CMake target: tidy.py CLANG_TIDY BUILD_DIR TARGET."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

GCC_ONLY_OPTIONS = (" -fschedule-insns", " -fsched-pressure")
# Parsing only the templates that are used is faster.
FAST_PARSING_OPTIONS = [
    "--extra-arg=-fdelayed-template-parsing",
    "--extra-arg=-Wno-delayed-template-parsing-in-cxx20",
]
# Catch2's macros use __COUNTER__, and put `<=` in front of each assertion.
CATCH_OPTIONS = [
    "--extra-arg=-Wno-c2y-extensions",
    "--checks=-bugprone-chained-comparison,-readability-container-size-empty",
]


def main(clang_tidy: str, build_directory: str, target: str) -> int:
    database = json.loads(Path(build_directory, "compile_commands.json").read_text())
    entries = [entry for entry in database if f"CMakeFiles/{target}.dir/" in entry["command"]]
    for entry in entries:
        for option in GCC_ONLY_OPTIONS:
            entry["command"] = entry["command"].replace(option, "")
    with tempfile.TemporaryDirectory() as database_directory:
        Path(database_directory, "compile_commands.json").write_text(json.dumps(entries))
        options = [
            "--quiet",
            "--config-file=.clang-tidy",
            "-p",
            database_directory,
            *FAST_PARSING_OPTIONS,
        ]
        if target.startswith("test_"):
            options += CATCH_OPTIONS
        return subprocess.call([clang_tidy, *options, *(entry["file"] for entry in entries)])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
