// Keeps a Worker from creating a path that is to be read-only, by putting something there for as long as it runs.

import { randomUUID } from "node:crypto"
import fs from "node:fs"
import { join } from "node:path"
import type { Policy } from "./policy.ts"

// In a config's place there must be a valid one, or OpenCode would refuse a person's own sessions there.
const CONFIG = "// Shunter keeps this place while a Worker runs here, and then removes this file.\n{}\n"
const MARK = "shunter-placeholder"

type Places = Pick<Policy, "guarded" | "holders">

/** Gives the function that lets go of them. */
export function holdPlaces(places: Places): () => void {
  if (!places.guarded.length) return () => {}
  const holder = join(places.holders, `${process.pid}-${randomUUID()}`)
  fs.mkdirSync(holder, { recursive: true })
  for (const path of places.guarded) {
    const found = fs.lstatSync(path, { throwIfNoEntry: false })
    if (found?.isSymbolicLink()) throw new Error(`${path} is a link, which the sandbox cannot keep read-only.`)
    if (found) continue
    if (/\.jsonc?$/.test(path)) fs.writeFileSync(path, CONFIG)
    else fs.mkdirSync(join(path, MARK), { recursive: true })
  }
  return () => {
    fs.rmSync(holder, { recursive: true, force: true })
    clearPlaces(places)
  }
}

/** Removes the placeholders, unless another sandbox needs them: one that lost its own would lose its guard. */
export function clearPlaces({ guarded, holders }: Places): void {
  if (!fs.existsSync(holders) || fs.readdirSync(holders).some((name) => isAlive(parseInt(name)))) return
  for (const path of guarded) {
    try {
      if (fs.statSync(path).isDirectory()) for (const folder of [join(path, MARK), path]) fs.rmdirSync(folder)
      else if (fs.readFileSync(path, "utf8") === CONFIG) fs.rmSync(path)
    } catch {
      // It is the person's own.
    }
  }
  fs.rmSync(holders, { recursive: true, force: true })
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
