// Confines a command on macOS: `seatbelt.ts RULES COMMAND…`. The profile is that of Anthropic's sandbox-runtime.

import { spawnSync } from "node:child_process"
import type * as Library from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"

export interface Rules {
  /** Where sandbox-runtime is installed. */
  library: string
  readable: string[]
  writable: string[]
  read_only: string[]
  hidden: string[]
  /** The folder of the sandbox's sockets. With none it has no network at all. */
  sockets: string | null
  closed_ports: number[]
}

export async function profileFor(rules: Rules): Promise<string> {
  const library = (await import(`${rules.library}/dist/sandbox/macos-sandbox-utils.js`)) as typeof Library
  const sockets = rules.sockets ? [rules.sockets] : []
  const command = library.wrapCommandWithSandboxMacOS({
    command: "true",
    binShell: "sh",
    needsNetworkRestriction: true,
    allowLocalBinding: Boolean(rules.sockets),
    allowUnixSockets: sockets,
    allowGitConfig: true,
    enableWeakerNetworkIsolation: true, // Go checks certificates through trustd
    readConfig: {
      denyOnly: ["/", ...rules.hidden],
      allowWithinDeny: [...rules.readable, ...rules.writable, ...sockets],
    },
    writeConfig: { allowOnly: rules.writable, denyWithinAllow: rules.read_only },
  })
  // It gives only a command line, which a shell takes apart again.
  const words = spawnSync("sh", ["-c", `printf '%s\\0' ${command}`], { encoding: "utf8" }).stdout.split("\0")
  const profile = words.find((word) => word.startsWith("(version 1)"))
  if (!profile) throw new Error("this version of sandbox-runtime gives no profile")
  // A Mac's loopback is shared with the sandbox, and the last rule that matches holds.
  const closed = rules.closed_ports.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`)
  return [profile, ...closed].join("\n")
}

if (import.meta.main) {
  const [rules = "", ...command] = process.argv.slice(2)
  const directory = process.cwd()
  process.chdir("/var/empty") // the library guards the git files and dotfiles under its working directory
  const profile = await profileFor(JSON.parse(rules) as Rules)
  const ended = spawnSync("/usr/bin/sandbox-exec", ["-p", profile, ...command], { cwd: directory, stdio: "inherit" })
  process.exit(ended.status ?? 137)
}
