"""Running a tool from the event loop."""

import anyio
from starlette.concurrency import run_in_threadpool

from shunter.shared.operations import tools
from shunter.shared.operations.caller import Caller
from shunter.shared.operations.sleep import Deferred
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime

_ASK_AGAIN_SECONDS = 0.25


async def call_tool(runtime: Runtime, caller: Caller, name: str, arguments: object) -> View:
    result = await run_in_threadpool(tools.named(name).call, runtime, caller, arguments)
    if not isinstance(result, Deferred):
        return result
    while (answer := await run_in_threadpool(result.answer)) is None:
        await anyio.sleep(_ASK_AGAIN_SECONDS)
    return answer
