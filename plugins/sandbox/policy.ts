// What Shunter hands a sandbox. shared/workspace/sandbox/policy.py decides all of it.

export interface Network {
  /** `name`, `*.name` or `name:port`. These may be at any address. */
  listed: string[]
  /** Names that a person has approved, which must be at public addresses. */
  approved: string[]
  /** Those of OpenCode, `web` and Redis, which no private address is reached on. */
  closed_ports: number[]
}

export interface Policy {
  /** Marks the sandbox's own processes, so that Shunter can end it. */
  id: string
  /** Runs inside.ts confined. `{sockets}` in it stands for the folder of the sandbox's sockets. */
  command: string[]
  directory: string
  /** Paths in a writable folder that are read-only, and so must exist while the sandbox does. */
  guarded: string[]
  /** Where the sandboxes of one directory note that they need those. */
  holders: string
  /** The host's variables that commands get. */
  kept: string[]
  added: Record<string, string>
  /** Made inside, by path, whenever the sandbox starts. */
  files: Record<string, string>
  links: Record<string, string>
  /** Of the host's loopback, which appear on the sandbox's own. */
  ports: number[]
  network: Network
  /** What it has under each path, for saying why something failed. The innermost holds. */
  access: Record<string, "read" | "write" | "none">
  /** Patterns for the operator's MCP tools that may be called. */
  tools: string[]
  /** Where OpenCode keeps its commands' output, and a folder that the sandbox can read. */
  host_output: string
  output: string
}

export interface Refusal {
  /** The option under `[sandbox]` that would allow it. */
  option: "allow_hosts" | "read" | "write"
  subject: string
  /** A person can allow it by approving a request. */
  askable: boolean
}

export function explain({ option, subject, askable }: Refusal): string {
  const what = { allow_hosts: "a connection to", read: "reading", write: "writing" }[option]
  const how = askable
    ? "A person's approval, which is asked for once, allows it, or"
    : "Only the operator can allow it, with"
  return `The sandbox refused ${what} ${subject}. ${how} \`${option}\` under [sandbox] in shunter.toml.`
}

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`)
}

export function allows({ access }: Policy, option: "read" | "write", path: string): boolean {
  const around = Object.keys(access).filter((folder) => isWithin(path, folder))
  const has = access[around.sort().at(-1) ?? ""]
  return has === "write" || has === option
}
