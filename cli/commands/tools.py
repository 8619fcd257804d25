import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations.tools import catalogue
from shunter.shared.operations.wire import View


@click.command()
@json_option
def tools(as_json: bool) -> None:
    """List the Router's tools, and what a Router cannot do."""
    show(catalogue(), as_json, _in_words)


def _in_words(found: View) -> None:
    for group in dict.fromkeys(tool["group"] for tool in found["tools"]):
        say(group.title(), bold=True)
        for tool in found["tools"]:
            if tool["group"] == group:
                _describe(tool)
    say("A Router cannot", bold=True)
    for limit in found["cannot"]:
        say(f"  - {limit}")


def _describe(tool: View) -> None:
    schema = tool["parameters"]
    say(f"  {tool['name']}  ({tool['risk']} risk)", fg="cyan")
    say(f"    {tool['description']}")
    for name, parameter in schema["properties"].items():
        facts = [_kind(parameter, schema)]
        facts += ["required"] * (name in schema.get("required", ()))
        facts += [f"default {parameter['default']}"] if parameter.get("default") else []
        say(f"      {name:<15} {', '.join(facts)}. {parameter.get('description', '')}".rstrip(), dim=True)
    say()


def _kind(parameter: View, schema: View) -> str:
    if "$ref" in parameter:
        return _kind(schema["$defs"][parameter["$ref"].rpartition("/")[2]], schema)
    if "anyOf" in parameter:
        return " or ".join(_kind(choice, schema) for choice in parameter["anyOf"])
    return " | ".join(parameter.get("enum", [parameter["type"]]))
