"""Installs Postern outside the checkout, with no network.

The new environment is lent the installed libraries that Postern declares, and no others. So a library that
is used but not declared fails here.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import distribution
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from tests.operations.journey import read_and_approved_write
from tests.rig import Installation, manual, require
from tests.rig.programs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PIP = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir"]
# pip reads a false PIP_NO_BUILD_ISOLATION as --no-build-isolation.
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def lend(requirements, folder, extras=(), lent=None):
    lent = set() if lent is None else lent
    for wanted in map(Requirement, requirements):
        applies = not wanted.marker or any(wanted.marker.evaluate({"extra": each}) for each in ("", *extras))
        if applies and (key := (wanted.name, *wanted.extras)) not in lent:
            lent.add(key)
            library = distribution(wanted.name)
            for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                if not (folder / top).exists():
                    (folder / top).symlink_to(library.locate_file(top))
            lend(library.requires or (), folder, wanted.extras, lent)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, less what git ignores, as one commit."""
    folder, git = tmp_path_factory.mktemp("repository"), require("git")
    shutil.copytree(ROOT / "postern", folder / "postern", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ".gitignore", "pyproject.toml", "README.md", "LICENSE", "NOTICE", "requirements.txt":
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for step in ["init"], ["add", "."], [*author, "commit", "--message", "Everything"]:
        run(git, *step, cwd=folder, env=env)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository, env=os.environ | OFFLINE)
    return next(folder.glob("postern-*.whl"))


def test_the_wheel_holds_every_file_of_the_package_and_the_licences(repository, wheel):
    files = [path for path in (repository / "postern").rglob("*") if path.is_file()]
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())

    assert {path.suffix for path in files} >= {".html", ".css", ".js", ".yaml", ".svg", ".cedarschema"}
    assert {str(path.relative_to(repository)) for path in files} <= names
    assert {name.rpartition("/")[2] for name in names if ".dist-info/licenses/" in name} == {
        "LICENSE",
        "NOTICE",
    }
    notices = [word for word in (ROOT / "NOTICE").read_text().split() if word.startswith("postern/")]
    assert set(notices) == {name for name in names if name.startswith("postern/") and "/LICENSE" in name}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_does_the_main_job(source, wheel, repository, tmp_path, service, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    place = tmp_path / "venv"
    [script] = [text for text in manual.examples("docs/deployment.md", "sh") if "pip install" in text]
    make, install = map(str.split, script.replace("/opt/postern", str(place)).splitlines())
    assert (make[0], install[-1]) == ("python3", ".")
    run(sys.executable, *make[1:])
    packages = tmp_path / sysconfig.get_path("purelib", "venv", {"base": "venv"})
    lend(PROJECT["project"]["dependencies"], packages)
    (builder := tmp_path / "builder").mkdir()
    lend(PROJECT["build-system"]["requires"], builder)
    target = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    env = os.environ | OFFLINE | {"PYTHONPATH": str(builder), "PIP_NO_CACHE_DIR": "1"}
    run(*install[:-1], target, cwd=repository, env=env)
    where = run(place / "bin/python", "-c", "import postern; print(postern.__file__)")
    assert where.startswith(str(packages))
    monkeypatch.setattr(Installation, "program", [str(place / "bin/postern")])

    with Installation(tmp_path, workers=1) as installed:
        read_and_approved_write(installed.new_workspace(), service)
