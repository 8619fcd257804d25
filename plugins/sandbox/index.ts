// Sends every tool of the sessions in one directory through a sandbox. Its policy is the file beside that directory.

import { readFileSync } from "node:fs"
import { join } from "node:path"
import type { Context, Plugin } from "@opencode/plugin/promise/plugin"
import type { SessionContext } from "@opencode/plugin/promise/session"
import { ShellSocket } from "./shell_socket.ts"
import { Files } from "./files.ts"
import { deniesAll, effectOf, REPLACED, rulesOf } from "./permissions.ts"
import { clearPlaces } from "./placeholders.ts"
import type { Policy } from "./policy.ts"
import { Refusals } from "./refusals.ts"
import { Sandbox } from "./sandbox.ts"
import { confineTools, isOffered } from "./tools.ts"

export default {
  id: "shunter.sandbox",
  async setup(host) {
    const location = host.location.directory
    const sandbox = new Sandbox(policyIn(join(location, "../policy.json")))
    const [files, shells] = [new Files(sandbox, location), new ShellSocket(sandbox)]
    clearPlaces(sandbox.policy()) // of a host that was killed
    const refusals = new Refusals(join(location, "refusals"))
    sandbox.on("refusal", (refusal) => refusals.add(refusal)).on("end", () => refusals.forget())

    await host.shell.hook("create.before", (shell) => {
      const directory = shell.cwd === location ? "." : files.realPath(shell.cwd)
      Object.assign(shell, { shell: join(location, "../bash"), cwd: location })
      shell.env = { SANDBOX_SOCKET: shells.path, SANDBOX_DIRECTORY: directory }
    })
    await host.tool.transform((tools) => confineTools(host, tools, sandbox, files, refusals))
    await applyAgentsRules(host, files)
    // All three, or a compaction or a keep-alive would miss the prompt cache.
    for (const request of ["context", "compaction", "generate"] as const) {
      await host.session.hook(request, (context) => describeSandbox(host, context, sandbox.policy()))
    }
    return () => {
      shells.close()
      return sandbox.stop()
    }
  },
} satisfies Plugin

/** Reads the file afresh each time. While Shunter is writing it, the last one stands. */
function policyIn(file: string): () => Policy {
  const read = () => JSON.parse(readFileSync(file, "utf8")) as Policy
  let last = read()
  return () => {
    try {
      return (last = read())
    } catch {
      return last
    }
  }
}

async function applyAgentsRules(host: Context, files: Files): Promise<void> {
  await host.permission.hook("evaluate", async (request) => {
    // What lies outside the session's directory is the sandbox's to decide.
    if (request.action === "external_directory") return
    // In place, so that a request names the Worker's file and not its staged copy.
    const resources = Object.assign(
      request.resources,
      request.resources.map((it) => files.names.get(it) ?? it),
    )
    const agent = request.agent ?? (await host.session.get({ sessionID: request.sessionID })).agent ?? "build"
    request.effect = effectOf(await rulesOf(host, agent), request.action.replace(REPLACED, ""), resources)
  })
}

/** Shows the model the Worker's directory as its own, and only the tools that its agent has. */
async function describeSandbox(host: Context, context: SessionContext, policy: Policy): Promise<void> {
  const rules = await rulesOf(host, context.agent)
  for (const tool of Object.keys(context.tools))
    if (!isOffered(tool, policy) || deniesAll(rules, tool)) delete context.tools[tool]
  const facts = [
    `Working directory: ${policy.directory}`,
    ...(policy.guarded.length ? [] : ["Is directory a git repo: yes"]),
    `Platform: ${process.platform}`,
    "Tools run in a sandbox, with a /tmp of its own. A result says if the sandbox refused something.",
  ]
  const environment = `<env>\n  ${facts.join("\n  ")}\n</env>`
  const rewrite = (text: string) =>
    text
      .replace(/<env>\n {2}Working directory: .*?<\/env>/s, () => environment)
      .replace(`from: ${host.location.directory}/AGENTS.md`, () => `from: ${policy.directory}/AGENTS.md`)
  context.system = context.system
    .filter((part) => !part.text.startsWith("When you create a worktree")) // it names a tool that is not offered
    .map((part) => ({ ...part, text: rewrite(part.text) }))
}
