import ast

from tests.toy import ROOT

PACKAGE = ROOT / "skipthought"
# Each part may import only those before it.
ORDER = """
    version results system files text documents modeling config corpus backends storage member
    regression estimator generation nearest runtime answering langchain model search seq2seq
    evaluation training labelling topic_finding scikit_learn exports serving __init__ cli __main__
""".split()  # noqa: SIM905


def imports():
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:  # a name may be a module of its own
                    full = f"{node.module}.{alias.name}"
                    yield file, full if file_of(full).exists() else node.module


def file_of(module):
    path = ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    needs = {file: set() for file in PACKAGE.rglob("*.py")}
    for file, module in imports():
        needs[file] |= {file_of(module)} & needs.keys()
    while needs:
        free = {file for file, imported in needs.items() if not imported}
        assert free, f"There is a circle among {sorted(map(str, needs))}"
        needs = {file: imported - free for file, imported in needs.items() if file not in free}


def test_imports_point_one_way():
    for file, module in imports():
        package, part, *_ = [*module.split("."), "__init__"]
        if package == "skipthought":
            own = file.relative_to(PACKAGE).parts[0].replace(".py", "")
            assert ORDER.index(part) <= ORDER.index(own), f"{file} imports {module}"


def test_only_compat_knows_the_runtime():
    importers = {file for file, module in imports() if module.startswith("tensorflow")}
    assert {file.name for file in importers} == {"importing.py", "stock_seq2seq.py"}
    behind = {"importing", "stock_seq2seq", "own_seq2seq", "own_estimator"}
    users = {file.stem for file, module in imports() if module.rpartition(".")[2] in behind}
    assert users - behind == {"compat"}


def test_only_the_model_takes_the_runtime_out_of_a_model():
    """All others are handed one, or load one."""
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "model.py"}:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and node.attr == "runtime":
                assert "model" not in ast.dump(node.value).lower(), file
