// Runs one command in a sandbox of its own: `run.ts POLICY COMMAND…`. What was refused follows its output.

import type { Command } from "./inside.ts"
import { explain, type Policy, type Refusal } from "./policy.ts"
import { Sandbox } from "./sandbox.ts"
import { line, NOT_RUN, relayOutput } from "./wire.ts"

const MOST_REFUSALS = 20

const [policyText = "", ...argv] = process.argv.slice(2)
const policy = JSON.parse(policyText) as Policy
const refusals = new Map<string, Refusal>()
const sandbox = new Sandbox(() => policy).on("refusal", (refusal) => {
  if (refusals.size < MOST_REFUSALS) refusals.set(refusal.subject, refusal)
})
process.on("SIGTERM", () => void sandbox.stop().then(() => process.exit(143)))

try {
  const connection = await sandbox.connect()
  connection.write(line({ argv, marks: { SHUNTER_TASK: process.env.SHUNTER_TASK } } satisfies Command))
  process.exitCode = await relayOutput(connection)
} catch (error) {
  console.log((error as Error).message)
  process.exitCode = NOT_RUN
}
await sandbox.stop()
const told = [...refusals.values()].map((refusal) => `\n${explain(refusal)}`).join("")
process.stdout.write(`${told}\0refusals=${JSON.stringify([...refusals.values()])}\n`, () => process.exit())
