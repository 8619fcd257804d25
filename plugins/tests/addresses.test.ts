import { expect, test } from "bun:test"
import { hostOf, judgeName, mayConnect, upstreamFor } from "../sandbox/addresses.ts"

const network = {
  listed: ["mirror.test:443", "*.corp.test", "[fd00::1]"],
  approved: ["docs.test"],
  closed_ports: [7420],
}

test.each([
  ["mirror.test", 443, "resolve"],
  ["mirror.test", 22, "ask"],
  ["a.b.corp.test", 8080, "resolve"],
  ["corp.test", 443, "ask"],
  ["evilcorp.test", 443, "ask"],
  ["mirror.test.evil.test", 443, "ask"],
  ["docs.test", 443, "resolve"],
  ["sub.docs.test", 443, "ask"],
  ["fd00::1", 80, "resolve"],
  ["localhost", 80, "refuse"],
  ["169.254.169.254", 80, "refuse"],
  ["192.0.2.1", 80, "ask"],
] as const)("the name %s on port %d comes to %s", (host, port, verdict) => {
  expect(judgeName(network, host, port)).toBe(verdict)
})

test.each([
  ...["127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.0.1", "169.254.169.254", "100.100.1.1"],
  ...["::1", "::", "::ffff:127.0.0.1", "::ffff:a9fe:a9fe", "fe80::1", "fd12::1", "224.0.0.1", "203.0.113.9"],
])("a name at %s is refused unless it is listed, and on Shunter's ports even then", (address) => {
  const [addresses, own] = [["192.0.2.1", address], ["203.0.113.9"]]

  expect(mayConnect(network, "docs.test", 443, addresses, own)).toBe(false)
  expect(mayConnect(network, "a.corp.test", 443, addresses, own)).toBe(true)
  expect(mayConnect(network, "a.corp.test", 7420, addresses, own)).toBe(false)
})

test.each(["192.0.2.1", "172.32.0.1", "2001:db8::1"])("an approved name at %s is reached", (address) => {
  expect(mayConnect(network, "docs.test", 443, [address], [])).toBe(true)
})

test.each([
  ["http://0x7f.1/", "127.0.0.1"],
  ["http://2130706433/", "127.0.0.1"],
  ["http://Docs.Test./", "docs.test"],
  ["http://docs.test@evil.test/", "evil.test"],
  ["http://[0::1]/", "::1"],
])("%s names %s", (url, host) => {
  expect(hostOf(new URL(url))).toBe(host)
})

test("the host's proxy serves all but what no_proxy names", () => {
  const variables = { HTTPS_PROXY: "proxy.test:3128", no_proxy: ".corp.test, own.test" }
  const via = (url: string) => upstreamFor(new URL(url), variables)?.host

  expect(["https://a.test", "https://notown.test"].map(via)).toEqual(["proxy.test:3128", "proxy.test:3128"])
  expect(["http://a.test", "https://x.corp.test", "https://own.test", "https://localhost"].filter(via)).toEqual([])
})
