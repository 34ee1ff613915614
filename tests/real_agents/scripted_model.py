"""Runs inside the seal. Starts a client, and plays a model that asks for one shell line a turn.

Reads its job as JSON on stdin, and prints as JSON what the client told it of each line.
"""

import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Claude:
    def results(self, request):
        contents = (message["content"] for message in request.get("messages", []))
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [block["content"] for block in blocks if block["type"] == "tool_result"]

    def events(self, turn, line):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{turn}", "role": "assistant", "content": [], "usage": usage}
        if line:
            block = {"type": "tool_use", "id": f"toolu_{turn}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": line})}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
        yield {
            "type": "message_start",
            "message": {**message, "type": "message", "model": "script"},
        }
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        reason = "tool_use" if line else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}


class Codex:
    login = False

    def results(self, request):
        items = request.get("input", [])
        return [item["output"] for item in items if item.get("type") == "function_call_output"]

    def events(self, turn, line):
        if line:
            arguments = json.dumps({"cmd": line, "login": self.login, "yield_time_ms": 30_000})
            item = {"type": "function_call", "name": "exec_command", "arguments": arguments}
            item["call_id"] = f"call{turn}"
        else:
            text = {"type": "output_text", "text": "Finished."}
            item = {"type": "message", "role": "assistant", "content": [text]}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"r{turn}"}}


class Gemini:
    def results(self, request):
        parts = (part for content in request.get("contents", []) for part in content["parts"])
        replies = (part["functionResponse"] for part in parts if "functionResponse" in part)
        return [reply["response"].get("output") or reply["response"] for reply in replies]

    def events(self, turn, line):
        call = {"functionCall": {"name": "run_shell_command", "args": {"command": line}}}
        content = {"role": "model", "parts": [call if line else {"text": "Finished."}]}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


def main(agent, port, lines, client, login=False, hears=False):
    protocol, heard = {"claude": Claude, "codex": Codex, "gemini": Gemini}[agent](), []
    protocol.login, requests = login, []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            results = protocol.results(request)
            heard.extend(results[len(heard) :])
            turn = len(results)
            # A request with no tools is a side question, such as one for the session's title.
            line = lines[turn] if request.get("tools") and turn < len(lines) else None
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in protocol.events(turn, line):
                if "type" in event:
                    self.wfile.write(f"event: {event['type']}\n".encode())
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        subprocess.run(client, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    if len(heard) != len(lines):
        sys.exit(f"The model was told of {len(heard)} of {len(lines)} lines: {heard}")
    heard += [requests] * hears
    print(json.dumps([each if isinstance(each, str) else json.dumps(each) for each in heard]))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
