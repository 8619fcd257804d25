"""Plays cases, many at once on one stack, prunes, and has them judged."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from chaos.code import evidence, judge
from chaos.code.killer import Killer
from chaos.code.play import Play, StuckError
from chaos.judge import Verdict
from shunter.cli.demo.standin import StandIn
from shunter.cli.supervisor import process
from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared.config import read_machine
from shunter.shared.polling import poll
from shunter.shared.records.workspace import Workspace, WorkspaceState
from support.host import LeanOpenCode
from support.model import DONE
from support.stack import Stack

STUCK = "cases that never ended"

AT_ONCE = 8
# Each project keeps a spare workspace loaded on the host, so a long run begins a new namespace now and then.
_CASES_A_NAMESPACE = 40
_CLEARING_SECONDS = 90
CONFIG = f"max_workers = {AT_ONCE}\nidle.policy = 'off'\nbudget = {{ day_dollars = 1e6 }}\n"


def run(folder, cases, *, sabotage=None, report=lambda verdict: None):
    """Gives the verdict on all of the cases. `report` is given the verdict so far, after each namespace."""
    return in_namespaces(_play_and_judge, judge.COUNTS, folder, cases, sabotage, report)


def in_namespaces(play_and_judge, counts, folder, cases, sabotage, report):
    folder, verdict = folder.resolve(), Verdict({count: [] for count in (*counts, STUCK)}, Counter())
    with ExitStack() as servers:
        servers.callback(lambda: process.kill(judge.processes_in(folder)))
        machine = read_machine({"SHUNTER_HOME": str(folder / "redis")})
        servers.enter_context(PrivateRedis(machine))
        stand_in = servers.enter_context(StandIn(lambda request: DONE))
        host = servers.enter_context(LeanOpenCode(folder / "host", stand_in.url))
        for start in range(0, len(cases), _CASES_A_NAMESPACE):
            (home := folder / f"from-{start}").mkdir()
            stack = Stack(home, machine.redis_url, host, stand_in)
            try:
                play_and_judge(stack, folder, cases[start : start + _CASES_A_NAMESPACE], sabotage, verdict)
            finally:
                stack.close()
            report(verdict)
    return verdict


def _play_and_judge(stack, folder, cases, sabotage, verdict):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        plays = list(pool.map(lambda case: Play(case, folder / case.name), cases))
        agents = {play.thread: play.agent for play in plays}
        stack.model.worker = lambda request: agents[thread_of(request)].answer(request)
        stack.configure(CONFIG + "".join(play.config() for play in plays))
        killer = Killer(stack, [play.trap for play in plays if play.trap], sabotage)
        with killer.watching():
            stack.start("web", "scheduler")
            verdict.wrong[STUCK] += filter(None, pool.map(lambda play: why_stuck(play, stack), plays))
            killer.prune()
            give_up_the_spares(stack, killer)
        facts = [play.facts(stack) for play in plays]
        for play, its_facts, findings in zip(plays, facts, pool.map(judge.judge, facts), strict=True):
            (play.folder / "replies").write_text("\n\n----\n\n".join(its_facts.replies))
            for count, found in findings.items():
                verdict.wrong[count] += [f"{play.case.name}: {finding}" for finding in found]
            verdict.seen.update(_figures(play, its_facts))
    replies = [reply for its_facts in facts for reply in its_facts.replies]
    verdict.wrong[judge.LEFT_BEHIND] += judge.left_behind(workspaces_folder(stack), replies)


def thread_of(request):
    return re.search(r"Do (case-[\w-]+)\.", "\n".join(request.prompts))[1]


def why_stuck(play, stack):
    try:
        play.run(stack)
    except StuckError as error:
        return f"{play.case.name}: {error}"
    return None


def give_up_the_spares(stack, killer):
    """Takes the projects out of the config, so that the judge need not be told which folders are their spares."""
    stack.kill("scheduler")
    stack.configure(CONFIG + "watchdog.interval_seconds = 1")
    killer.restart_worker()
    stack.start("scheduler")

    def only_workers_have_workspaces():
        keys = stack.redis.scan_iter(stack.keys.record(Workspace.kind, "*"), count=10_000)
        found = (stack.store.find(Workspace, key.rpartition(":")[2]) for key in keys)
        return all(workspace.state is WorkspaceState.IN_USE for workspace in found if workspace)

    poll(only_workers_have_workspaces, until=bool, seconds=_CLEARING_SECONDS, every=0.25)


def workspaces_folder(stack):
    folder = stack.host.home / ".local/state/shunter/workspaces" / stack.runtime.installation().seed[:8]
    assert folder.is_dir(), "the judge would find nothing left behind, since it looks in the wrong place"
    return folder


def _figures(play, facts):
    """Counts what a case came to, which shows that the judge had something to judge."""
    figures = {
        "cases": 1,
        "turns": sum(play.agent.has_done(number) for number in range(1, len(play.case.turns) + 1)),
        "files written": sum(bool(entry.mark) for entry in facts.ledger),
        "commits named": len(evidence.commits_named(facts.replies)),
        "verified": len(judge.verified_commits(facts)),
        "workspaces kept": len(evidence.workspaces_named(facts.replies)),
    }
    if play.trap and play.trap.has_struck:
        figures[f"kills of a {play.case.kill.victim}"] = 1
    return figures
