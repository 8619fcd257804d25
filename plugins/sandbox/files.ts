// Lets read, edit, write and patch keep OpenCode's own logic, but on staged copies. Only the sandbox opens the real files.

import { randomUUID } from "node:crypto"
import { existsSync } from "node:fs"
import fs from "node:fs/promises"
import { basename, dirname, join, relative, resolve } from "node:path"
import type { Result } from "@opencode/plugin/promise/tool"
import { allows, explain, isWithin, type Refusal } from "./policy.ts"
import type { InsideError, Sandbox } from "./sandbox.ts"

type Inner<Input> = (input: Input) => Promise<Result>

const PATCH_HEADER = /^(\s*\*\*\* (?:Add File|Update File|Delete File|Move to):)(.*)$/gm
const ENTRIES_SHOWN = 2_000
const LONGEST_INSTRUCTIONS = 50_000

export class Files {
  /** The name that the Worker knows each staged copy by, keyed by its path from the session's directory. */
  readonly names = new Map<string, string>()
  private readonly instructed = new Set<string>()
  private lastChange: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly sandbox: Sandbox,
    private readonly location: string,
  ) {}

  /** Gives the path in the sandbox that a Worker's words mean. */
  realPath(path: string): string {
    const { directory, added } = this.sandbox.policy()
    return resolve(
      directory,
      path.replace(/^~(?=\/|$)/, () => added.HOME ?? ""),
    )
  }

  async read(input: { path: string; offset?: number; limit?: number }, session: string, inner: Inner<object>) {
    const path = this.realPath(input.path)
    const found = await this.guard("read", path, this.sandbox.call("read", path))
    if (Array.isArray(found)) {
      const first = (input.offset || 1) - 1
      const shown = found.slice(first, first + Math.min(input.limit || ENTRIES_SHOWN, ENTRIES_SHOWN))
      return { content: [`Read directory ${path}, ${shown.length} of ${found.length} entries`, ...shown].join("\n") }
    }
    const result = await this.staging(new Map([[path, found]]), (copyOf) => inner({ ...input, path: copyOf(path) }))
    return withText(result, await this.newInstructions(session, path))
  }

  change(input: { path: string }, inner: Inner<object>): Promise<Result> {
    const path = this.realPath(input.path)
    return this.changing([path], (copyOf) => inner({ ...input, path: copyOf(path) }))
  }

  /** A header that this misses names no staged copy, so the session's rules deny it. */
  patch({ patchText }: { patchText: string }, inner: Inner<object>): Promise<Result> {
    const paths = [...patchText.matchAll(PATCH_HEADER)].map((header) => this.realPath(header[2]?.trim() ?? ""))
    return this.changing(paths, (copyOf) => {
      const staged = (_: string, verb: string, path: string) => `${verb} ${copyOf(this.realPath(path.trim()))}`
      return inner({ patchText: patchText.replace(PATCH_HEADER, staged) })
    })
  }

  /** Turns a failure into a refusal, if the path is not one that the sandbox has. */
  async guard<Value>(option: "read" | "write", path: string, attempt: Promise<Value>): Promise<Value> {
    try {
      return await attempt
    } catch (error) {
      const { code } = error as InsideError
      const subject = code ? await this.sandbox.call("followLinks", path) : path
      if (code && !allows(this.sandbox.policy(), option, subject)) {
        const refusal: Refusal = { option, subject, askable: false }
        this.sandbox.emit("refusal", refusal)
        throw new Error(explain(refusal), { cause: error })
      }
      throw code === "ENOENT" ? new Error(`File not found: ${path}`) : error
    }
  }

  /** One at a time, or of two edits to a file the later would undo the earlier. */
  private changing(paths: string[], act: (copyOf: (path: string) => string) => Promise<Result>): Promise<Result> {
    const change = this.lastChange.then(async () => {
      const before = new Map<string, string | undefined>()
      for (const path of paths) before.set(path, await this.guard("write", path, this.contentsOf(path)))
      return this.staging(before, async (copyOf) => {
        const result = await act(copyOf)
        // Removals last, so that a file which is moved is never in neither place.
        for (const path of [...before.keys()].sort((it) => (existsSync(copyOf(it)) ? -1 : 1))) {
          const after = existsSync(copyOf(path)) ? await fs.readFile(copyOf(path), "base64") : undefined
          if (after === before.get(path)) continue
          const done = after === undefined ? this.sandbox.call("remove", path) : this.sandbox.call("write", path, after)
          await this.guard("write", path, done)
        }
        return result
      })
    })
    this.lastChange = change.catch(() => undefined)
    return change
  }

  private async contentsOf(path: string): Promise<string | undefined> {
    const found = await this.sandbox.call("read", path).catch((error: InsideError) => {
      if (error.code !== "ENOENT") throw error
      return undefined
    })
    if (Array.isArray(found)) throw new Error(`Path is a directory, not a file: ${path}`)
    return found
  }

  private async staging(
    contents: Map<string, string | undefined>,
    act: (copyOf: (path: string) => string) => Promise<Result>,
  ): Promise<Result> {
    const stage = `stage/${randomUUID()}`
    // Each in a folder of its own, so that OpenCode takes none for the instructions or config of another.
    const staged = new Map([...contents.keys()].map((path, at) => [path, `${stage}/${at}/${basename(path) || "root"}`]))
    const copyOf = (path: string) => join(this.location, staged.get(path) ?? stage)
    const unstaged = (text: string) =>
      [...staged].reduce(
        (words, [path, copy]) => words.replaceAll(copyOf(path), () => path).replaceAll(copy, () => this.nameOf(path)),
        text,
      )
    try {
      for (const [path, copy] of staged) {
        this.names.set(copy, this.nameOf(path))
        await fs.mkdir(dirname(copyOf(path)), { recursive: true })
        const base64 = contents.get(path)
        if (base64 !== undefined) await fs.writeFile(copyOf(path), base64, "base64")
      }
      const each = (_key: string, value: unknown) => (typeof value === "string" ? unstaged(value) : value)
      return JSON.parse(JSON.stringify(await act(copyOf), each)) as Result
    } catch (error) {
      // The same object, since by its class OpenCode tells a person's refusal from a failure.
      if (error instanceof Error) Reflect.set(error, "message", unstaged(error.message))
      throw error
    } finally {
      for (const copy of staged.values()) this.names.delete(copy)
      await fs.rm(join(this.location, stage), { recursive: true, force: true })
    }
  }

  private nameOf(path: string): string {
    const { directory } = this.sandbox.policy()
    return isWithin(path, directory) ? relative(directory, path) : path
  }

  /** Gives the AGENTS.md of each subfolder on the way to a file, once to a session, as OpenCode would. */
  private async newInstructions(session: string, path: string): Promise<string[]> {
    const [{ directory }, found] = [this.sandbox.policy(), [] as string[]]
    for (let folder = dirname(path); folder.startsWith(`${directory}/`); folder = dirname(folder)) {
      const file = join(folder, "AGENTS.md")
      if (this.instructed.has(session + file)) break
      this.instructed.add(session + file)
      const base64 = file === path ? undefined : await this.contentsOf(file).catch(() => undefined)
      const text = base64 && Buffer.from(base64, "base64").toString().slice(0, LONGEST_INSTRUCTIONS)
      if (text) found.unshift(`Instructions from: ${file}\n${text}`)
    }
    return found
  }
}

export function withText(result: Result, texts: string[]): Result {
  if (!texts.length) return result
  const parts = typeof result.content === "string" ? [{ type: "text" as const, text: result.content }] : result.content
  return { ...result, content: [...(parts ?? []), ...texts.map((text) => ({ type: "text" as const, text }))] }
}
