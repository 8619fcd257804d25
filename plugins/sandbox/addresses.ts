// Applies a sandbox's network rules to a name, and then to its addresses.

import { BlockList, isIP } from "node:net"
import type { Network } from "./policy.ts"

const PRIVATE = new BlockList()
for (const subnet of [
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"],
  ...["192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3", "::/96", "64:ff9b:1::/48", "fc00::/7", "fe80::/9", "ff00::/8"],
]) {
  const [address = "", bits] = subnet.split("/")
  PRIVATE.addSubnet(address, Number(bits), familyOf(address))
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4"
}

export function isPrivate(address: string): boolean {
  return PRIVATE.check(address, familyOf(address))
}

export function isLoopbackName(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."))
}

function isListed(network: Network, host: string, port: number): boolean {
  const name = isIP(host) === 6 ? `[${host}]` : host
  return network.listed.some((entry) =>
    [name, `${name}:${port}`].some((ours) => (entry.startsWith("*.") ? ours.endsWith(entry.slice(1)) : ours === entry)),
  )
}

/** Judges a name before it is resolved, since even a look-up would carry data out. */
export function judgeName(network: Network, host: string, port: number): "resolve" | "ask" | "refuse" {
  if (isListed(network, host, port) || network.approved.includes(host)) return "resolve"
  return host === "localhost" || (isIP(host) && isPrivate(host)) ? "refuse" : "ask"
}

/** Tells whether a name that passed may be reached at these addresses. `own` are this machine's. */
export function mayConnect(network: Network, host: string, port: number, addresses: string[], own: string[]): boolean {
  const isNear = addresses.some((address) => isPrivate(address) || own.includes(address))
  return !isNear || (isListed(network, host, port) && !network.closed_ports.includes(port))
}

/** Gives the host's own proxy for a destination, as its variables say. */
export function upstreamFor(target: URL, variables: Record<string, string | undefined>): URL | undefined {
  const read = (name: string) => variables[name] || variables[name.toUpperCase()]
  const proxy = read(`${target.protocol.slice(0, -1)}_proxy`) || read("all_proxy")
  const exempt = (read("no_proxy") ?? "").toLowerCase().match(/[^\s,]+/g) ?? []
  const isExempt = (entry: string) =>
    entry === "*" || [target.hostname, target.host].some((it) => `.${it}`.endsWith(`.${entry.replace(/^\*?\./, "")}`))
  if (!proxy || isLoopbackName(hostOf(target)) || exempt.some(isExempt)) return undefined
  return new URL(proxy.includes("://") ? proxy : `http://${proxy}`)
}

/** Gives a URL's name in the one spelling that the rules use. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[(.*)\]$/, "$1").replace(/\.$/, "")
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === "https:" ? 443 : 80)
}
