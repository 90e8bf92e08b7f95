"""Prints each tool that the recorded requests declare and that tool rules would not understand.

It is neither in config/presets/_tools.toml nor below, or none of its arguments is named there.
"""

import json
import os
import re
from pathlib import Path

# These run no command, and touch no file or address that the model names. What a subagent or a
# scheduled prompt goes on to do comes to the gate as calls of its own.
OF_NO_KIND = set("""
    Agent CronCreate CronDelete CronList DeferredToolPlaceholder EnterWorktree ExitWorktree
    ListAgents ReportFindings ScheduleWakeup SendMessage Skill TaskStop ToolSearch Workflow
    clock__curr_time followup_task interrupt_agent list_agent_models list_agents
    list_mcp_resource_templates list_mcp_resources read_mcp_resource request_user_input_async
    send_message send_message_to_user_async sleep spawn_agent tool_search wait wait_agent
    activate_skill enter_plan_mode invoke_agent list_background_processes read_background_output
    update_topic task todowrite cron_create cron_delete cron_list enter_worktree exit_worktree
    get_goal loop_wakeup record_artifact report_findings task_stop update_goal
    __pi_deferred_placeholder__
""".lower().split())


def known_tools():
    """The quoted words of each entry, by its name. Not every Python here reads TOML."""
    text = (Path(os.environ["SOURCE"]) / "config/presets/_tools.toml").read_text()
    short, *tables = re.split(r"^\[agent\.tools\.(?=\w)", text, flags=re.M)
    entries = re.split(r"^(?=\w)", short, flags=re.M)[1:] + tables
    return {re.match(r"\w+", entry)[0].lower(): set(re.findall(r'"(\w+)', entry))
            for entry in entries}


def declared(tools):
    """Each tool's name and arguments, with those that Codex describes inside its `exec`."""
    for tool in (tool.get("function", tool) for tool in tools):
        inner = tool.get("tools", tool.get("functionDeclarations"))
        if inner is not None:
            yield from declared(inner)
            continue
        schemas = (tool.get(key) for key in ("input_schema", "parameters", "parametersJsonSchema"))
        schema = next(filter(None, schemas), {})
        yield tool.get("name", tool.get("type")), set(schema.get("properties", {}))
        for name, body in re.findall(r"declare const tools: \{ (\w+)(.*?)\): Promise",
                                     tool.get("description", ""), flags=re.S):
            yield name, set(re.findall(r"(\w+)\??: ", body))


def main():
    known = known_tools()
    tools = {}
    for line in (Path(os.environ["SCRATCH"]) / "requests").read_text().splitlines():
        request = json.loads(json.loads(line)["body"] or "{}")
        for holder in (request, *request.get("input", [])):
            tools.update(declared(holder.get("tools", [])))
        # Qwen Code lists in a message those that it declares only when asked.
        for message in request.get("messages", []):
            for name in re.findall(r'\\n- \\"(\w+)\\"', json.dumps(message)):
                tools.setdefault(name, set())
    assert known.keys() & map(str.lower, tools), "no request declared a known tool"
    for name, arguments in sorted(tools.items()):
        if name.lower() not in known.keys() | OF_NO_KIND:
            print(name, "is new")
        elif arguments and name.lower() in known and not arguments & known[name.lower()]:
            print(name, "has other arguments:", *sorted(arguments))


main()
