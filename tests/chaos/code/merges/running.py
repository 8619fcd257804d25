"""Plays cases of merging, many at once on one stack with two `worker` processes, and has them judged."""

from concurrent.futures import ThreadPoolExecutor

from chaos.code import running
from chaos.code.judge import left_behind
from chaos.code.killer import Killer
from chaos.code.merges import judge
from chaos.code.merges.play import Play

_NO_ROUTER = "[[routes]]\n"


def run(folder, cases, *, sabotage=None, report=lambda verdict: None):
    return running.in_namespaces(_play_and_judge, judge.COUNTS, folder, cases, sabotage, report)


def _play_and_judge(stack, folder, cases, sabotage, verdict):
    with ThreadPoolExecutor(running.AT_ONCE) as pool:
        plays = list(pool.map(lambda case: Play(case, folder / case.name), cases))
        agents = {thread: agent for play in plays for thread, agent in play.agents.items()}
        stack.model.worker = lambda request: agents[running.thread_of(request)].answer(request)
        stack.configure(running.CONFIG + "".join(play.config() for play in plays) + _NO_ROUTER)
        killer = Killer(stack, [play.trap for play in plays if play.trap], sabotage, workers=2)
        with killer.watching():
            stack.start("web", "scheduler")
            verdict.wrong[running.STUCK] += filter(None, pool.map(lambda play: running.why_stuck(play, stack), plays))
            replies = [play.replies(stack) for play in plays]
            killer.prune()
            running.give_up_the_spares(stack, killer)
        facts = [play.facts() for play in plays]
        for play, said, its_facts, findings in zip(plays, replies, facts, pool.map(judge.judge, facts), strict=True):
            (play.folder / "replies").write_text("\n\n----\n\n".join(said))
            for count, found in findings.items():
                verdict.wrong[count] += [f"{play.case.name}: {finding}" for finding in found]
            verdict.seen.update(_figures(play, its_facts, said))
    verdict.wrong[judge.LEFT_BEHIND] += left_behind(running.workspaces_folder(stack), [])


def _figures(play, facts, replies):
    """Counts what a case came to, which shows that the judge had something to judge."""
    moves, person = judge.moves_of_main(facts), play.person
    figures = {
        "cases": 1,
        "tickets": len(facts.marks),
        "moves of main": sum(move.is_shunters for move in moves),
        "sent back": sum("goes back to its Worker" in reply for reply in replies),
        "person's edits": len(facts.edits),
        "person's commits": sum(not move.is_shunters for move in moves),
        "times in the way": person.times_in_the_way,
        "cases where git refused the person": bool(person.refusals),
    }
    if play.trap and play.trap.has_struck:
        figures |= {f"kills of a {play.case.kill.victim}": 1, f"kills in {play.case.kill.script}": 1}
    return figures
