"""Stands in for `Host`, `HostSession` and `PromptCaches`, in memory. It has no subagents and no background shells."""

from collections import deque
from pathlib import Path

from quick.agent import Agent
from shunter.shared.errors import UnavailableError
from shunter.shared.opencode.errors import SessionGoneError
from shunter.shared.opencode.host import HostEvent, HostEventKind
from shunter.shared.opencode.session import SessionInfo
from shunter.shared.records.cache_info import CacheInfo
from shunter.shared.records.transcript import ModelStep


class NoMoreEventsError(Exception):
    """Leaves the listener where a real stream would block."""


class StandInHost:
    def __init__(self, clock, after_a_step):
        self.clock, self.after_a_step = clock, after_a_step
        self.sessions = {}
        self.unheard = deque([HostEvent(HostEventKind.CONNECTED)])
        self.loses_events = False
        self._is_up = True

    # What befalls it

    def lose_connection(self):
        """Its runs go on."""
        self._is_up = False
        self.unheard.clear()

    def go_down(self):
        """Cuts off every run, which leaves no end in its transcript."""
        self.lose_connection()
        for agent in self.sessions.values():
            agent.running, agent.open_asks = False, []

    def come_back(self):
        self._is_up = True
        self.unheard.append(HostEvent(HostEventKind.CONNECTED))
        self.after_a_step()

    def delete(self, agent):
        del self.sessions[agent.id]
        self.announce(agent.id)
        self.after_a_step()

    def announce(self, session_id):
        if not self.loses_events:
            self.unheard.append(HostEvent(HostEventKind.SESSION_CHANGED, session_id))

    def reach(self):
        if not self._is_up:
            raise UnavailableError("cannot reach OpenCode")

    # As Shunter calls it

    def session(self, session_id, secrets=()):
        return StandInSession(self, session_id)

    def version(self):
        self.reach()
        return "2.0.0"

    def active(self):
        self.reach()
        return {agent.id for agent in self.sessions.values() if agent.running}

    def background_shells(self, session_ids, directory):
        self.reach()
        return {}

    def load(self, directory):
        self.reach()

    unload = load

    def has_directory(self, path):
        self.reach()
        return Path(path).is_dir()

    def agents(self, directory, *, expecting):
        self.reach()
        return ["build", "plan"]

    def connect_tools(self, directory, url, token):
        self.reach()

    def events(self):
        while self.unheard:
            yield self.unheard.popleft()
        raise NoMoreEventsError


class StandInSession:
    def __init__(self, host, session_id):
        self.id, self._host = session_id, host

    @property
    def _agent(self):
        self._host.reach()
        if self.id not in self._host.sessions:
            raise SessionGoneError(self.id)
        return self._host.sessions[self.id]

    def create(self, *, title, directory, role, tools, agent=None, model=None):
        self._host.reach()
        self._host.sessions.setdefault(self.id, Agent(self._host, self.id, role, Path(directory)))

    def info(self):
        return SessionInfo(self.id, None, str(self._agent.directory), self._agent.spend)

    def descendants(self):
        self.info()
        return []

    def archive(self):
        self.info()

    def _set_and_forget(self, value):
        self.info()

    set_tools = set_agent = set_model = set_muted = set_environment = move = _set_and_forget

    def instruct(self, key, text):
        self.info()

    def prompt(self, message_id, text, metadata, *, resume=True):
        agent = self._agent
        if any(_has(other, message_id) for other in self._host.sessions.values() if other is not agent):
            return False
        if not _has(agent, message_id):
            agent.inbox[message_id] = text
        if resume and agent.inbox and not agent.running:
            agent.begin_step()
        return True

    def inbox(self):
        return list(self._agent.inbox)

    def cancel(self, message_id):
        self._agent.inbox.pop(message_id, None)

    def interrupt(self):
        return self._agent.interrupt()

    def open_asks(self):
        return list(self._agent.open_asks)

    def answer(self, asked, given):
        self._agent.take_answer(asked, given)

    def message(self, message_id):
        return next((message for message in self._agent.transcript if message.id == message_id), None)

    def since(self, cursor, *, awaited=()):
        transcript = self._agent.transcript
        return transcript[transcript.index(self.message(cursor.message_id)) + 1 if cursor else 0 :]

    def latest(self, count):
        return self._agent.transcript[-count:]

    def last_steps(self, count):
        return [message for message in self._agent.transcript if isinstance(message, ModelStep)][-count:]

    def last_typed(self, among):
        self.info()
        return []


def _has(agent, message_id):
    return message_id in agent.inbox or any(message.id == message_id for message in agent.transcript)


class StandInCaches:
    """Notes what upkeep asks for, and does none of it."""

    def __init__(self, host):
        self.kept_alive, self.compacted = [], {}
        self._host = host

    def keep_alive(self, session_id, prompt):
        self._host.reach()
        self.kept_alive.append(session_id)

    def compact(self, session_id, message_id):
        self._host.reach()
        self.compacted[message_id] = session_id

    def info(self, directory, model_name):
        self._host.reach()
        return CacheInfo(*model_name.split("/"))
