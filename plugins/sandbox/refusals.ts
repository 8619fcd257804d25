// Writes each refusal down for Shunter, and adds it to the result of a tool call.

import { appendFileSync } from "node:fs"
import type { Result } from "@opencode/plugin/promise/tool"
import { withText } from "./files.ts"
import { explain, type Refusal } from "./policy.ts"
import { line } from "./wire.ts"

const MOST = 50

export class Refusals {
  private readonly written = new Set<string>()
  private readonly untold = new Map<string, string>()
  private calls = 0

  constructor(private readonly file: string) {}

  add(refusal: Refusal): void {
    if (this.untold.size < MOST) this.untold.set(explain(refusal), refusal.subject)
    if (this.written.has(line(refusal)) || this.written.size >= MOST) return
    this.written.add(line(refusal))
    appendFileSync(this.file, line(refusal))
  }

  /** Has each be written again when it next happens, which may be for another ticket. */
  forget(): void {
    this.written.clear()
  }

  /** Runs a call, and tells it of the refusals that it names. The last of those that run together gets the rest. */
  async around(input: unknown, call: () => Promise<Result>): Promise<Result> {
    this.calls++
    const take = (outcome: unknown) => {
      const [words, isLast] = [JSON.stringify([input, outcome]), --this.calls === 0]
      const own = [...this.untold].filter(([, subject]) => isLast || words.includes(subject)).map(([text]) => text)
      return own.filter((text) => this.untold.delete(text) && !words.includes(text))
    }
    return call().then(
      (result) => withText(result, take(result.content)),
      (error: Error) => {
        Reflect.set(error, "message", [error.message, ...take(error.message)].join("\n"))
        throw error
      },
    )
  }
}
