// What the file and web tools do in the sandbox. Only this opens the paths that a Worker names.

import { spawn } from "node:child_process"
import { once } from "node:events"
import fs from "node:fs/promises"
import { basename, dirname, join, resolve } from "node:path"
import { createInterface } from "node:readline"

export type Operations = ReturnType<typeof operations>

export interface Search {
  pattern: string
  path: string
  limit: number
  hidden?: boolean
  include?: string
  literal?: boolean
  caseSensitive?: boolean
}

const LARGEST_FILE = 32 * 1024 * 1024
const LONGEST_PAGE = 5_000_000
const LONGEST_MATCH = 2_000
const SEARCH_MILLISECONDS = 30_000

export function operations(environment: Record<string, string>, proxy: string, loopback: string[]) {
  /** Yields git's lines. Git searches, since every host has it, and it knows what the repository ignores. */
  async function* git(cwd: string, ...words: string[]): AsyncGenerator<string> {
    const options = { cwd, env: environment, timeout: SEARCH_MILLISECONDS }
    const child = spawn("git", ["-c", "core.quotePath=false", ...words], options)
    const [closed, complaint] = [once(child, "close"), child.stderr.toArray()]
    try {
      yield* createInterface({ input: child.stdout })
      await closed
      if (child.exitCode !== 0 && child.exitCode !== 1) throw new Error((await complaint).join("") || "It timed out.")
    } finally {
      child.kill()
    }
  }

  /** Leaves out what git ignores, unless the folder itself is such, and so was asked for by name. */
  async function ignoring(folder: string): Promise<string[]> {
    const found = await Array.fromAsync(git(folder, "check-ignore", folder)).catch(() => [])
    return found.length ? [] : ["--exclude-standard"]
  }

  return {
    /** Gives a file in base64, or a folder's entries. */
    async read(path: string): Promise<string | string[]> {
      const found = await fs.stat(path)
      if (found.isDirectory()) {
        const entries = await fs.readdir(path, { withFileTypes: true })
        return entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort()
      }
      if (!found.isFile()) throw new Error(`${path} is not a regular file.`)
      if (found.size > LARGEST_FILE) throw new Error(`${path} is over 32 MB; use the shell for it.`)
      return fs.readFile(path, "base64")
    },

    async write(path: string, base64: string): Promise<void> {
      await fs.mkdir(dirname(path), { recursive: true })
      await fs.writeFile(path, base64, "base64")
    },

    remove: (path: string): Promise<void> => fs.rm(path),

    followLinks,

    async glob({ pattern, path, limit, hidden }: Search): Promise<string[]> {
      await fs.access(path)
      const [matches, found] = [matcher(pattern), [] as string[]]
      // Unlike ls-files, this also lists a submodule's files, and works where there is no repository.
      const everyFile = ["grep", "--no-index", ...(await ignoring(path)), "-LFe", crypto.randomUUID()]
      for await (const file of git(path, ...everyFile)) {
        if (matches(file) && (hidden || /(^|\/)\./.test(pattern) || !/(^|\/)\./.test(file)))
          found.push(join(path, file))
        if (found.length > limit) break
      }
      return found
    },

    async grep({ pattern, path, limit, include, literal, caseSensitive }: Search): Promise<string[]> {
      const isFolder = (await fs.stat(path)).isDirectory()
      const [folder, matches, found] = [isFolder ? path : dirname(path), matcher(include || "*"), [] as string[]]
      const flags = `-znI${literal ? "F" : "P"}${caseSensitive === false ? "i" : ""}`
      const where = isFolder ? await ignoring(path) : ["--", `:(literal)${basename(path)}`]
      for await (const match of git(folder, "grep", "--no-index", "--no-color", flags, "-e", pattern, ...where)) {
        const [file = "", number, text = ""] = match.split("\0")
        if (matches(file)) found.push(`${join(folder, file)}:${number}: ${text.slice(0, LONGEST_MATCH)}`)
        if (found.length > limit) break
      }
      return found
    },

    async fetch(address: string, asHtml: boolean, seconds: number): Promise<string> {
      let [url, response] = [new URL(address), undefined as Response | undefined]
      // Redirects are followed here, since each may lead to or from the sandbox's own loopback.
      for (let hops = 0; hops < 10; hops++) {
        if (!/^https?:$/.test(url.protocol)) throw new Error("The URL must begin with http:// or https://.")
        const via = loopback.includes(url.hostname.replace(/[[\]]/g, "")) ? undefined : proxy
        const tls = environment.SSL_CERT_FILE ? { ca: Bun.file(environment.SSL_CERT_FILE) } : undefined
        response = await fetch(url, {
          proxy: via,
          tls,
          redirect: "manual",
          signal: AbortSignal.timeout(seconds * 1000),
        })
        const next = response.status < 400 && response.status >= 300 && response.headers.get("location")
        if (!next) break
        url = new URL(next, url)
      }
      const page = (await response?.text())?.slice(0, LONGEST_PAGE) ?? ""
      if (!response?.ok) throw new Error(`${url.href} answered ${response?.status}.\n${wordsOf(page).slice(0, 300)}`)
      return asHtml || !response.headers.get("content-type")?.includes("html") ? page : wordsOf(page)
    },

    /** Tells whether nothing else runs in the sandbox, which has only its own processes to signal. */
    isAlone(): boolean {
      try {
        return !process.kill(-1, 0)
      } catch {
        return true
      }
    },
  }
}

/** Says where a path leads, even if nothing is there. */
async function followLinks(path: string, hops = 0): Promise<string> {
  if (path === "/" || hops > 40) return path
  const folder = await followLinks(dirname(path), hops)
  const target = await fs.readlink(join(folder, basename(path))).catch(() => undefined)
  return target ? followLinks(resolve(folder, target), hops + 10) : join(folder, basename(path))
}

/** As in .gitignore, a pattern with no slash matches at any depth. */
function matcher(pattern: string): (path: string) => boolean {
  const glob = new Bun.Glob(pattern.includes("/") ? pattern.replace(/^\.?\//, "") : `**/${pattern}`)
  return (path) => glob.match(path)
}

function wordsOf(html: string): string {
  return new HTMLRewriter()
    .on("script, style, noscript, svg", { element: (element) => void element.remove() })
    .on("p, div, br, li, tr, pre, h1, h2, h3, h4", { element: (element) => void element.before("\n") })
    .on("a[href]", { element: (element) => void element.after(` (${element.getAttribute("href")})`) })
    .on("*", { element: (element) => void (element.removed || element.removeAndKeepContent()) })
    .transform(html)
    .replace(/\n\s*\n/g, "\n\n")
    .trim()
}
