"""The Debian packages that CPack makes of the main build. They are unpacked, never installed."""

import re
import shutil

import pytest
from conftest import Sotto
from installing import (
    BUILD,
    assert_runs_the_main_job,
    assert_runs_with_the_systems_libstdcxx,
    cache,
    call,
    cmake,
    configure,
)

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    call(cache()["CMAKE_CPACK_COMMAND"], "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    return {field(file, "Package"): file for file in directory.glob("*.deb")}


def field(package, name):
    return call("dpkg-deb", "--field", package, name).strip()


def depends(package):
    """The first choice of each dependency."""
    return {entry.split()[0] for entry in field(package, "Depends").split(",")}


def owners(files):
    lines = call("dpkg-query", "--search", *files).splitlines()
    return {re.match(r"[^:,]+", line)[0] for line in lines}


def test_the_control_fields(packages):
    assert set(packages) == {"sotto", "libsotto-dev"}
    version = cache()["CMAKE_PROJECT_VERSION"]
    architecture = call("dpkg", "--print-architecture").strip()
    for name, file in packages.items():
        assert file.name == f"{name}_{version}_{architecture}.deb"
        assert field(file, "Description").startswith("Simulation of distributed tests")
        for line in call("dpkg-deb", "--contents", file).splitlines():
            mode, owner, _, _, _, path = line.split(maxsplit=5)
            assert owner == "root/root" and path.startswith("./usr/") and mode[7:9] == "r-", line
        # Each dependency is a real package, which this machine needed for the build.
        call("dpkg-query", "--status", *depends(file) - {"sotto"})
    assert f"sotto (= {version})" in field(packages["libsotto-dev"], "Depends")


def test_the_program_runs_and_its_package_depends_on_all_that_it_uses(packages, tmp_path):
    call("dpkg-deb", "--extract", packages["sotto"], tmp_path)
    program = tmp_path / "usr/bin/sotto"
    assert_runs_the_main_job(Sotto(tmp_path, program))
    assert_runs_with_the_systems_libstdcxx(program, tmp_path)
    assert (tmp_path / "usr/share/sotto/docs/studies.md").exists()
    assert not (tmp_path / "usr/include").exists()
    libraries = re.findall(r"NEEDED +(\S+)", call("objdump", "--private-headers", program))
    assert any(name.startswith("libmpi") for name in libraries)
    multiarch = call("dpkg-architecture", "--query", "DEB_HOST_MULTIARCH").strip()
    bundled = {path.name for path in tmp_path.glob("usr/lib/**/sotto/*.so.*")}
    used = owners(f"*/lib/{multiarch}/{name}" for name in set(libraries) - bundled)
    assert used | {"openmpi-bin", "gnuplot-nox"} <= depends(packages["sotto"])


def test_a_program_links_with_the_development_package_and_what_it_depends_on(packages, tmp_path):
    for file in packages.values():
        call("dpkg-deb", "--extract", file, tmp_path)
    shutil.copy(Sotto.root / "apps/sotto.cpp", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(user CXX)\nfind_package(sotto REQUIRED)\n"
        "add_executable(mine sotto.cpp)\ntarget_link_libraries(mine PRIVATE sotto::sotto)\n"
    )
    configure(tmp_path, tmp_path / "build", prefix=tmp_path / "usr")
    cmake("--build", tmp_path / "build")
    assert_runs_the_main_job(Sotto(tmp_path, tmp_path / "build/mine"))

    found = cache(tmp_path / "build")
    assert found.pop("sotto_DIR").startswith(str(tmp_path))
    directories = [
        found[f"{name}_DIR"]
        for name in (
            "Eigen3",
            "hwy",
            "tomlplusplus",
            "muparser",
            "CLI11",
            "nlohmann_json",
            "boost_mpi",
            "boost_serialization",
        )
    ]
    # Boost's packages without a version in their name depend on those with one.
    used = {re.sub(r"(boost.*)1\.\d+", r"\1", name) for name in owners(directories)}
    assert used | {"libopenmpi-dev", "libhdf5-dev"} <= depends(packages["libsotto-dev"])
