import { expect, test } from "bun:test"
import { deniesAll, effectOf, type Rule } from "../sandbox/permissions.ts"
import { profileFor } from "../sandbox/seatbelt.ts"

const rules: Rule[] = [
  { action: "*", resource: "*", effect: "allow" },
  { action: "shell", resource: "git push *", effect: "ask" },
  { action: "read", resource: "*.env", effect: "deny" },
  { action: "edit", resource: "*", effect: "deny" },
]

test.each([
  ["shell", ["ls", "git push"], "ask"],
  ["shell", ["git pushy"], "allow"],
  ["read", ["a/.env"], "deny"],
  ["read", ["aenv"], "allow"],
] as const)("%s of %j is %s", (action, resources, effect) => {
  expect(effectOf(rules, action, resources)).toBe(effect)
})

test("a tool is withheld only if all of it is denied", () => {
  expect(["read", "edit", "write", "patch", "shell"].filter((tool) => deniesAll(rules, tool))).toEqual([
    "edit",
    "write",
    "patch",
  ])
})

// It shows what the profile says, and not that a Mac obeys it.
test("the profile for macOS denies by default, and closes Shunter's ports last", async () => {
  const library = `${import.meta.dir}/../node_modules/@anthropic-ai/sandbox-runtime`
  const paths = { readable: ["/usr"], writable: ["/w s"], read_only: ["/w s/.git"], hidden: [] }

  const profile = await profileFor({ library, ...paths, sockets: "/s", closed_ports: [7420] })

  expect(profile).toContain("(deny default")
  expect(profile).toMatch(
    /\(deny file-read\*\s+\(subpath "\/"\).*\(allow file-write\*\s+\(subpath "\/w s"\).*"\/w s\/.git"/s,
  )
  expect(profile).toEndWith('(deny network-outbound (remote ip "localhost:7420"))')
  expect(await profileFor({ library, ...paths, sockets: null, closed_ports: [] })).not.toContain("network-outbound")
})
