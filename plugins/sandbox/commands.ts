// Carries a Worker's shell commands into the sandbox, and their saved output back to where it can read it.

import { mkdtempSync, rmSync } from "node:fs"
import fs from "node:fs/promises"
import net from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Result } from "@opencode/plugin/promise/tool"
import { allows, type Policy, type Refusal } from "./policy.ts"
import type { Sandbox } from "./sandbox.ts"
import { type Frame, line, NOT_RUN, splice } from "./wire.ts"

const FAILED_PATH = /(?:^|[\s'"‘`])(\/[^\s'"’`:]+)/
const FAILURE = /Read-only file system|No such file or directory|Operation not permitted/i

/** Listens for shell.ts, once there is a command to run. */
export class ShellSocket {
  private listening?: { folder: string; server: net.Server }

  constructor(private readonly sandbox: Sandbox) {}

  get path(): string {
    if (!this.listening) {
      const folder = mkdtempSync(`${tmpdir()}/shunter-`)
      this.listening = { folder, server: net.createServer((shell) => this.serve(shell)).listen(`${folder}/shell`) }
    }
    return `${this.listening.folder}/shell`
  }

  close(): void {
    this.listening?.server.close()
    if (this.listening) rmSync(this.listening.folder, { recursive: true, force: true })
  }

  private serve(shell: net.Socket): void {
    shell.on("error", () => shell.destroy())
    this.sandbox.connect().then(
      (connection) => (shell.destroyed ? connection.destroy() : splice(shell, connection)),
      (error: Error) => {
        const frames: Frame[] = [{ output: Buffer.from(error.message).toString("base64") }, { status: NOT_RUN }]
        shell.end(frames.map(line).join(""))
      },
    )
  }
}

/** Has a result name a file that the sandbox can read, where it names the one in which OpenCode keeps the output. */
export async function withReadableOutput(result: Result, file: string, policy: Policy): Promise<Result> {
  const [text, hosts, ours] = [JSON.stringify(result), join(policy.host_output, file), join(policy.output, file)]
  const quoted = (path: string) => JSON.stringify(path).slice(1, -1)
  if (!text.includes(quoted(hosts))) return result
  await fs.mkdir(join(ours, ".."), { recursive: true })
  // A link, so that it grows as a background command goes on. Across file systems it can only be a copy.
  await fs.link(hosts, ours).catch(() => fs.copyFile(hosts, ours))
  return JSON.parse(text.replaceAll(quoted(hosts), () => quoted(ours))) as Result
}

/** Finds the paths that a command failed on because the sandbox lacks them, or may not write them. */
export function refusedPaths(output: string, policy: Policy): Refusal[] {
  return output.split("\n").flatMap((text): Refusal[] => {
    const [failure, subject] = [FAILURE.exec(text)?.[0], FAILED_PATH.exec(text)?.[1]]
    if (!failure || !subject) return []
    if (/^read-only/i.test(failure)) return [{ option: "write", subject, askable: false }]
    return allows(policy, "read", subject) ? [] : [{ option: "read", subject, askable: false }]
  })
}
