"""The installed library, used as the README says."""

import os
import shlex
import subprocess

from conftest import ROOT


def test_the_examples_build_with_pkg_config(build_folder, tmp_path):
    prefix = tmp_path / "a prefix"
    subprocess.run(["cmake", "--install", build_folder, "--prefix", prefix], check=True)
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "ingot"], env=environment, text=True
    )
    for source in (ROOT / "examples").glob("*.c"):
        program = tmp_path / source.stem
        subprocess.run(["cc", "-std=c17", source, *shlex.split(flags), "-o", program], check=True)
    assert b"3 row(s)" in subprocess.check_output([tmp_path / "graph"])
    assert subprocess.check_output([prefix / "bin" / "ingot", "--version"]).startswith(b"ingot ")
