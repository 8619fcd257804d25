import { afterEach, expect, test } from "bun:test"
import { once } from "node:events"
import net from "node:net"
import { createProxy } from "../sandbox/proxy.ts"

const servers: net.Server[] = []
afterEach(() => {
  for (const server of servers.splice(0)) server.close()
  delete process.env.all_proxy
})

async function listening(server: net.Server): Promise<number> {
  servers.push(server.listen(0, "127.0.0.1"))
  await once(server, "listening")
  return (server.address() as net.AddressInfo).port
}

/** Starts a server that gives one answer to the first words on a connection, and echoes the rest. */
async function answering(answer: string): Promise<{ port: number; heard: string[] }> {
  const heard: string[] = []
  const server = net.createServer((socket) => {
    socket.on("error", () => {}).on("data", (words) => heard.push(words.toString()))
    socket.once("data", () => socket.write(answer, () => socket.on("data", (words) => socket.write(words))))
  })
  return { port: await listening(server), heard }
}

async function exchange(listed: string[], words: string, until: string): Promise<string> {
  const proxy = createProxy(
    () => ({ listed, approved: [], closed_ports: [] }),
    () => {},
  )
  const client = net.connect(await listening(proxy), "127.0.0.1")
  let answer = ""
  client.write(words)
  for await (const chunk of client) if ((answer += String(chunk)).includes(until)) break
  return answer
}

const tunnel = (to: string) => `CONNECT ${to} HTTP/1.1\r\nHost: ${to}\r\n\r\n`
const get = (host: string) => `GET http://${host}/ HTTP/1.1\r\nHost: other.test\r\n\r\n`

test("a tunnel reaches a listed server, and for another its status line names the option", async () => {
  const { port } = await answering("hello")

  expect(await exchange([`localhost:${port}`], `${tunnel(`localhost:${port}`)}hi`, "hello")).toStartWith("HTTP/1.1 200")
  expect(await exchange([], tunnel(`localhost:${port}`), "\r\n")).toMatch(/^HTTP\/1.1 403 .*allow_hosts/)
})

test("a tunnel goes through the host's proxy, with its credentials", async () => {
  const { port, heard } = await answering("HTTP/1.1 200 OK\r\n\r\n")
  process.env.all_proxy = `http://me:p%40ss@127.0.0.1:${port}`

  expect(await exchange(["198.51.100.201"], `${tunnel("198.51.100.201:443")}ping`, "ping")).toBe(
    "HTTP/1.1 200 OK\r\n\r\nping",
  )
  expect(heard[0]).toContain(`Basic ${btoa("me:p@ss")}`)
})

test("no request rides to the host's proxy behind one that was allowed", async () => {
  const { port, heard } = await answering("HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
  process.env.all_proxy = `127.0.0.1:${port}`

  expect(await exchange(["198.51.100.201"], get("198.51.100.201") + get("198.51.100.202"), "403")).toContain("refused")
  expect(await exchange(["198.51.100.201"], tunnel("198.51.100.201:443") + get("198.51.100.202"), "never")).toContain(
    "407",
  )
  expect(heard.join()).not.toMatch(/198.51.100.202|other.test/)
})
