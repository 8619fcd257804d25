// Carries a Worker's commands from shell.ts into the sandbox.

import { mkdtempSync, rmSync } from "node:fs"
import net from "node:net"
import { tmpdir } from "node:os"
import type { Sandbox } from "./sandbox.ts"
import { type Frame, line, NOT_RUN, splice } from "./wire.ts"

/** It listens once there is a command to run. */
export class ShellSocket {
  private listening?: { folder: string; server: net.Server }

  constructor(private readonly sandbox: Sandbox) {}

  get path(): string {
    if (!this.listening) {
      const folder = mkdtempSync(`${tmpdir()}/shunter-`)
      const server = net.createServer((shell) => this.serve(shell)).on("error", () => this.close())
      this.listening = { folder, server: server.listen(`${folder}/shell`) }
    }
    return `${this.listening.folder}/shell`
  }

  close(): void {
    this.listening?.server.close()
    if (this.listening) rmSync(this.listening.folder, { recursive: true, force: true })
    this.listening = undefined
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
