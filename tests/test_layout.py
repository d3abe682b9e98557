import ast

from tests.toy import ROOT

PACKAGE = ROOT / "skipthought"
# Each part may import only those before it.
ORDER = """
    version errors console signals results devices cluster reading writing vector_files text config
    architecture corpus wordvecs run bundle inference search expansion graph generation model
    transformer exports evaluation training __init__ exiting cli __main__
""".split()  # noqa: SIM905


def imports():
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield file, node.module


def test_imports_point_one_way():
    for file, module in imports():
        package, part, *_ = [*module.split("."), "__init__"]
        if package == "skipthought":
            own = file.relative_to(PACKAGE).parts[0].replace(".py", "")
            assert ORDER.index(part) <= ORDER.index(own), f"{file} imports {module}"


def test_one_file_imports_tensorflow():
    importers = {file for file, module in imports() if module.startswith("tensorflow")}
    assert importers == {PACKAGE / "graph" / "compat.py"}
