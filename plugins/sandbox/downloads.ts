// Asks registries where their downloads are: `downloads.ts URL…`. For each it prints the start of the answer.

const LONGEST = 20_000

async function startOf(url: string): Promise<string> {
  let seen = ""
  for (let hops = 0; hops < 5; hops++) {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(4_000) })
    const next = response.headers.get("location")
    if (!next)
      return response.status >= 500 ? Promise.reject(new Error()) : seen + (await response.text()).slice(0, LONGEST)
    url = new URL(next, url).href
    seen += `{"location": ${JSON.stringify(url)}}`
  }
  return seen
}

const answers = await Promise.all(process.argv.slice(2).map((url) => startOf(url).catch(() => null)))
console.log(`\0pages=${JSON.stringify(answers)}\0`)
export {}
