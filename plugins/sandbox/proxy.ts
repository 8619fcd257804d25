// The sandbox's one way out: an HTTP proxy that applies its network rules.

import { lookup } from "node:dns/promises"
import { once } from "node:events"
import http from "node:http"
import net from "node:net"
import { networkInterfaces } from "node:os"
import type { Duplex, Writable } from "node:stream"
import tls from "node:tls"
import { hostOf, judgeName, mayConnect, portOf, upstreamFor } from "./addresses.ts"
import { explain, type Network, type Refusal } from "./policy.ts"
import { splice } from "./wire.ts"

class Refused extends Error {}

interface Route {
  socket: net.Socket
  /** Set if the socket leads to the host's own proxy. They hold its credentials, which the sandbox never sees. */
  proxyHeaders?: Record<string, string>
}

export function createProxy(network: () => Network, onRefusal: (refusal: Refusal) => void): http.Server {
  async function route(target: URL): Promise<Route> {
    const [rules, host, port] = [network(), hostOf(target), portOf(target)]
    const refuse = (askable: boolean) => {
      const refusal: Refusal = { option: "allow_hosts", subject: host, askable }
      onRefusal(refusal)
      return new Refused(explain(refusal))
    }
    const verdict = judgeName(rules, host, port)
    if (verdict !== "resolve") throw refuse(verdict === "ask")

    const upstream = upstreamFor(target, process.env)
    // Behind a proxy, outside names often do not resolve here.
    const found = await lookup(host, { all: true }).catch((error: Error) => (upstream ? [] : Promise.reject(error)))
    const own = Object.values(networkInterfaces()).flatMap((list) => list?.map((it) => it.address) ?? [])
    const addresses = found.map((it) => it.address)
    if (!mayConnect(rules, host, port, addresses, own)) throw refuse(false)
    return upstream ? toProxy(upstream) : { socket: await toAnyOf(addresses, port) }
  }

  async function tunnel(request: http.IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const target = new URL(`https://${request.url}`)
    const { socket, proxyHeaders } = await route(target)
    closeWith(client, socket)
    if (proxyHeaders) {
      const authority = `${target.hostname}:${portOf(target)}`
      const headers = Object.entries({ host: authority, ...proxyHeaders }).map((header) => header.join(": "))
      socket.write([`CONNECT ${authority} HTTP/1.1`, ...headers, "\r\n"].join("\r\n"))
      // Until it is a tunnel, more of the client's words could be a request of their own, for any name.
      const [answer] = (await once(socket, "data")) as [Buffer]
      if (!/^HTTP\/1\.\d 2/.test(answer.toString("latin1"))) {
        socket.destroy()
        return void client.end(answer)
      }
      client.write(answer)
    } else client.write("HTTP/1.1 200 OK\r\n\r\n")
    socket.write(head)
    splice(client, socket)
  }

  async function forward(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const target = new URL(request.url ?? "")
    if (target.protocol !== "http:") throw new Error("only http: can be asked for this way; use CONNECT")
    const { socket, proxyHeaders } = await route(target)
    closeWith(response, socket)
    const passed = Object.entries(request.headers).filter(([name]) => !name.startsWith("proxy-"))
    const onward = http.request({
      createConnection: () => socket,
      method: request.method,
      path: `${proxyHeaders ? target.origin : ""}${target.pathname}${target.search}`,
      headers: { ...Object.fromEntries(passed), ...proxyHeaders, host: target.host, connection: "close" },
    })
    request.pipe(onward.on("error", () => response.destroy()))
    const [answer] = (await once(onward, "response")) as [http.IncomingMessage]
    answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode ?? 502, answer.rawHeaders))
  }

  const statusOf = (error: Error) => (error instanceof Refused ? 403 : 502)
  return http
    .createServer({ requestTimeout: 0 }, (request, response) => {
      forward(request, response).catch((error: Error) => response.writeHead(statusOf(error)).end(`${error.message}\n`))
    })
    .on("connect", (request, client, head) => {
      client.on("error", () => client.destroy())
      tunnel(request, client, head).catch((error: Error) => {
        // Of a failed tunnel, most tools show only the status line.
        client.end(`HTTP/1.1 ${statusOf(error)} ${error.message.replace(/[^ -~]/g, " ")}\r\nContent-Length: 0\r\n\r\n`)
      })
    })
}

/** The client may have gone while its connection was being made. */
function closeWith(client: Writable, socket: net.Socket): void {
  if (client.destroyed) socket.destroy()
  else client.on("close", () => socket.destroy())
}

/** Connects to the addresses that were judged, since the name might now resolve to others. */
async function toAnyOf(addresses: string[], port: number): Promise<net.Socket> {
  const all = addresses.map((address) => ({ address, family: net.isIP(address) }))
  const pinned: net.LookupFunction = (_name, _options, answer) => answer(null, all)
  return connected(net.connect({ host: "pinned.invalid", port, lookup: pinned, autoSelectFamily: true }))
}

async function toProxy(proxy: URL): Promise<Route> {
  if (!/^https?:$/.test(proxy.protocol)) throw new Error(`the host's proxy is ${proxy.protocol}, and must be http(s):`)
  const to = { host: hostOf(proxy), port: portOf(proxy) }
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64")
  return {
    socket: await connected(proxy.protocol === "https:" ? tls.connect(to) : net.connect(to)),
    proxyHeaders: proxy.username ? { "proxy-authorization": `Basic ${login}` } : {},
  }
}

async function connected(socket: net.Socket): Promise<net.Socket> {
  await once(socket, "connect")
  return socket.on("error", () => socket.destroy())
}
