// Makes a command's output fit for a Worker that is in a sandbox.

import fs from "node:fs/promises"
import { join } from "node:path"
import type { Result } from "@opencode/plugin/promise/tool"
import { allows, type Policy, type Refusal } from "./policy.ts"

const FAILED_PATH = /(?:^|[\s'"‘`])(\/[^\s'"’`:]+)/
const FAILURE = /Read-only file system|No such file or directory|Operation not permitted/i

/** Has a result name a file that the sandbox can read, where it names the one in which OpenCode keeps the output. */
export async function withReadableOutput(result: Result, file: string, policy: Policy): Promise<Result> {
  const [text, hosts, ours] = [JSON.stringify(result), join(policy.host_output, file), join(policy.output, file)]
  const quoted = (path: string) => JSON.stringify(path).slice(1, -1)
  if (!text.includes(quoted(hosts))) return result
  await fs.mkdir(join(ours, ".."), { recursive: true })
  // A link, so that it grows as a background command goes on. Across file systems it can only be a copy.
  await fs.link(hosts, ours).catch(() => fs.copyFile(hosts, ours))
  return JSON.parse(text.replaceAll(quoted(hosts), () => quoted(ours))) as Result
}

/** Finds the paths that a command failed on because the sandbox lacks them, or may not write them. */
export function refusedPaths(output: string, policy: Policy): Refusal[] {
  return output.split("\n").flatMap((text): Refusal[] => {
    const [failure, subject] = [FAILURE.exec(text)?.[0], FAILED_PATH.exec(text)?.[1]]
    if (!failure || !subject) return []
    if (/^read-only/i.test(failure)) return [{ option: "write", subject, askable: false }]
    return allows(policy, "read", subject) ? [] : [{ option: "read", subject, askable: false }]
  })
}
