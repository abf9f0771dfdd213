"""An OpenAI-compatible model on loopback that plays a script."""

import itertools
import json
import re
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_numbers = itertools.count(1)


@dataclass
class Call:
    """A tool call. Arguments that are text are sent as they are. The id is unique by default."""

    name: str
    arguments: "dict | str" = "{}"
    id: "str | None" = None

    def __post_init__(self):
        self.id = self.id or f"call_Zq{next(_numbers):06}xVb7TkLm3RwPnHs9"
        if not isinstance(self.arguments, str):
            self.arguments = json.dumps(self.arguments)


@dataclass
class Request:
    """What the model was sent, read in the same way for both APIs."""

    body: dict

    @property
    def items(self):
        items = self.body.get("messages") or self.body.get("input") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def functions(self):
        return [tool.get("function", tool) for tool in self.body.get("tools") or []]

    @property
    def tools(self):
        """Each tool's `description`, `parameters` and `strict`, by its name."""
        return {it["name"]: it for it in self.functions}

    @property
    def outputs(self):
        """Each tool result in the conversation, as text or a list of parts."""
        return [it.get("output", it.get("content")) for it in self.items if _answered_id(it)]

    @property
    def results(self):
        """The outputs, read as JSON."""
        return [json.loads(it) for it in self.outputs]


def _answered_id(item):
    if item.get("type") == "function_call_output":
        return item["call_id"]
    return item.get("tool_call_id")


def _called_ids(item):
    if item.get("type") == "function_call":
        return [item["call_id"]]
    return [call["id"] for call in item.get("tool_calls") or []]


def _fault_in(request):
    """What real endpoints refuse, so that a client which sends it fails here too."""
    if not request.body.get("model") or not request.items:
        return "a model and messages are required"
    if "messages" in request.body and request.body.get("tools") == []:
        return "tools must not be empty"
    if len(request.tools) < len(request.functions):
        return "two tools have the same name"

    for name, tool in request.tools.items():
        if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            return f"invalid tool name {name}"
        schema = tool.get("parameters", {})
        is_closed = schema.get("additionalProperties") is False
        requires_all = set(schema.get("required", [])) == set(schema.get("properties", {}))
        if tool.get("strict") and not (is_closed and requires_all):
            return f"the schema of {name} is not strict"

    unanswered = set()
    for item in request.items:
        if answered := _answered_id(item):
            if answered not in unanswered:
                return f"no call has the id {answered}"
            unanswered.remove(answered)
        elif unanswered and item.get("role") == "user":
            break
        unanswered.update(_called_ids(item))
    return f"no result answers {sorted(unanswered)}" if unanswered else None


def _chat_completion(text, calls, new_id):
    """The whole reply, and the same as events."""
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "index": index,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for index, call in enumerate(calls)
        ]
    finish_reason = "tool_calls" if calls else "stop"
    head = {"id": new_id("chatcmpl-"), "created": 1, "model": Model.name}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}

    def envelope(kind, **choice):
        return {**head, "object": kind, "choices": [{"index": 0, **choice}]}

    whole = envelope("chat.completion", message=message, finish_reason=finish_reason)
    first = envelope("chat.completion.chunk", delta=message, finish_reason=None)
    last = envelope("chat.completion.chunk", delta={}, finish_reason=finish_reason)
    chunks = [json.dumps(first), json.dumps({**last, "usage": usage}), "[DONE]"]
    return {**whole, "usage": usage}, [f"data: {it}" for it in chunks]


def _response(text, calls, new_id):
    """The whole reply, and the same as events."""
    items, events = [], []

    def add(item, empty, steps):
        item = {**item, "status": "completed"}
        at = {"output_index": len(items)}
        items.append(item)
        events.append(("output_item.added", {**at, "item": {**item, **empty}}))
        events.extend((kind, {**at, "item_id": item["id"], **it}) for kind, it in steps)
        events.append(("output_item.done", {**at, "item": item}))

    if text is not None:
        part = {"type": "output_text", "text": text, "annotations": []}
        message = {"type": "message", "id": new_id("msg_"), "role": "assistant"}
        steps = [
            ("content_part.added", {"content_index": 0, "part": {**part, "text": ""}}),
            ("output_text.delta", {"content_index": 0, "delta": text, "logprobs": []}),
            ("output_text.done", {"content_index": 0, "text": text, "logprobs": []}),
            ("content_part.done", {"content_index": 0, "part": part}),
        ]
        add({**message, "content": [part]}, {"content": []}, steps)

    for call in calls:
        named = {"name": call.name, "arguments": call.arguments}
        item = {"type": "function_call", "id": new_id("fc_"), "call_id": call.id, **named}
        steps = [
            ("function_call_arguments.delta", {"delta": call.arguments}),
            ("function_call_arguments.done", named),
        ]
        add(item, {"arguments": ""}, steps)

    whole = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": 1,
        "model": Model.name,
        "status": "completed",
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 10,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 15,
        },
    }
    created = ("created", {"response": {**whole, "status": "in_progress", "output": []}})
    numbered = [
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(
            [created, *events, ("completed", {"response": whole})]
        )
    ]
    return whole, [f"event: {it['type']}\ndata: {json.dumps(it)}" for it in numbered]


_APIS = {"/v1/chat/completions": _chat_completion, "/v1/responses": _response}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        status, content_type, text = self.server.answer(self.path, request)

        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """Serves Chat Completions and Responses at `url`, streamed or not."""

    name = "scripted"
    key = "sk-scripted-key"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self._replies = []
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def will(self, *replies):
        """Adds replies: text, a Call, a list of Calls, or a function of the Request giving one."""
        self._replies.extend(replies)

    @property
    def codes(self):
        """The error's code, or "ok", of each result that the model was last sent."""
        return [it["error"]["code"] if "error" in it else "ok" for it in self.requests[-1].results]

    def new_id(self, prefix):
        """For a reply or one of its items."""
        return prefix + uuid.uuid4().hex

    def answer(self, path, request):
        self.requests.append(request)
        fault = _fault_in(request) if path in _APIS else f"nothing is at {path}"
        if fault or not self._replies:
            error = {"message": fault or "the script has no more replies"}
            return 400, "application/json", json.dumps({"error": error})

        reply = self._replies.pop(0)
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Call):
            reply = [reply]

        text, calls = (reply, []) if isinstance(reply, str) else (None, reply)
        whole, events = _APIS[path](text, calls, self.new_id)
        if request.body.get("stream"):
            return 200, "text/event-stream", "".join(f"{it}\n\n" for it in events)
        return 200, "application/json", json.dumps(whole)

    def close(self):
        self.shutdown()
        self.server_close()
