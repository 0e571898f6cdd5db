"""Follows the Python listings of the manual, and checks what they are shown to print."""
import contextlib
import io
import os
import re
import unittest
from typing import Any

from common import SOURCE, Case


class Listings(Case):
    def follow(self, page: str) -> None:
        names: dict[str, Any] = {}
        os.symlink(SOURCE / "examples", "examples")
        listings = re.findall(r"\n```(python|output)\n(.*?)```", (SOURCE / page).read_text(), re.S)
        self.assertTrue(listings)
        printed = io.StringIO()
        for language, text in listings:
            if language == "output":
                self.assertIn(text, printed.getvalue())
                continue
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(text, page, "exec"), names)

    def test_the_guide(self) -> None:
        self.follow("docs/guides/python.md")

    def test_the_readme(self) -> None:
        self.follow("README.md")


if __name__ == "__main__":
    unittest.main()
