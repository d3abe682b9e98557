import re
import runpy

from tests import toy

PAGES = [toy.ROOT / "README.md", *(toy.ROOT / "docs").rglob("*.md")]


@toy.needs_tensorflow
def test_the_api_reference_has_every_public_name_with_its_docstring():
    script = runpy.run_path(str(toy.ROOT / "scripts" / "api_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run scripts/api_reference.py"


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
