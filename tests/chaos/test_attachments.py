from chaos.stage import Stage
from support.files import attached, in_redis, listed, png, shown


def test_a_delivery_that_dies_after_any_step_shows_an_image_once(stopped_stack, tmp_path):
    with Stage(
        stopped_stack, tmp_path, "deliver after (POST .*(prompt|write)|PATCH|the commit at attaching).*"
    ) as stage:
        stack = stage.start()

        assert stack.finished(stack.send("Fix this.", files=[attached("shot", png())]), 90)["state"] == "done"

    [request] = stack.model.worker_requests
    assert (shown(request), list(listed(request.prompts)), in_redis(stack)) == ([png()], ["shot"], 0)
    assert sum("ID prompt" in point for point in stage.points) >= 2  # the files', and the batch's
