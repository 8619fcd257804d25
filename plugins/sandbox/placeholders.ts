// Keeps a Worker from creating a path that is to be read-only, by putting a folder there for as long as it runs.
// It holds only an empty folder for each sandbox that needs it, so git does not show it.

import { randomUUID } from "node:crypto"
import { lstatSync, mkdirSync, readdirSync, rmdirSync } from "node:fs"
import { join } from "node:path"

const HOLDER = /^shunter-(\d+)-/

/** Gives the function that lets go of them. */
export function holdPlaces(paths: string[]): () => void {
  const [holder, held] = [`shunter-${process.pid}-${randomUUID()}`, paths.filter(isFreeOrPlaceholder)]
  for (const path of held) mkdirSync(join(path, holder), { recursive: true })
  return () => {
    for (const path of held) {
      try {
        for (const name of readdirSync(path)) if (name === holder || hasDied(name)) rmdirSync(join(path, name))
        rmdirSync(path)
      } catch {
        // Another sandbox holds it too, or a person has taken the place.
      }
    }
  }
}

function isFreeOrPlaceholder(path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false })
  if (found?.isSymbolicLink()) throw new Error(`${path} is a link, which the sandbox cannot keep read-only.`)
  return !found || (found.isDirectory() && readdirSync(path).some((name) => HOLDER.test(name)))
}

function hasDied(name: string): boolean {
  try {
    return !process.kill(Number(HOLDER.exec(name)?.[1] ?? process.pid), 0)
  } catch {
    return true
  }
}
