"""Starts an agent as a short script would: `git worktree add`, the setup, a session and a prompt.

It imports only the standard library, so that it also starts quickly as a process of its own.
"""

import base64
import json
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection


def start(address: str, password: str, repository: str, tree: str, setup: str, text: str) -> None:
    subprocess.run(["git", "-C", repository, "worktree", "add", "--quiet", tree], check=True)
    if setup:
        subprocess.run(setup, shell=True, cwd=tree, check=True)
    login = base64.b64encode(f"opencode:{password}".encode()).decode()
    headers = {"authorization": f"Basic {login}", "content-type": "application/json"}

    with closing(HTTPConnection(address)) as host:

        def post(path: str, body: object) -> bytes:
            host.request("POST", f"/api{path}", json.dumps(body).encode(), headers)
            response = host.getresponse()
            assert response.status < 300, response.read()
            return response.read()

        # With no title, the host would ask the model for one.
        session = json.loads(post("/session", {"title": text, "location": {"directory": tree}}))["data"]
        post(f"/session/{session['id']}/prompt", {"text": text})


if __name__ == "__main__":
    start(*sys.argv[1:])
