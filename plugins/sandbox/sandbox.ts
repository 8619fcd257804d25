// One sandbox, seen from outside. It starts on first use. Nothing that it answers is trusted.

import { type ChildProcess, spawn } from "node:child_process"
import { EventEmitter, once } from "node:events"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import net from "node:net"
import { tmpdir } from "node:os"
import type { Operations } from "./operations.ts"
import { holdPlaces } from "./placeholders.ts"
import type { Policy, Refusal } from "./policy.ts"
import { createProxy } from "./proxy.ts"
import { firstMessage, line, splice } from "./wire.ts"

const IDLE_MILLISECONDS = 5_000
const MOST_CONNECTIONS = 512

/** An error from inside, with its code if it is the file system's. */
export class InsideError extends Error {
  code?: string
}

export class Sandbox extends EventEmitter<{ refusal: [Refusal]; end: [] }> {
  private running?: Running
  private users = 0
  private uses = 0
  private idleTimer?: NodeJS.Timeout

  /** `policy` is asked again for each start and each connection, so an approval takes effect at once. */
  constructor(readonly policy: () => Policy) {
    super()
  }

  /** Gives a connection on which the sandbox awaits one request. */
  async connect(): Promise<net.Socket> {
    this.users++
    this.uses++
    try {
      return (await this.started().accept()).once("close", () => this.release())
    } catch (error) {
      this.release()
      throw error
    }
  }

  async call<Name extends keyof Operations>(
    name: Name,
    ...input: Parameters<Operations[Name]>
  ): Promise<Awaited<ReturnType<Operations[Name]>>> {
    type Answer = { result: Awaited<ReturnType<Operations[Name]>>; error?: { message: string; code?: string } }
    const connection = await this.connect()
    connection.write(line({ name, input }))
    const answer = await firstMessage<Answer>(connection).finally(() => connection.destroy())
    if (!answer) throw new Error("The sandbox ended before it answered.")
    if (answer.error) throw Object.assign(new InsideError(String(answer.error.message)), { code: answer.error.code })
    return answer.result
  }

  /** Ends it, with every process in it. */
  async stop(): Promise<void> {
    const running = this.running
    this.running = undefined
    this.emit("end")
    await running?.stop()
  }

  private started(): Running {
    if (!this.running) {
      const running = new Running(this.policy, (refusal) => this.emit("refusal", refusal))
      running.ended.catch(() => (this.running === running ? this.stop() : undefined))
      this.running = running
    }
    return this.running
  }

  private release(): void {
    this.users--
    clearTimeout(this.idleTimer)
    this.idleTimer = setTimeout(() => void this.stopIfIdle(), IDLE_MILLISECONDS).unref()
  }

  private async stopIfIdle(): Promise<void> {
    if (this.users || !this.running) return
    const withThisOne = this.uses + 1
    if ((await this.call("isAlone").catch(() => false)) && this.uses === withThisOne) await this.stop()
  }
}

class Running {
  /** Rejects, with the cause, when the sandbox has ended. */
  readonly ended: Promise<never>
  // Not in the sandbox's own folder, whose path may be too long for a socket's.
  private readonly sockets: string
  private readonly freePlaces: () => void
  private readonly servers: net.Server[] = []
  private readonly offered: net.Socket[] = []
  private readonly waiting: { resolve(connection: net.Socket): void; reject(error: Error): void }[] = []
  private readonly child: ChildProcess

  constructor(currentPolicy: () => Policy, onRefusal: (refusal: Refusal) => void) {
    const policy = currentPolicy()
    this.freePlaces = holdPlaces(policy)
    this.sockets = realpathSync(mkdtempSync(`${tmpdir()}/shunter-`))
    this.listen(
      "proxy",
      createProxy(() => currentPolicy().network, onRefusal),
    )
    // The sandbox connects to us. A socket of its own could be swapped for a link to one of the host's.
    this.listen(
      "requests",
      net.createServer((connection) => this.take(connection)),
    )
    for (const port of policy.ports) {
      const toHost = (inner: net.Socket) => splice(inner, net.connect({ host: "localhost", port }))
      this.listen(`port-${port}`, net.createServer(toHost))
    }

    const [program = "", ...rest] = policy.command.map((word) => word.replaceAll("{sockets}", this.sockets))
    this.child = spawn(program, rest, {
      cwd: "/", // where no bunfig.toml of a Worker's is
      env: { PATH: process.env.PATH, BUN_BE_BUN: "1", SHUNTER_SANDBOX: policy.id },
      stdio: ["pipe", "ignore", "pipe"],
    })
    const kept = Object.fromEntries(policy.kept.map((name) => [name, process.env[name]]))
    const { directory, files, links, ports } = policy
    const start = { directory, files, links, ports, environment: { ...kept, ...policy.added } }
    this.child.stdin?.on("error", () => {}).write(line(start))

    let complaint = ""
    this.child.stderr?.on("data", (text: Buffer) => (complaint = (complaint + text.toString()).slice(-1000)))
    this.ended = once(this.child, "close").then(() => Promise.reject(new Error(`The sandbox ended. ${complaint}`)))
    this.ended.catch((error: Error) => this.waiting.splice(0).forEach((waiter) => waiter.reject(error)))
  }

  accept(): Promise<net.Socket> {
    const connection = this.offered.shift()
    if (connection && !connection.destroyed) return Promise.resolve(connection)
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }))
  }

  async stop(): Promise<void> {
    this.child.kill("SIGKILL")
    this.child.stdin?.end()
    for (const server of this.servers) server.close()
    for (const connection of this.offered) connection.destroy()
    rmSync(this.sockets, { recursive: true, force: true })
    await this.ended.catch(() => {}) // until then a process in it could take a place that was freed
    this.freePlaces()
  }

  private take(connection: net.Socket): void {
    connection.on("error", () => connection.destroy())
    const waiter = this.waiting.shift()
    if (waiter) waiter.resolve(connection)
    else this.offered.push(connection)
  }

  private listen(name: string, server: net.Server): void {
    server.maxConnections = MOST_CONNECTIONS
    this.servers.push(server.on("error", () => this.child.kill("SIGKILL")).listen(`${this.sockets}/${name}`))
  }
}
