"""Makes docs/inspector.svg from the real app: `python docs/make_picture.py`."""

import asyncio
import re
from pathlib import Path

from engine.envelope.pin import Pin
from engine.execution.request import Options, Request
from workbench.app import Workbench
from workbench.session.session import Session

PICTURE = Path(__file__).with_name("inspector.svg")


async def main():
    request = Request("demo", options=Options(params={"files": "3000", "pace": "0"}))
    session = Session(request, Pin.of("quiet", 1152))
    app = Workbench(session)
    async with app.run_test(size=(140, 38)) as pilot:
        while not (session.readout and session.readout.studied):
            await pilot.pause(0.05)
        await pilot.press("g", *"j" * 15)
        while session.readout.cursor != 15:
            await pilot.pause(0.05)
        await pilot.pause(0.1)
        svg = app.export_screenshot()
    # Rich links a font on the web, whose ligatures would change what the screen says.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono, Menlo, Consolas")
    PICTURE.write_text(svg, encoding="utf-8")


asyncio.run(main())
