#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found, misc"
"""Vanna or LangChain's SQL agent, with the tools that it comes with, for overhead.py to measure.

benchmarks/peer.py vanna|langchain DATABASE MODEL_URL (QUESTION | --batch -)
"""

import asyncio
import json
import sys
from collections.abc import Callable
from typing import Any


def vanna(database: str, url: str) -> Callable[[str], str]:
    from vanna import Agent, AgentConfig, ToolRegistry, User
    from vanna.core.user import RequestContext, UserResolver
    from vanna.integrations.local.agent_memory import DemoAgentMemory
    from vanna.integrations.openai import OpenAILlmService
    from vanna.integrations.sqlite import SqliteRunner
    from vanna.tools import RunSqlTool
    from vanna.tools.agent_memory import SaveQuestionToolArgsTool, SearchSavedCorrectToolUsesTool

    class OneUser(UserResolver):
        async def resolve_user(self, _: Any) -> Any:
            return User(id="analyst")

    tools = ToolRegistry()
    for tool in [RunSqlTool(SqliteRunner(database)), SearchSavedCorrectToolUsesTool(), SaveQuestionToolArgsTool()]:
        tools.register_local_tool(tool, access_groups=[])
    # A small memory, so that a batch of one question does not slow it.
    memory, config = DemoAgentMemory(max_items=1), AgentConfig(stream_responses=False)
    agent = Agent(OpenAILlmService("instant", "none", base_url=url), tools, OneUser(), memory, config=config)

    async def ask(question: str) -> str:
        parts = [part.simple_component async for part in agent.send_message(RequestContext(), question)]
        return str([part.text for part in parts if part][-1])

    loop = asyncio.new_event_loop()
    return lambda question: loop.run_until_complete(ask(question))


def langchain(database: str, url: str) -> Callable[[str], str]:
    from langchain_community.agent_toolkits import create_sql_agent
    from langchain_community.utilities import SQLDatabase
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="instant", api_key="none", base_url=url, disable_streaming=True)
    agent = create_sql_agent(model, db=SQLDatabase.from_uri(f"sqlite:///{database}"), agent_type="tool-calling")
    return lambda question: str(agent.invoke({"input": question})["output"])


if __name__ == "__main__":
    name, database, url, given, *_ = sys.argv[1:]
    answer = {"vanna": vanna, "langchain": langchain}[name](database, url)
    for question in (json.loads(line)["question"] for line in sys.stdin) if given == "--batch" else [given]:
        print(json.dumps(answer(question)), flush=True)
