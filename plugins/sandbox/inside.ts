// Runs in the sandbox: carries out requests, and relays its loopback's ports to the sockets that lead out.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import net from "node:net"
import { constants } from "node:os"
import { dirname, resolve } from "node:path"
import type { Duplex } from "node:stream"
import { operations } from "./operations.ts"
import type { Policy } from "./policy.ts"
import { firstMessage, line, NOT_RUN, splice } from "./wire.ts"

export interface Command {
  argv: string[]
  directory?: string
  /** Variables by which Shunter finds what the command leaves running. */
  marks: Record<string, string | undefined>
}

type Start = Pick<Policy, "directory" | "files" | "links" | "ports"> & { environment: Record<string, string> }

// For output that is still on its way when a command exits, if a process that it left holds the pipe open.
const LAST_OUTPUT_MILLISECONDS = 100
const LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0"

const sockets = process.argv[2]
const start = await firstMessage<Start>(process.stdin)
if (!start) process.exit(NOT_RUN)
// Linux ends its processes along with it. On macOS that is left to this.
const groups = new Set<number>()
process.stdin.resume().on("end", () => {
  groups.forEach(endGroup)
  process.exit()
})

for (const [path, text] of Object.entries(start.files)) place(path, () => writeFileSync(path, text))
for (const [path, target] of Object.entries(start.links)) place(path, () => symlinkSync(target, path))
await Promise.allSettled(
  start.ports.flatMap((port) => ["127.0.0.1", "::1"].map((at) => relay(`port-${port}`, at, port))),
)
const proxy = `http://127.0.0.1:${await relay("proxy", "127.0.0.1", 0)}`
const proxies = { http_proxy: proxy, https_proxy: proxy, no_proxy: LOOPBACK }
const environment = {
  ...start.environment,
  ...Object.fromEntries(Object.entries(proxies).flatMap((entry) => [entry, [entry[0].toUpperCase(), entry[1]]])),
  YARN_HTTP_PROXY: proxy,
  YARN_HTTPS_PROXY: proxy,
  NODE_USE_ENV_PROXY: "1",
} as Record<string, string>
const available = operations(environment, proxy, LOOPBACK.split(","))
void serveOne(start.directory)

function place(path: string, make: () => void): void {
  try {
    mkdirSync(dirname(path), { recursive: true })
    rmSync(path, { force: true })
    make()
  } catch {
    // A Worker has put a folder of its own there, which stands.
  }
}

async function relay(socket: string, host: string, port: number): Promise<number> {
  const server = net.createServer((client) => splice(client, net.connect(`${sockets}/${socket}`))).listen(port, host)
  await once(server, "listening")
  return (server.address() as net.AddressInfo).port
}

/** Offers a connection, and the next as soon as that one is used. */
async function serveOne(directory: string): Promise<void> {
  const connection = net.connect(`${sockets}/requests`).on("error", () => connection.destroy())
  const request = await firstMessage<Command | { name: keyof typeof available; input: never[] }>(connection).catch(
    () => undefined,
  )
  if (!connection.bytesRead && connection.pending) process.exit(NOT_RUN)
  void serveOne(directory)
  if (!request) return
  if ("argv" in request) return run(request, directory, connection)
  try {
    connection.end(
      line({ result: await (available[request.name] as (...input: never[]) => unknown)(...request.input) }),
    )
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException
    connection.end(line({ error: { message, code } }))
  }
}

function run(
  { argv: [program = "", ...rest], directory = ".", marks }: Command,
  top: string,
  connection: Duplex,
): void {
  const cwd = resolve(top, directory)
  const env = { ...environment, ...marks }
  const child = spawn(program, rest, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] })
  if (child.pid) groups.add(child.pid)
  const streams = [child.stdout, child.stderr]
  let hasExited = false
  const flow = () => streams.forEach((stream) => stream.resume())
  const send = (output: Buffer) => !connection.writable || connection.write(line({ output: output.toString("base64") }))
  const end = (status: number) => connection.writable && connection.end(line({ status }))
  const statusOf = (code: number | null, signal: NodeJS.Signals | null) =>
    code ?? 128 + constants.signals[signal ?? "SIGKILL"]

  // They are read to their end, or a server that the command left would die as it next wrote.
  for (const stream of streams) stream.on("data", (output: Buffer) => send(output) || hasExited || stream.pause())
  connection.resume().on("drain", flow)
  connection.on("close", () => {
    flow()
    if (!hasExited && child.pid) endGroup(child.pid)
  })
  child.on("error", (error) => {
    send(Buffer.from(existsSync(cwd) ? `${error.message}\n` : `Working directory does not exist: ${cwd}\n`))
    end(NOT_RUN)
  })
  child.on("exit", (code, signal) => {
    hasExited = true
    flow()
    setTimeout(() => setImmediate(() => end(statusOf(code, signal))), LAST_OUTPUT_MILLISECONDS)
  })
  child.on("close", (code, signal) => end(statusOf(code, signal)))
}

function endGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL")
  } catch {
    // It has ended.
  }
}
