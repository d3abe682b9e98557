import ast
import shutil
import subprocess
import sys

from tests import toy

PACKAGE = toy.ROOT / "skipthought"


def imports():
    """Those inside functions and under TYPE_CHECKING count too."""
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:  # a name may be a module of its own
                    full = f"{node.module}.{alias.name}"
                    yield file, full if file_of(full).exists() else node.module


def file_of(module):
    path = toy.ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def test_no_files_import_each_other_in_a_circle():
    """But for the list of public names, which imports each on its first use."""
    needs = {file: set() for file in PACKAGE.rglob("*.py") if file != PACKAGE / "__init__.py"}
    for file, module in imports():
        if file in needs:
            needs[file] |= {file_of(module)} & needs.keys()
    while needs:
        free = {file for file, imported in needs.items() if not imported}
        assert free, f"There is a circle among {sorted(map(str, needs))}"
        needs = {file: imported - free for file, imported in needs.items() if file not in free}


def test_the_lowest_folders_import_only_those_below_them():
    order = ["version", "results", "base", "text", "documents", "network", "config", "corpus"]
    for file, module in imports():
        own = file.relative_to(PACKAGE).parts[0]
        if own in order and module.startswith("skipthought"):
            assert module.split(".")[1] in order[: order.index(own) + 1], f"{file}: {module}"


def test_the_framework_imports_no_application():
    importers = {
        f"{file.relative_to(PACKAGE)} imports {module}"
        for file, module in imports()
        if module.startswith("skipthought.apps")
        and PACKAGE / "apps" not in file.parents
        and file != PACKAGE / "__init__.py"
    }
    assert not sorted(importers)


def test_importing_the_package_loads_no_application():
    program = "import sys, skipthought; print([m for m in sys.modules if 'thought.apps' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_only_compat_knows_the_runtime():
    importers = {file for file, module in imports() if module.startswith("tensorflow")}
    assert {file.name for file in importers} == {"importing.py", "stock_seq2seq.py"}
    behind = {"importing", "stock_seq2seq", "own_seq2seq", "own_estimator"}
    users = {file.stem for file, module in imports() if module.rpartition(".")[2] in behind}
    assert users - behind == {"compat"}


@toy.needs_tensorflow
def test_the_framework_does_its_whole_job_with_the_applications_deleted(tmp_path, toy_corpus):
    shutil.copytree(PACKAGE, tmp_path / "skipthought", ignore=shutil.ignore_patterns("apps"))
    program = f"""
import importlib.util, sys
# An editable install would find the applications in the checkout.
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
import click.testing, skipthought
from skipthought.cli import main
assert not importlib.util.find_spec("skipthought.apps")
settings = {toy.settings(str(toy_corpus))!r}
skipthought.train(settings, "run", overrides={{"train.max_steps": 3, "model.word_share": 0.5}})
model = skipthought.train(None, "run", overrides={{"train.max_steps": 6}})
assert model.info()["provenance"]["step"] == 6
assert model.encode(["a b", "c"]).shape == (2, model.dimension)
assert len(model.generate(["a b"], max_length=3)) == 1
assert skipthought.evaluate("run")["model"]
for format, name in [("bundle", "bundle"), ("onnx", "model.onnx"), ("saved-model", "saved")]:
    skipthought.export(model, name, format=format)
print(click.testing.CliRunner().invoke(main, ["--help"]).output)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "Ship a model" in printed and "duplicates" not in printed
