// Applies the agents' own permission rules. A confined session's rules outrank them, so that without this nothing is open.

import type { Context } from "@opencode/plugin/promise/plugin"

export interface Rule {
  action: string
  resource: string
  effect: "allow" | "ask" | "deny"
}

/** Begins the action of each tool that the plugin replaces, whose own action the session denies. */
export const REPLACED = "sandboxed:"

export function matches(text: string, pattern: string): boolean {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".")
  // As in OpenCode, `git *` matches `git` too.
  return new RegExp(`^${source.replace(/ \.\*$/, "( .*)?")}$`, "s").test(text)
}

/** The last rule that matches a resource holds for it, and the strictest of those for the call. */
export function effectOf(rules: readonly Rule[], action: string, resources: readonly string[]): Rule["effect"] {
  const own = rules.filter((rule) => matches(action, rule.action))
  const effects = resources.map((resource) => own.findLast((rule) => matches(resource, rule.resource))?.effect ?? "ask")
  return effects.includes("deny") ? "deny" : effects.includes("ask") ? "ask" : "allow"
}

export function deniesAll(rules: readonly Rule[], tool: string): boolean {
  const action = ["write", "patch"].includes(tool) ? "edit" : tool
  const last = rules.findLast((rule) => matches(action, rule.action))
  return last?.resource === "*" && last.effect === "deny"
}

export async function rulesOf(host: Context, agent: string | undefined): Promise<readonly Rule[]> {
  return (await host.agent.list()).data.find((it) => it.id === agent)?.permissions ?? []
}
