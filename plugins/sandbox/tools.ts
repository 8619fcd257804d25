// Wraps or replaces each of OpenCode's tools that would touch the host.

import type { Context } from "@opencode/plugin/promise/plugin"
import type { Result, ToolContext, ToolEditor } from "@opencode/plugin/promise/tool"
import { refusedPaths, withReadableOutput } from "./shell_output.ts"
import type { Files } from "./files.ts"
import type { Search } from "./operations.ts"
import { matches, REPLACED } from "./permissions.ts"
import type { Policy } from "./policy.ts"
import type { Refusals } from "./refusals.ts"
import type { Sandbox } from "./sandbox.ts"

const CONFINED = ["read", "edit", "write", "patch", "shell", "glob", "grep", "webfetch"]
const HARMLESS = ["subagent", "skill", "question", "todowrite"]
const RESULTS_SHOWN = 100
const LONGEST_RESULT = 50_000

export function isOffered(tool: string, policy: Policy): boolean {
  return CONFINED.includes(tool) || HARMLESS.includes(tool) || isOperators(tool, policy)
}

export function confineTools(
  host: Context,
  tools: ToolEditor,
  sandbox: Sandbox,
  files: Files,
  refusals: Refusals,
): void {
  type Inner = (input: object, call?: ToolContext) => Promise<Result>
  const wrap = <Input>(name: string, execute: (input: Input, inner: Inner, call: ToolContext) => Promise<Result>) =>
    tools.update(name, (tool) => {
      const inner = tool.execute
      tool.output = undefined
      tool.execute = async (input, call) => {
        const run = () => execute(input as Input, (it, own) => inner(it, own ?? call), call)
        const { content, metadata } = await refusals.around(input, run)
        return { content, metadata }
      }
    })
  const replace = <Input>(
    name: string,
    subject: (input: Input) => string,
    execute: (input: Input) => Promise<string>,
  ) => {
    tools.update(name, (tool) => (tool.options = { codemode: false, permission: REPLACED + name }))
    wrap<Input>(name, async (input, _inner, { sessionID, agent, messageID, id }) => {
      const source = { type: "tool" as const, messageID, id }
      await host.permission.assert({ sessionID, agent, source, action: REPLACED + name, resources: [subject(input)] })
      const text = await execute(input)
      const truncated = text.length > LONGEST_RESULT
      return { content: text.slice(0, LONGEST_RESULT) + (truncated ? "\n[cut here]" : ""), metadata: { truncated } }
    })
  }

  wrap<{ path: string }>("read", (input, inner, call) => files.read(input, call.sessionID, inner))
  for (const name of ["edit", "write"]) wrap<{ path: string }>(name, (input, inner) => files.change(input, inner))
  wrap<{ patchText: string }>("patch", (input, inner) => files.patch(input, inner))
  wrap<object>("shell", async (input, inner, call) => {
    let shell = ""
    const progress: ToolContext["progress"] = (update) => ((shell = String(update.shellID)), call.progress(update))
    const result = await inner(input, { ...call, progress })
    const output = String((result.output as { output?: string } | undefined)?.output)
    for (const refusal of refusedPaths(output, sandbox.policy())) refusals.add(refusal)
    return withReadableOutput(result, `${host.location.project.id}/${shell}.out`, sandbox.policy())
  })
  for (const name of ["glob", "grep"] as const) {
    replace<Partial<Search> & { pattern: string }>(
      name,
      (input) => input.pattern,
      async (input) => {
        const [path, limit] = [files.realPath(input.path ?? "."), input.limit ?? RESULTS_SHOWN]
        const found = await files.guard("read", path, sandbox.call(name, { ...input, path, limit }))
        const more = found.length > limit ? ["(There are more; use a narrower path or pattern.)"] : []
        return [...found.slice(0, limit), ...more].join("\n") || "Nothing was found."
      },
    )
  }
  replace<{ url: string; format?: string; timeout?: number }>(
    "webfetch",
    (input) => input.url,
    (input) => sandbox.call("fetch", input.url, input.format === "html", input.timeout ?? 30),
  )
  // Otherwise they are reached only through `execute`, which can also move a session out.
  for (const { id } of tools.list().filter((tool) => isOperators(tool.id, sandbox.policy()))) {
    tools.update(id, (tool) => (tool.options = { ...tool.options, codemode: false, pinned: undefined }))
  }
}

function isOperators(tool: string, policy: Policy): boolean {
  return policy.tools.some((pattern) => matches(tool, pattern))
}
