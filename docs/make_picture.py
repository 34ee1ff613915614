"""Makes docs/inspector.svg from the real app and a real pytest: `python docs/make_picture.py`."""

import asyncio
import re
import tempfile
from contextlib import chdir
from pathlib import Path

from engine.envelope.formats import Pin
from engine.execution.request import Options
from workbench.app import Workbench
from workbench.session.commands import TypedCommand
from workbench.session.session import Session

PICTURE = Path(__file__).resolve().with_name("inspector.svg")
SHOP = """\
def total(cart):
    return sum(item["price"] for item in cart)

def discount(price, percent):
    return price - price / percent

def label(name):
    return name.upper()
"""
TESTS = """\
import pytest
from shop import discount, label, total

@pytest.mark.parametrize("n", range(40))
def test_total(n):
    assert total([{"cost": n}]) == n

def test_discount():
    assert discount(200, 25) == 150

def test_no_discount():
    assert discount(200, 0) == 200

def test_label():
    assert label("green tea") == "Green Tea"

def test_unnamed():
    assert label(None) == ""

def test_price_as_text():
    assert discount("200", 10) == 180

def test_no_cart():
    assert total(None) == 0

def test_cents():
    assert total([{"price": 0.1}, {"price": 0.2}]) == 0.3

@pytest.mark.parametrize("n", range(120))
def test_one_item(n):
    assert total([{"price": n}]) == n
"""


async def screenshot():
    session = Session(
        TypedCommand(("pytest",), Options(env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})),
        Pin.of("answer", 1024),
    )
    app = Workbench(session)
    async with app.run_test(size=(140, 38)) as pilot:
        while not (session.final and session.readout and session.readout.studied):
            await pilot.pause(0.05)
        for key in ("/", *"test_discount _", "enter", *"jjj", "escape"):
            await pilot.press(key)
            await pilot.pause(0.3)
        await pilot.pause(1)
        return app.export_screenshot()


with tempfile.TemporaryDirectory() as folder, chdir(folder):
    Path("shop.py").write_text(SHOP)
    Path("test_shop.py").write_text(TESTS)
    svg = asyncio.run(screenshot())
# Rich links a font on the web, whose ligatures would change what the screen says.
svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
PICTURE.write_text(svg.replace("Fira Code", "DejaVu Sans Mono, Menlo, Consolas"), encoding="utf-8")
