// What OpenCode starts as a Worker's shell. It runs nothing itself, so without the plugin nothing runs.

import net from "node:net"
import type { Command } from "./inside.ts"
import { line, NOT_RUN, relayOutput } from "./wire.ts"

const [socket, directory, session, script = ""] = process.argv.slice(2)
const command: Command = { argv: ["bash", "-c", script], directory, marks: { OPENCODE_SESSION_ID: session } }

try {
  if (!socket) throw new Error("its plugin has not loaded")
  const connection = net.connect(socket)
  connection.write(line(command))
  process.exit(await relayOutput(connection))
} catch (error) {
  console.log(`The sandbox is not running, so nothing was run: ${(error as Error).message}`)
  process.exit(NOT_RUN)
}
