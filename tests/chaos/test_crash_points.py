from chaos import crash_points
from support.waiting import eventually


def a_request_and_a_follow_up(cluster, _):
    for replies in (1, 2):
        cluster.sender.send(0)
        eventually(lambda replies=replies: len(cluster.receiver.replies) == replies, seconds=60)


def test_a_job_that_dies_just_after_sealing_prompting_or_posting_does_it_once(tmp_path):
    wanted = r"(deliver|route) after (POST /session/ID/prompt|the commit at deliver[^;]*)|post after POST"

    points, verdict = crash_points.sweep(tmp_path, wanted, [a_request_and_a_follow_up])

    assert {"deliver after POST  session ID prompt", "post after POST"} < set(points)
    assert (verdict.failures, verdict.seen["reports"]) == ({}, 2)
