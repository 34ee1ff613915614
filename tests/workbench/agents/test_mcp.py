import os

from mcp import Client, StdioServerParameters

from tests.support import WORKBENCH, envelope, workbench


async def test_the_official_client_reads_a_kept_run():
    run = envelope("run", "lines", "--keep", "--", "seq", "5000")["Run"]
    server = StdioServerParameters(
        command=WORKBENCH[0], args=[*WORKBENCH[1:], "mcp"], env=dict(os.environ), cwd=os.getcwd()
    )
    async with Client(server) as client:

        async def said(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.is_error, result.content[0].text

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["runs", "show"]
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert list(tools["show"].input_schema["properties"]) == ["run", "grep", "lines"]

        failed, listing = await said("runs")
        assert not failed and run in listing and "seq 5000" in listing
        failed, found = await said("show", run=run, grep="^250[01]$")
        assert not failed and "2500: 2500\n2501: 2501\n" in found
        printed = workbench("show", run, "--lines", "7-9").stdout.decode()
        assert await said("show", run="last", lines="7-9") == (False, printed)
        assert (await said("show", grep=None, lines=7))[1].endswith("\n7: 7\n")
        assert (await said("show", grep="[7]", lines="1-9"))[1].endswith("\n7: 7\n")
        for wrong in ({"run": "../nope"}, {"grep": "("}, {"lines": "x"}):
            failed, message = await said("show", **wrong)
            assert failed and next(iter(wrong.values())) in message
