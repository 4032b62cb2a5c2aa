"""scripts/check_freestanding.py passes clean objects and catches each kind of violation."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_freestanding.py"
KERNEL = """
static const int weights[4] = {3, 1, 4, 1};
static int hidden(int i) { return weights[i & 3]; }
int kernel(int i) { return hidden(i); }
"""
TABLE = """
int kernel(int);
int (*const table[])(int) = {kernel};
int call(int i) { return table[i](i); }
"""


def check(*paths):
    return subprocess.run([sys.executable, SCRIPT, *paths], capture_output=True, text=True)


@pytest.fixture
def build(tmp_path):
    def run(name, source, *flags):
        path = tmp_path / f"{name}.o"
        command = ["cc", "-xc", "-c", "-fPIC", "-fno-stack-protector", *flags, "-o", path, "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    return run


def archive(*objects):
    path = objects[0].with_name("lib kernels.a")
    subprocess.run(["ar", "rcs", path, *objects], check=True)
    return path


@pytest.mark.parametrize("flags", [[], ["-O2", "-g", "-ffunction-sections", "-fdata-sections"]])
def test_objects_may_use_each_other_and_constant_tables(build, flags):
    objects = [build("table", TABLE, *flags), build("kernel", KERNEL, *flags)]
    for result in (check(*objects), check(archive(*objects))):
        assert (result.returncode, result.stderr) == (0, "")
    assert "table.o: undefined symbol kernel" in check(objects[0]).stderr


@pytest.mark.parametrize(
    ("source", "flag", "message"),
    [
        ("float expf(float); float f(float x) { return expf(x); }", "-O2", "undefined symbol expf"),
        ("int hidden(int); int f(void) { return hidden(1); }", "-O2", "undefined symbol hidden"),
        ("__attribute__((weak)) int g(void); int f(void) { return g(); }", "-O2", "symbol g"),
        ("int count = 1;", "-O2", "4 bytes of writable data in .data"),
        ("int f(void) { static int count; return count++; }", "-O2", "writable data in .bss"),
        ("_Thread_local int count;", "-O2", "writable data in .tbss"),
        ("int kernel(int); int (*chosen)(int) = kernel;", "-O2", "writable data in .data"),
        ("int a_long_name_for_a_count;", "-fdata-sections", "in .bss.a_long_name_for_a_count"),
        ("int count;", "-fcommon", "writable data in the common symbol count"),
    ],
)
def test_a_violation_is_named(build, source, flag, message):
    result = check(archive(build("kernel", KERNEL), build("bad", source, flag)))
    assert result.returncode == 1
    assert "(bad.o): " in result.stderr and message in result.stderr
    assert "kernel.o" not in result.stderr


def test_what_cannot_be_checked_does_not_pass(build, tmp_path):
    (tmp_path / "text.a").write_text("not an archive")
    unfit = [
        tmp_path / "absent.a",
        tmp_path / "text.a",
        build("empty", ""),
        build("lto", KERNEL, "-flto"),
    ]
    for path in unfit:
        result = check(path)
        assert result.returncode == 1 and result.stderr, path
