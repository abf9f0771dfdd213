import re

from .stage import REPOSITORY


def examples(page):
    """The Python examples of a page of the manual, such as "docs/python.md", in order.

    Unpack the list, so that the test fails when the page gains an example that nothing runs.
    """
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
