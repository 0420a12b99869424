"""Does one job with Pydantic AI, on the stand-in's clock. pydantic_test.go is the other end.

It opens no socket: requests leave on standard output, and responses and the time come on standard input.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import selectors
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import anyio.to_thread
import httpx2
from anthropic import AsyncAnthropic
from pydantic import BaseModel
from pydantic_ai import Agent, Tool, UsageLimits
from pydantic_ai.capabilities import BatchModelRequests
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider


def tell(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


class Link(selectors.SelectSelector, httpx2.AsyncBaseTransport):
    """The HTTP transport, and what the event loop waits on when it is idle."""

    def __init__(self) -> None:
        super().__init__()
        self.now = 0.0
        self.ids = itertools.count()
        self.unsent: list[dict[str, Any]] = []
        self.waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        n, body = next(self.ids), (await request.aread()).decode()
        path, headers = request.url.raw_path.decode(), dict(request.headers)
        self.unsent.append(
            {"ID": n, "Method": request.method, "Path": path, "Headers": headers, "Body": body}
        )
        self.waiting[n] = asyncio.get_running_loop().create_future()
        r = await self.waiting[n]
        return httpx2.Response(
            r["Status"], headers=r["Headers"], stream=httpx2.ByteStream(r["Body"].encode())
        )

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout != 0:
            tell({"Requests": self.unsent, "Wait": timeout or 3600})
            news = json.loads(input())
            self.unsent, self.now = [], news["Now"]
            for response in news["Responses"]:
                self.waiting.pop(response["ID"]).set_result(response)
        return []


link = Link()


class Loop(asyncio.SelectorEventLoop):
    """An event loop on the link's time. It starts no thread, since time would pass while that worked."""

    def time(self) -> float:
        return link.now

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        done = self.create_future()
        done.set_result(func(*args))
        return done


async def run_inline(func: Callable[..., Any], *args: Any, **_: Any) -> Any:
    return func(*args)


class Invoice(BaseModel):
    vendor: str
    total: float
    summary: str


def make_agent(job: dict[str, Any], mode: str, url: str) -> Agent[None, Any]:
    async def lookup(key: str) -> str:
        """Returns the record with a key."""
        return f"{key}{job['Result']}"

    client = AsyncAnthropic(api_key="dummy", base_url=url, http_client=httpx2.AsyncClient(transport=link))
    settings, tuning = AnthropicModelSettings(), job["Tuned"]
    if mode != "as it comes":
        client = client.with_options(max_retries=tuning["Retries"])
        settings["cache"] = {"retention": tuning["Lifetime"], "messages": not tuning["PrefixOnly"]}
        if job["Result"]:
            settings["anthropic_previous_message_id"] = "auto"
    return Agent(
        AnthropicModel(job["Model"], provider=AnthropicProvider(anthropic_client=client)),
        instructions=job["System"],
        output_type=Invoice if job["Typed"] else str,
        tools=[Tool(lookup)] if job["Result"] else [],
        model_settings=settings,
        capabilities=[BatchModelRequests()] if mode == "with batches" else [],
    )


async def work(job: dict[str, Any], mode: str, url: str) -> int:
    """Returns how many runs got their answers."""
    agent, right = make_agent(job, mode, url), Counter[bool]()
    answer = Invoice.model_validate_json(job["Answer"]) if job["Typed"] else job["Answer"]

    async def converse(run: int) -> bool:
        history: list[ModelMessage] = []
        for turn, pause in enumerate([*(job["Pauses"] or []), 0]):
            question, limits = f"Case {run}, question {turn}: {job['Text']}", UsageLimits(request_limit=1000)
            try:
                result = await agent.run(question, message_history=history, usage_limits=limits)
            except ModelAPIError:
                return False
            if result.output != answer:
                return False
            history = result.all_messages()
            await asyncio.sleep(pause / 1e9)
        return True

    async def each(runs: range, at_once: int) -> None:
        queue = iter(runs)

        async def worker() -> None:
            for run in queue:
                right.update([await converse(run)])

        await asyncio.gather(*(worker() for _ in range(at_once)))

    if mode == "tuned":  # the first run warms the cache
        await each(range(1), 1)
        await each(range(1, job["Runs"]), job["Tuned"]["AtOnce"])
    else:
        await each(range(job["Runs"]), job["Runs"] if mode == "with batches" else job["AtOnce"])
    return right[True]


if __name__ == "__main__":
    anyio.to_thread.run_sync = run_inline
    time.perf_counter = lambda: link.now  # by which batches are polled
    order = json.loads(input())
    loop = Loop(link)
    tell({"Finished": loop.run_until_complete(work(order["Job"], order["Mode"], order["URL"]))})
    sys.stdin.read()
