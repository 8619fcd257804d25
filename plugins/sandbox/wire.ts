// How the two sides of a sandbox talk: a connection carries one request and its answers, each a line of JSON.

import type { Duplex } from "node:stream"

/** A command's output, in base64, or its end. */
export type Frame = { output: string } | { status: number }

export const NOT_RUN = 126

const LONGEST_LINE = 64_000_000

export function line(message: unknown): string {
  return `${JSON.stringify(message)}\n`
}

export async function* messages<Message>(stream: Duplex): AsyncGenerator<Message> {
  let pending = ""
  for await (const chunk of stream.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    const lines = (chunk as string).split("\n")
    lines[0] = pending + lines[0]
    pending = lines.pop() ?? ""
    if (pending.length > LONGEST_LINE) throw new Error("the sandbox's answer is too long")
    for (const text of lines) yield JSON.parse(text) as Message
  }
}

export async function firstMessage<Message>(stream: Duplex): Promise<Message | undefined> {
  for await (const message of messages<Message>(stream)) return message
}

/** Copies a command's output to this process's, and gives its exit status. */
export async function relayOutput(connection: Duplex): Promise<number> {
  for await (const frame of messages<Frame>(connection)) {
    if ("status" in frame) return frame.status
    await new Promise((written) => process.stdout.write(Buffer.from(frame.output, "base64"), written))
  }
  console.log("The sandbox ended while this command ran.")
  return 137
}

/** Joins two connections, until either ends. */
export function splice(one: Duplex, other: Duplex): void {
  one.on("error", () => other.destroy()).pipe(other)
  other.on("error", () => one.destroy()).pipe(one)
  one.on("close", () => other.end())
  other.on("close", () => one.end())
}
