// Writes each refusal down for Shunter, and keeps it for the result of the next tool call that ends.

import { appendFileSync } from "node:fs"
import { explain, type Refusal } from "./policy.ts"
import { line } from "./wire.ts"

const MOST = 50

export class Refusals {
  private readonly written = new Set<string>()
  private readonly untold = new Set<string>()

  constructor(private readonly file: string) {}

  add(refusal: Refusal): void {
    if (this.untold.size < MOST) this.untold.add(explain(refusal))
    if (this.written.has(line(refusal)) || this.written.size >= MOST) return
    this.written.add(line(refusal))
    appendFileSync(this.file, line(refusal))
  }

  /** Has each be written again when it next happens, which may be for another ticket. */
  forget(): void {
    this.written.clear()
  }

  takeUntold(): string[] {
    const untold = [...this.untold]
    this.untold.clear()
    return untold
  }
}
